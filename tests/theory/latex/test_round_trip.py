"""Generated statements go to LaTeX and back, and keep their values and their hypotheses."""

import random
import tomllib
from pathlib import Path

import numpy as np
import pytest

import icl_verify
from icl_verify import InputError
from icl_verify.theory.manuscript.paper_draft import draft_of
from icl_verify.theory.typeset.summary import summarise

EXAMPLES = Path(__file__).parents[3] / "examples"
OF_NUMBERS = [
    *("({s} + {s})", "({s} - {s})", "({s} * {s})", "({s}/(1 + {s}^2))", "(-{s})", "({s}^2)"),
    *("exp(-abs({s}))", "log(1 + abs({s}))", "sqrt(abs({s}))", "sin({s})", "max({s}, {s})"),
    *("floor({s})", "(2^tanh({s}))", "((1 + {s}^2)^(-1/3))", "erf({s})", "log2(2 + cos({s}))"),
]
OF_OBJECTS = {
    "s": [
        *("norm({v})", "norm({v}, 1)", "norm({v}, inf)", "dot({v}, {v})", "({v}' * {m} * {v})"),
        *("tr({m})", "det({m})", "norm({m}, fro)", "sigma_max({m})", "max({v})", "h({s})"),
        *("sum({s} * x[{i}] * {s} for {i} in 1..d)", "prod(y_1[{i}] * {s} for {i} in 1..d)"),
        *("max(A[{i}, 1] * {s} for {i} in 1..d)", "mean({s} + {i} for {i} in 1..d if {i} != 2)"),
        *("indicator({s} > 1 or not {s} < 0)", "{v}[2]", "S[d]", "normal_cdf({s})"),
    ],
    "v": ["({v} + {v})", "({s} * {v})", "({m} * {v})", "abs({v})", "softmax({v})", "ones(d)"],
    "m": ["({m} * {m})", "({m}')", "({v} * {v}')", "({m} - {s} * eye(d))", "diag({v})", "({m}^2)"],
}
NUMBERS = {"a": 0.7, "T": -1.3, "eps": 0.3, "beta_1": 2.2, "C_PE": 1.6, "lam": -0.4, "Delta": 0.9}
OBJECTS = {
    "x": [0.3, -1.2, 0.8],
    "y_1": [1.1, 0.4, -0.6],
    "A": np.arange(9).reshape(3, 3) / 7 - 0.4,
}
LET = ["x, y_1: vector(d)", "A: matrix(d, d)", "h(u) = u (1 + u)", "S[0] = 1"]
LET += ["S[t] = a S[t-1] + x[t] for t in 1..d"]


def generated(generator, kind, depth, has_objects):
    leaves = {"s": [*NUMBERS, "2", "3", "0.25", "pi"], "v": ["x", "y_1"], "m": ["A"]}
    if not depth or generator.random() < 0.15:
        return generator.choice(leaves[kind])
    forms = [*OF_NUMBERS * (kind == "s"), *OF_OBJECTS[kind] * has_objects]
    first, *rest = generator.choice(forms).replace("{i}", "ijkl"[depth]).split("{")
    return first + "".join(generated(generator, x[0], depth - 1, has_objects) + x[2:] for x in rest)


def read_back(statement, folder):
    (folder / "a.tex").write_text(icl_verify.latex(statement, standalone=True))
    keys, *_ = tomllib.loads(draft_of(folder / "a.tex").text)["claim"]
    assert [x for x in keys.get("unread", ()) if not x.startswith("Given")] == []
    wanted = ("holds", "let", "where", "probability", "exists", "constants")
    return icl_verify.claim(**{key: keys[key] for key in wanted if key in keys})


def values(statement):
    lemma, point = statement.lemma, NUMBERS | OBJECTS | {"d": 3}
    names = {*lemma.unknowns, *lemma.sizes} if lemma else {x.name for x in statement.symbols}
    return icl_verify.evaluate(statement, **{name: point[name] for name in names}).value


def check_a_seed(seed, folder):
    generator = random.Random(seed)
    bound = generated(generator, "s", 3, has_objects=seed % 3 > 0)
    relation = generator.choice(["<=", ">=", "<", "=="])
    lines = [f"let = {LET!r}", "[[claim]]", "holds = 'h(S[d]) + tr(A) <= max(y_1)'", "[[claim]]"]
    lines += [f'holds = "eps {relation} {bound}"', "where = ['0 < eps <= C_PE']"]
    (folder / "a.toml").write_text("\n".join(lines))
    before = icl_verify.claims(folder / "a.toml")[1]
    after = read_back(before, folder)
    assert values(after) == pytest.approx(values(before), rel=1e-9, abs=1e-12), bound
    assert after.claim.relation == relation
    for statement in (before, after):
        assert summarise(statement).assuming[:2] == ("0 < eps", "eps ≤ C_PE")


@pytest.mark.parametrize(
    "seeds", [range(60), pytest.param(range(60, 1500), marks=pytest.mark.slow)], ids=str
)
def test_a_generated_statement_reads_back(seeds, tmp_path):
    for seed in seeds:
        check_a_seed(seed, tmp_path)


@pytest.mark.parametrize("name", ["chance", "famous", "gallery"])
def test_the_examples_read_back_as_the_same_export(name, tmp_path):
    def signs(statement):
        text = "".join(icl_verify.latex(statement).splitlines()[1:])
        for layout in (r"\,", r"\cdot", r"\allowbreak", " "):
            text = text.replace(layout, "")
        return sorted(text)

    for statement in icl_verify.claims(EXAMPLES / f"{name}.toml"):
        assert signs(read_back(statement, tmp_path)) == signs(statement), statement.label


def test_the_check_notices_a_changed_export(tmp_path, monkeypatch):
    export = icl_verify.latex
    monkeypatch.setattr(icl_verify, "latex", lambda *x, **y: export(*x, **y).replace(" - ", " + "))
    with pytest.raises((AssertionError, InputError)):
        [check_a_seed(seed, tmp_path) for seed in range(30)]
