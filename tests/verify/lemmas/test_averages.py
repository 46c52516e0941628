"""Closed forms, listed outcomes and draws, held to SciPy, to brute force and to one another."""

import itertools
import math
import re
from fractions import Fraction

import numpy as np
import pytest
import torch
from flint import ctx
from scipy import special, stats

import icl_verify
from icl_verify.simulate.execution.runner import Runner
from icl_verify.verify.lemmas.lowering import expectations, suprema
from icl_verify.verify.lemmas.lowering.cases import cases_of, parts_of, with_what_is_implied
from icl_verify.verify.lemmas.numbers.enclosures import fraction
from icl_verify.verify.lemmas.numbers.entries import each
from icl_verify.verify.lemmas.numbers.exact import Point
from icl_verify.verify.lemmas.numbers.nested import Nested
from icl_verify.verify.lemmas.numbers.tape import Tape
from icl_verify.verify.lemmas.sampling.meter import Draws, Meter, Plan
from icl_verify.verify.lemmas.search import starts
from icl_verify.verify.lemmas.search.ascent import Effort, Slope
from icl_verify.verify.lemmas.search.chart import Chart

SIZES = {"n": 4, "d": 2}
VALUES = {
    "a": np.array([0.5, -1.0, 2.0, 0.25]),
    "p": np.array([0.25, 0.75]),
    "S": np.array([[2.0, 0.5], [0.5, 1.0]]),
    "M": np.array([[1.0, -2.0], [0.5, 3.0]]),
    "x": np.array([0.75, -1.5]),
}
LET = {
    "a": "a: vector(n)",
    "p": "p: simplex(d)",
    "S": "S: pd(d)",
    "M": "M: matrix(d, d)",
    "x": "x: vector(d)",
}
A, S, M, X = (VALUES[name] for name in "aSMx")


def stated(formula, let):
    words = set(re.findall(r"\w+", " ".join([formula, *let])))
    let = [*let, *(line for name, line in LET.items() if name in words)]
    return with_what_is_implied(icl_verify.claim(f"{formula} <= 1", let=let).lemma)


def in_tensors(lemma):
    tape = Tape()
    objects = {
        name: tape.constant(torch.tensor(VALUES[name])[None, None]) for name in lemma.unknowns
    }
    return float(tape.known(Nested(lemma, SIZES, tape, objects).slot(lemma.conclusions[0].lhs)))


def exactly(lemma):
    objects = {
        x: each(lambda y: fraction(Fraction(y)), VALUES[x].astype(object)) for x in lemma.unknowns
    }
    with ctx.workprec(256):
        return float(Point(SIZES, objects).of(lemma).value(lemma.conclusions[0].lhs))


def sampled(lemma, plan, device="cpu", sizes=SIZES):
    runner, objects = Runner(device), {x: torch.tensor(VALUES[x]) for x in lemma.unknowns}
    return runner.run(Draws(Meter(lemma, sizes, runner.device, is_forced=True), objects, plan, 1))


def over_signs(function):
    return np.mean([function(np.array(s)) for s in itertools.product((-1, 1), repeat=4)])


