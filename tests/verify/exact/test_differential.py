"""Random claims, against mpmath: nothing proved has a counterexample, and each witness is one."""

import math
import operator
import random
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

import mpmath
import pytest
from mpmath import mpf
from sympy import S

from icl_verify import InputError
from icl_verify.theory.language.claim_file import read_claim
from icl_verify.verify.exact import pointwise
from icl_verify.verify.exact.algebra import TooLargeError
from icl_verify.verify.exact.problem import posed, with_real_symbols
from icl_verify.verify.exact.prove import Budget, prover
from icl_verify.verify.exact.refute.points import search
from icl_verify.verify.numeric.balls import enclose

SECONDS = 2  # a tenth of the usual steps
NOISE = mpf(10) ** -45
SIGNS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
CALLS = {name: getattr(mpmath, name) for name in "exp log sqrt sin cos atan tanh erf floor".split()}  # noqa: SIM905
CALLS |= {"abs": abs, "erfc": mpmath.erfc, "ceil": mpmath.ceil, "factorial": mpmath.factorial}
HOLDS = {
    "<=": lambda gap: gap <= 0,
    "<": lambda gap: gap < 0,
    ">=": lambda gap: gap >= 0,
    ">": lambda gap: gap > 0,
    "==": lambda gap: gap == 0,
    "!=": lambda gap: gap != 0,
}
ROUND = [0, 0, 1, 1, -1, 2, -2, 3, 0.5, -0.5, 0.25, 4, 10]


@dataclass(frozen=True)
class Formula:
    """Its text, and the same thing as a function of a point."""

    text: str
    function: object

    def __call__(self, at):
        value = self.function(at)
        if not (isinstance(value, mpf) and mpmath.isfinite(value) and abs(value) < 1e12):
            raise ArithmeticError
        return value


def atom(word):
    return Formula(f"({word})", lambda at: at[word] if word.isalpha() else mpf(word))


def joined(a, sign, b):
    if sign in ("min", "max"):
        pick = {"min": min, "max": max}[sign]
        return Formula(f"{sign}({a.text}, {b.text})", lambda at: pick(a(at), b(at)))
    combine = SIGNS.get(sign, operator.pow)
    return Formula(f"({a.text} {sign} {b.text})", lambda at: combine(a(at), b(at)))


def called(name, a):
    return Formula(f"{name}({a.text})", lambda at: CALLS[name](a(at)))


def formula(chance, names, depth):
    if depth == 0:
        return atom(chance.choice([*names, *names, "1", "2", "3", "0.5"]))
    a, b = (formula(chance, names, chance.randrange(depth)) for _ in range(2))
    return chance.choice(
        [
            *(joined(a, sign, b) for sign in [*"++--**/^", "min", "max"]),
            *(joined(a, "^", atom(power)) for power in ("2", "2", "3", "-1", "1.5")),
            *(called(name, a) for name in chance.sample([*CALLS, "exp", "log", "log", "sqrt"], 7)),
        ]
    )


def hypotheses(chance, names):
    found = []
    for name in names:
        low = chance.choice(["0", "0", "0", "1", "-1", None])
        found += [(atom(name), chance.choice([">", ">="]), atom(low))] if low else []
        if chance.random() < 0.4:
            found.append((atom(name), chance.choice(["<", "<="]), atom(chance.choice("1234"))))
    if chance.random() < 0.4:
        relation = chance.choice(["<=", "<", ">=", "!=", *["=="] * (len(names) > 1)])
        others = names[1:] if relation == "==" else names
        left = atom(names[0]) if relation == "==" else formula(chance, names, 1)
        found.append((left, relation, formula(chance, others, 2)))
    return found


def points(chance, names, assumed):
    for _ in range(150):
        at = {}
        for name in names:
            drawn = [chance.choice(ROUND), chance.uniform(0, 1), chance.gauss(0, 3)]
            value = chance.choice([*drawn, chance.lognormvariate(0, 3)])
            at[name] = mpf(round(value) if name == "n" else value)
        with suppress(ArithmeticError, ValueError):
            if assumed and assumed[-1][1] == "==":
                at[names[0]] = assumed[-1][2](at)
            gaps = [(a(at) - b(at), relation) for a, relation, b in assumed]
            if all(
                HOLDS[relation](gap) and (gap == 0 or abs(gap) > NOISE) for gap, relation in gaps
            ):
                yield at


