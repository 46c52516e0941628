"""The built-in statements that the claim language defines, and what `show` says of the others."""

import re
from dataclasses import replace

import pytest
from scipy.stats import chi
from sympy import GoldenRatio, Rational, Symbol, log, sqrt

import icl_verify
from icl_verify.settings import Settings
from icl_verify.theory import find, statements
from icl_verify.theory.language.outlines import as_lemma
from icl_verify.theory.papers.he_xing.symbols import d, delta, k, t
from icl_verify.theory.papers.song.symbols import L
from icl_verify.theory.typeset.summary import summarise
from icl_verify.verify.papers import he_xing, song
from icl_verify.verify.papers.he_xing.other_laws import in_this_setting
from icl_verify.verify.reading import declared_quantities

FORMS = [form for printed in statements() for form in (printed, printed.corrected) if form]
DEFINED = [form for form in FORMS if form.defined]


def alone(statement):
    return replace(statement, rests_on=(), corrected=None, readings={})


@pytest.mark.parametrize("statement", DEFINED, ids=lambda x: x.full_label)
def test_it_has_no_check_and_its_definitions_cover_its_quantities(statement):
    assert statement.label not in {"he-xing": he_xing, "song": song}[statement.paper.key].CHECKS
    assert statement.symbols & declared_quantities(statement) <= {*statement.defined.symbols}
    assert all(as_lemma(statement, claim).conclusions for claim in statement.claims.values())


@pytest.mark.parametrize(
    ("label", "line"),
    [
        ("lemma B.1", "Diam(E) = 2·sup[u ∈ sphere(n)] √(r/(uᵀ·A·u))"),
        ("lemma B.2", "X ∼ normal(0, 1)"),
        ("lemma 13", "E T(u^k)² = E_w (Σⱼ T["),
        ("theorem 4.4", "Rad′(loss∘F_PE) = E_σ sup over f in F_PE"),
    ],
)
def test_a_summary_says_what_the_left_side_is(label, line):
    assert any(each.startswith(line) for each in summarise(find(label)).where)


def test_a_bound_that_breaks_only_in_a_far_tail_gets_a_counterexample(apart):
    report = apart.judge(alone(find("lemma B.2")).with_bound(sqrt(t) - sqrt(d) - sqrt(k)))
    assert (report.verdict, report.basis) == ("fail", "counterexample")
    at = report.findings[0].evidence.witness
    edge = at["t"] ** 0.5 - at["d"] ** 0.5 - at["k"] ** 0.5
    assert at["d"] == 1
    assert chi(at["t"]).logcdf(edge) > -(at["k"] ** 2) / 2


def test_a_smaller_power_of_the_lipschitz_constant_fails(apart):
    lemma = alone(find("lemma 22"))
    assert apart.judge(lemma.with_bound(lemma.bound / sqrt(L))).verdict == "fail"


def test_the_gram_matrix_needs_its_gaussian_term(apart):
    repaired = alone(find("proposition C.1").corrected)
    rarity = log(1 / delta)
    mutant = repaired.with_bound(sqrt(d / t) + sqrt(rarity) / t + (d + rarity) / t)
    assert apart.judge(mutant).basis == "counterexample"


@pytest.mark.slow
@pytest.mark.parametrize(
    "label", ["lemma B.4", "lemma B.5", "remark B.1", "observation bias-term", "lemma 21"]
)
def test_an_attained_bound_fails_once_it_is_lowered_a_little(apart, label):
    lemma = alone(find(label))
    report = apart.judge(replace(lemma.with_bound(Rational(19, 20) * lemma.bound), also={}))
    assert (report.verdict, report.basis) == ("fail", "counterexample")


@pytest.mark.parametrize("design", ["gaussian", "rademacher", "uniform", "student", "sparse"])
def test_another_setting_has_the_covariance_that_it_names(design):
    settings = Settings({"design": design, "covariance": "-0.5"}, he_xing.SETTINGS)
    lines = in_this_setting(["x: vector(d) ~ normal(0, 1)"], settings)
    let = [re.sub(r"\bd\b", "3", line) for line in lines]
    claim = icl_verify.claim("E[x x'] == [[4, -2, 1], [-2, 4, -2], [1, -2, 4]]/4", let=let)
    assert icl_verify.judge(claim).verdict == "pass"


@pytest.mark.parametrize("label", ["lemma B.2", "lemma C.2", "observation gram-shift"])
@pytest.mark.parametrize("name", ["design", "noise"])
def test_another_setting_reaches_the_lines_that_draw_the_data(label, name):
    settings = Settings({name: {"design": "uniform", "noise": "0.5"}[name]}, he_xing.SETTINGS)
    lines = find(label).defined.let
    has_it = name == "design" or label == "lemma C.2"
    assert (tuple(in_this_setting(lines, settings)) != lines) == has_it


def test_a_variant_keeps_what_sympy_says_of_its_symbols(apart):
    lemma = alone(find("proposition 4.1"))
    bounds = (lemma.bound - Symbol("q", negative=True), GoldenRatio * lemma.bound)
    assert [apart.judge(lemma.with_bound(x)).verdict for x in bounds] == ["pass", "inconclusive"]