NORMAL, BINOMIAL, POISSON = stats.norm(1, 2), stats.binom(10, 0.3), stats.poisson(3)
Z, B, K = ["Z ~ normal(1, 4)"], ["B ~ binomial(10, 0.3)"], ["K ~ poisson(3)"]
G, SIGNS = ["g[1..n] ~ normal(0, 1)"], ["s[1..n] ~ rademacher"]
CLOSED = [
    ("P(2 - 3 Z >= 1)", Z, NORMAL.cdf(1 / 3)),
    ("P(abs(Z - 2) > 1.5)", Z, NORMAL.cdf(0.5) + NORMAL.sf(3.5)),
    ("P(Z^2 <= 4 and Z > 0)", Z, NORMAL.cdf(2) - NORMAL.cdf(0)),
    ("P(abs(Z) >= -1)", Z, 1),
    ("P(exp(Z) > 2 given Z < 3)", Z, 1 - NORMAL.cdf(math.log(2)) / NORMAL.cdf(3)),
    ("E[Z given Z > 2]", Z, NORMAL.expect(lb=2, conditional=True)),
    ("E[relu(Z - 2)]", Z, NORMAL.expect(lambda z: z - 2, lb=2)),
    ("E[abs(2 W)^2.5]", ["W ~ normal(0, 4)"], 32 * stats.norm.expect(lambda z: abs(z) ** 2.5)),
    ("E[exp(1 - Z/4)]", Z, math.exp(1 - 1 / 4 + 1 / 8)),
    ("P(B >= 3)", B, BINOMIAL.sf(2)),
    ("P(B > 3)", B, BINOMIAL.sf(3)),
    ("P(not B/10 < 0.3 and B <= 4.5)", B, BINOMIAL.pmf([3, 4]).sum()),
    ("P(abs(B - 3) >= 2)", B, 1 - BINOMIAL.pmf([2, 3, 4]).sum()),
    ("P(K == 2)", K, POISSON.pmf(2)),
    ("P(K < 1 or K > 5)", K, POISSON.pmf(0) + POISSON.sf(5)),
    ("Var[2 K + 1]", K, 12),
    ("P(Q <= 2)", ["Q ~ chi2(3)"], stats.chi2.cdf(2, 3)),
    ("E[exp(Q/8)]", ["Q ~ chi2(3)"], 0.75**-1.5),
    ("P(L > 0)", ["L ~ laplace(1, 2)"], stats.laplace.sf(0, 1, 2)),
    ("E[abs(L)]", ["L ~ laplace(1, 2)"], 1 + 2 * math.exp(-0.5)),
    ("E[log(U)]", ["U ~ uniform(1, 3)"], 1.5 * math.log(3) - 1),
    ("P(mean(T) > 1)", ["T[1..n] ~ exponential(2)"], stats.gamma.sf(8, 4)),
    ("P(min(T) > 0.1)", ["T[1..n] ~ exponential(2)"], math.exp(-0.8)),
    ("P(sum(s) >= 2)", SIGNS, 5 / 16),
    ("P(norm(g) > 2)", G, stats.chi2.sf(4, 4)),
    ("P(a' g + 1 > 2)", G, stats.norm.sf(1 / np.linalg.norm(A))),
    ("P(norm(g, inf) < 1)", G, (1 - 2 * stats.norm.sf(1)) ** 4),
    ("P(any(g[i] > 1 for i in 1..n))", G, 1 - stats.norm.cdf(1) ** 4),
    ("P(x' y > 1)", ["y ~ normal(x, S)"], stats.norm.sf(1, X @ X, (X @ S @ X) ** 0.5)),
]
WALK = ["w[0] = 1", "w[t] = w[t-1]/2 + g[t] for t in 1..n"]
LISTED = [
    ("E[abs(a' s)]", SIGNS, over_signs(lambda s: abs(A @ s))),
    ("E[abs(mean(s))^3]", SIGNS, over_signs(lambda s: abs(s.mean()) ** 3)),
    ("E[s[1] abs(sum(s) - 1)]", SIGNS, over_signs(lambda s: s[0] * abs(s.sum() - 1))),
    ("P(sum(i s[i] for i in 1..n) > 0)", SIGNS, over_signs(lambda s: s @ [1, 2, 3, 4] > 0)),
    ("E[1/B given B >= 1]", B, BINOMIAL.expect(lambda k: 1 / k, lb=1, conditional=True)),
    ("E[x[J]^2]", ["J ~ categorical(p)"], VALUES["p"] @ X**2),
    ("E[c[1] c[2]]", ["c ~ multinomial(n, p)"], 12 * 0.25 * 0.75),
    ("E[sum(b)^2]", ["b[i] ~ bernoulli(p[i]) for i in 1..d"], 1 + 2 * 0.25 * 0.75),
    ("E[(y' M y)^2]", ["y ~ normal(0, S)"], np.trace(M @ S) ** 2 + np.trace(M @ S @ (M + M.T) @ S)),
    ("E[Z^6]", Z, NORMAL.moment(6)),
    ("E[(U L)^4]", ["U ~ uniform(0, 2)", "L ~ laplace(0, 1/2)"], 16 / 5 * 24 / 16),
    ("E[w[n]^2]", [*G, *WALK], 2**-8 + sum(4.0**-k for k in range(4))),
    ("E[w[n]^2]", [*G, "w[0] = 1", "w[t] = (1 - g[t]/2) w[t-1] for t in 1..n"], 1.25**4),
    ("E[prod(g)^2]", G, 1),
    ("sum(Var[w[t]] for t in 1..2)", [*G, *WALK], 2.25),
    ("Var[E[Z b over b]]", [*Z, "b ~ bernoulli(1/4)"], 4 / 16),
]
SAMPLED = [
    ("E[u[1]^2]", ["u ~ sphere(n)"], 1 / 4),
    ("E[norm(u)]", ["u ~ ball(d, 3)"], 2),
    ("Var[N]", ["R ~ exponential(1/2)", "N ~ poisson(R)"], 6),
    ("E[V[2, 1] V[2, 2]]", ["V[1..n] ~ normal(x, S)"], 0.5 + X.prod()),
]


@pytest.mark.parametrize(("formula", "let", "expected"), CLOSED)
def test_a_closed_form(formula, let, expected):
    lemma = expectations.in_closed_form(stated(formula, let))
    assert not any(part.op == "expect" for part in parts_of(lemma))
    assert in_tensors(lemma) == pytest.approx(expected, rel=1e-6)
    assert exactly(lemma) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(("formula", "let", "expected"), LISTED)