def near_the_truth(chance, names, inside):
    """A classical inequality, perhaps spoilt, or else a bound at about the least value seen."""
    p, q, one = formula(chance, names, 2), formula(chance, names, 1), atom("1")
    if chance.random() < 0.5:
        small, large = chance.choice(
            [
                (called("log", joined(one, "+", p)), p),
                (joined(one, "+", p), called("exp", p)),
                (
                    joined(joined(p, "*", q), "*", atom("2")),
                    joined(joined(p, "*", p), "+", joined(q, "*", q)),
                ),
                (
                    called("sqrt", joined(p, "+", q)),
                    joined(called("sqrt", p), "+", called("sqrt", q)),
                ),
                (called(chance.choice(["sin", "atan", "tanh", "floor", "erf"]), p), p),
                (
                    joined(joined(one, "-", p), "^", q),
                    called("exp", joined(atom("-1"), "*", joined(p, "*", q))),
                ),
                (p, joined(p, "*", q)),
                (joined(p, "/", joined(one, "+", p)), called("log", joined(one, "+", p))),
            ]
        )
        return joined(small, "*", atom(chance.choice(["1", "1", "1.01"]))), large
    large, values = formula(chance, names, 3), []
    for at in inside:
        with suppress(ArithmeticError, ValueError):
            values.append(large(at))
    step = chance.choice([1, 2, 10])
    return atom(str(math.floor(min(values, default=0) * step) / step)), large


def outcome(index):
    chance = random.Random(index)
    names = chance.choice([["x"], ["x"], ["n"], ["x", "y"], ["x", "n"], ["x", "y", "z"]])
    assumed = hypotheses(chance, names)
    inside = list(points(chance, names, assumed))
    (small, large), relation = (
        near_the_truth(chance, names, inside),
        chance.choice(["<=", "<=", "<"]),
    )
    entry = {"holds": f"{small.text} {relation} {large.text}"}
    entry["where"] = [f"{a.text} {sign} {b.text}" for a, sign, b in assumed]
    entry["integers"] = ["n"] * ("(n)" in str(entry))
    try:
        statement = read_claim("claim", entry).statement
        hypothesised = list(statement.assuming.values())
        problem = with_real_symbols(posed(statement.claim, hypothesised, domains=statement.domains))
        solved, own = pointwise.with_equations_solved(problem), prover(Budget(SECONDS))
    except (InputError, TooLargeError):
        return "refused"
    # Both engines are always asked, although a referee would stop at a witness.
    witness = search(
        pointwise.goal_of(solved), solved.region, solved.needs, is_brief=bool(index % 4)
    ).witness
    is_proved = own.establishes(problem.needs, problem.region) and pointwise.proof_of(problem, own)
    assert not (is_proved and witness is not None), (index, entry, witness)
    for at in inside if is_proved else ():
        with suppress(ArithmeticError, ValueError):
            assert small(at) - large(at) < NOISE, (index, entry, at)
    if witness is None:
        return "proved" if is_proved else "open"
    with suppress(ArithmeticError):  # a witness beyond the range in which 60 digits decide
        check(witness, solved, names, [*assumed, (small, {"<=": ">", "<": ">="}[relation], large)])
        return "refuted"
    return "refuted, out of range"


def check(witness, solved, names, conditions):
    at = dict.fromkeys(names, mpf(1))
    for symbol, value in (witness | solved.shown).items():
        ball = enclose(value, dict.fromkeys(value.free_symbols, S.One) | witness, 1024)
        at[symbol.name] = mpf(ball.mid().str(70, radius=False))
    assert at.get("n", 1) == int(at.get("n", 1))
    for a, relation, b in conditions:
        gap = a(at) - b(at)
        blur = (
            1e-4 if relation == "==" and not all(x.is_Rational for x in witness.values()) else NOISE
        )
        assert HOLDS[relation](gap) or abs(gap) < blur, (a.text, relation, b.text, at)


@pytest.mark.parametrize(
    "indices",
    [
        range(40),
        *(pytest.param(range(x, x + 500), marks=pytest.mark.slow) for x in range(0, 2000, 500)),
    ],
    ids=str,
)
def test_no_proved_claim_has_a_counterexample_and_no_witness_fails(indices):
    with mpmath.workdps(60):
        tally = Counter(map(outcome, indices))
    print(f"\n{dict(tally)}")
    assert min(tally["proved"], tally["refuted"]) > len(indices) / 6