def test_listed_outcomes(formula, let, expected):
    lemma = stated(formula, let)
    assert in_tensors(lemma) == pytest.approx(expected, rel=1e-10)
    assert exactly(lemma) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize(("formula", "let", "expected"), CLOSED + LISTED + SAMPLED)
def test_draws(formula, let, expected):
    lemma = stated(formula, let)
    repeats = sampled(lemma, Plan(500, 500) if "over" in formula else Plan(5000))["small"].ravel()
    assert (
        abs(repeats.mean() - expected)
        <= 5 * stats.sem(repeats) + 0.01 * expected * ("over" in formula) + 1e-12
    )


def test_a_far_tail_on_a_gpu(gpu):
    lemma = stated("P(max(g) >= 5)", G)
    with gpu():
        found = sampled(lemma, Plan(1000, floor=1e-9, repeats=4), "cuda")["small"].mean()
    assert found == pytest.approx(4 * stats.norm.sf(5), rel=0.5)


@pytest.mark.parametrize(("formula", "let", "expected"), CLOSED + LISTED[:-1] + SAMPLED)
def test_draws_on_a_gpu(formula, let, expected, gpu):
    with gpu():
        repeats = sampled(stated(formula, let), Plan(5000), "cuda")["small"].ravel()
    assert abs(repeats.mean() - expected) <= 5 * stats.sem(repeats) + 1e-12


@pytest.mark.parametrize(
    ("event", "let", "expected"),
    [
        ("norm(g)^2 >= 70", G, stats.chi2.sf(70, 10)),
        ("sum(K) >= 60", ["K[1..n] ~ poisson(3)"], stats.poisson.sf(59, 30)),  # its scores tie
    ],
)
def test_splitting_reaches_a_far_tail(event, let, expected):
    plan = Plan(1500, floor=1e-15, repeats=8)
    found = sampled(stated(f"P({event})", let), plan, sizes={"n": 10})
    assert found["small"].mean() == pytest.approx(expected, rel=0.2, abs=0)


@pytest.mark.parametrize(
    ("body", "is_heavy"),
    [
        ("1/abs(g[1])", True),
        ("1/norm(g)^2", True),
        ("exp(g[1]/2)", False),
        ("1/(1 + g[1]^2)", False),
    ],
)
def test_a_heavy_tail_is_noticed(body, is_heavy):
    found = sampled(stated(f"E[{body}]", G), Plan(2000), sizes={"n": 3})
    assert bool(found["is_heavy"]) is is_heavy


ANGLES = np.linspace(0, 2 * np.pi, 200_001)
CIRCLE = np.stack([np.cos(ANGLES), np.sin(ANGLES)], 1)
LINE = np.linspace(-2, 3, 500_001)
EDGES = {
    "ball(d, 2)": 2 * CIRCLE,
    "sphere(d)": CIRCLE,
    "ball(d, 2, 1)": 2 * CIRCLE / np.abs(CIRCLE).sum(1, keepdims=True),
    "ball(d, 2, inf)": 2 * CIRCLE / np.abs(CIRCLE).max(1, keepdims=True),
    "simplex(d)": np.abs(CIRCLE) / np.abs(CIRCLE).sum(1, keepdims=True),
}
BODIES = {
    "1 - (M w)' x/2": lambda w: 1 - w @ M.T @ X / 2,
    "abs(sum(x[i] w[i] for i in 1..d) - 1)": lambda w: np.abs(w @ X - 1),
    "norm(M w)": lambda w: np.linalg.norm(w @ M.T, axis=1),
    "w' S w": lambda w: ((w @ S) * w).sum(1),
}


@pytest.mark.parametrize(("region", "body"), list(itertools.product(EDGES, BODIES)))
def test_a_supremum_in_closed_form_and_by_ascent(region, body):
    lemma, expected = (
        stated(f"sup({body} for w in {region})", []),
        BODIES[body](EDGES[region]).max(),
    )
    closed = suprema.in_closed_form(lemma, with_cubes=True)
    assert not any(part.op == "extremum" for part in parts_of(closed))
    assert (in_tensors(closed), exactly(closed)) == pytest.approx([expected] * 2, rel=1e-4)
    assert in_tensors(lemma) <= expected * (1 + 1e-4)


@pytest.mark.parametrize("region", EDGES)
def test_a_projection(region):
    points = EDGES[region]
    nearest = points[np.linalg.norm(points - 2 * X, axis=1).argmin()]
    lemma = stated(
        f"project(2 x, {region})' [1, 3]".replace("(d", "(2").replace("2 x", "2 [x[1], x[2]]"), []
    )
    assert (in_tensors(lemma), exactly(lemma)) == pytest.approx([nearest @ [1, 3]] * 2, abs=1e-3)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("inf((w - 2)^2 + abs(w) for w in [-2, 3])", ((LINE - 2) ** 2 + np.abs(LINE)).min()),
        ("argmin((w - 2)^2 + 3 relu(w) for w in [-2, 3])", 0.5),
        ("sup(3 w - w^2 for w in [0, inf])", 2.25),
        ("sup(w sin(3 w) for w in [-2, 3])", (LINE * np.sin(3 * LINE)).max()),
    ],
)
def test_an_extremum_on_an_interval(formula, expected):
    lemma = stated(formula, [])
    closed = suprema.in_closed_form(lemma, with_cubes=True)
    assert (in_tensors(lemma), in_tensors(closed)) == pytest.approx([expected] * 2, rel=1e-6)
    assert exactly(closed) == pytest.approx(expected, rel=1e-2)


def test_the_largest_gap_to_an_empirical_distribution():
    gap = "abs(mean(indicator(a[i] <= w) for i in 1..n) - normal_cdf(w))"
    closed = suprema.in_closed_form(stated(f"sup({gap} for w in [-inf, inf])", []), with_cubes=True)
    assert not any(part.op == "extremum" for part in parts_of(closed))
    assert in_tensors(closed) == pytest.approx(stats.kstest(A, "norm").statistic)


def test_an_ascent_reaches_the_top_of_a_concave_function():
    lemma = stated("sup(w' x - sum(w[i] log(w[i]) for i in 1..d) for w in simplex(d))", [])
    assert in_tensors(lemma) == pytest.approx(np.log(np.exp(X).sum()))


def test_the_atoms_of_a_subgaussian_law_have_its_generating_function():
    ((case,),) = cases_of(icl_verify.claim("E[X^2] <= s^2", let="X ~ subgaussian(s)").lemma)
    chart = Chart(case.exact, {"atoms": 3})
    points = starts.fresh(chart, 24, torch.Generator().manual_seed(0), 3)
    values = dict(
        zip(chart.objects, chart.tape.program([*chart.objects.values()])(*points), strict=True)
    )
    closest = 0
    for atoms, chances, s in zip(
        *(values[x][0].numpy() for x in ("X_uncentred", "X_chances", "s")), strict=True
    ):
        rates = np.geomspace(1e-2, 1e3, 2000)[:, None] * [[1, -1]] / s
        logs = special.logsumexp(rates[..., None] * (atoms - atoms @ chances), -1, chances)
        closest = max(closest, (logs / (rates * s) ** 2 * 2).max())
    assert 0.9 < closest <= 1


MIDPOINT = "f(u) + f(v) - 2 f((u + v)/2)"
# For each property, a quantity that is never negative for a function which has it.
PROPERTIES = {
    "convex": MIDPOINT,
    "lipschitz(2)": "2 norm(u - v) - abs(f(u) - f(v))",
    "smooth(3)": "3 norm(u - v)^2/2 - abs(f(v) - f(u) - SLOPE)",
    "strongly_convex(1)": f"min({MIDPOINT} - norm(u - v)^2/4, f(u) - f(argmin(f)))",
}
CLASSES = [
    own
    for count in range(1, 4)
    for own in itertools.combinations(PROPERTIES, count)
    if not {"lipschitz(2)", "strongly_convex(1)"} <= {*own}
]


@pytest.mark.parametrize("properties", CLASSES, ids=", ".join)
@pytest.mark.parametrize(("domain", "kind"), [("", "real"), ("(d)", "vector(d)")])
def test_a_family_has_its_properties(properties, domain, kind):
    slope = "grad(f, u)' (v - u)" if domain else "grad(f, u) (v - u)"
    room = ", ".join(PROPERTIES[name].replace("SLOPE", slope) for name in properties)
    let = [f"f: function{domain}, {', '.join(properties)}", f"u, v: {kind}"]
    ((case,),) = cases_of(icl_verify.claim(f"min({room}, 1) <= 1", let=let).lemma)
    lemma, sizes = case.exact, {"d": 3} if domain else {}
    slope = Slope(lemma, lemma.conclusions[0], sizes, Effort(), 0)
    free, wide = starts.fresh(slope.chart, 60, slope.random, 1, is_plain=True)
    points = slope.moved_inside(starts.Points(free, wide), 10)
    tape, inside = slope.chart.tape, slope.landscape.is_inside(*points).expand(60)
    least = Nested(lemma, sizes, tape, slope.chart.objects).slot(lemma.conclusions[0].lhs)
    assert inside.sum() > 20
    assert tape.program([least])(*points)[0][0, inside].min() > -1e-9
