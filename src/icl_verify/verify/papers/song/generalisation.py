"""The steps from the prompts of stage 2 to new ones."""

from dataclasses import replace

from sympy import Matrix, Symbol, log, sqrt, symbols

from icl_verify.simulate.papers.song.complexity import EnumeratedPairs, PairComplexity
from icl_verify.simulate.papers.song.tasks import Family
from icl_verify.theory.maths.evaluation import Point
from icl_verify.theory.papers.song import symbols as paper
from icl_verify.theory.papers.song.generalisation import COMPLEXITY_AS_PROVED
from icl_verify.theory.papers.song.moments import task_moment
from icl_verify.theory.papers.song.symbols import R_1, R_2, R_3, B, G, M, N, P, R, T, W, d, k, m, r
from icl_verify.theory.statement import Statement
from icl_verify.verify.check import Evidence, Setup
from icl_verify.verify.exact.symbolic import Case, judge_between, judge_case
from icl_verify.verify.measured.effects import adds
from icl_verify.verify.measured.estimates import Array
from icl_verify.verify.numeric.arithmetic import approximate
from icl_verify.verify.papers.song.cases import exactly
from icl_verify.verify.papers.song.runs import PRETRAINED, Runs
from icl_verify.verify.results.finding import Mark, Method, Role
from icl_verify.verify.results.rules import excused, tagged
from icl_verify.verify.sources.sweep import Sweep, sweep_trial

_ASCENT, _ENUMERATED = "transformers found by ascent", "a few prompts, with every sign pattern"


def product_lipschitz(statement: Statement, setup: Setup) -> Evidence:
    # The product is continuous on a convex box, and 0 unless x and z are positive.
    point = x, y, z = symbols("x y z", positive=True)
    slope = Matrix([x * y * z]).jacobian(point).norm()
    corner = dict(zip(point, (R_1, R_2, R_3), strict=True))
    example = Case("the gradient at a corner", {paper.lipschitz: slope.xreplace(corner)})
    envelope = Case(
        "the gradient on the box",
        {paper.lipschitz: slope},
        assuming=[each <= limit for each, limit in corner.items()],
        covers="all",
    )
    finding = judge_between(statement, example, envelope, setup.seed)
    reached = example.values[paper.lipschitz] == statement.bound
    yield replace(finding, marks=(Mark.TIGHT,) * reached)
    for name, claim in statement.also.items():
        yield judge_case(statement, Case(name, covers="all"), setup.seed, claim)


def contraction(statement: Statement, setup: Setup) -> Evidence:
    family = Family(d=4)
    label_bound = (R**2 + 1) / sqrt(2)
    bound = statement.bound.xreplace(statement.where).xreplace({paper.label_bound(R): label_bound})
    for tasks in (2, 6):
        found = setup.runner.run(EnumeratedPairs(family=family, T=tasks, seeds=48, seed=setup.seed))
        sample = {R: found["inside"], paper.R_out: found["outside"], W: 1, B: 1}
        right = approximate(
            bound, sample | {paper.linear_average: found["linear"], paper.tau: family.tau}
        )
        # Over the upper estimate, which is known for each sample and tames its heavy tail.
        upper, lower = (
            adds(
                f"T = {tasks}, room above the {side} estimate",
                (right - found[side]) / (right + found["upper"]),
                subject=_ENUMERATED,
                role=Role.DECIDING,
            )
            for side in ("upper", "lower")
        )
        yield excused(upper, "an upper estimate refutes nothing")
        yield tagged(lower, marks=(Mark.LOWER_ESTIMATE,))
    yield Method(
        _ENUMERATED,
        "The right side is exact for each sample. The left side lies between what ascent finds "
        "and a bound term by term. The room is the difference as a share of the two sides' sum.",
    )


def chi_maximum(statement: Statement, setup: Setup) -> Evidence:
    quantity, large = paper.largest_chi, [r >= 2, T >= 2]
    example = exactly("k = 2", {quantity: r / 2 + log(2 * T)}, {k: 2}, assuming=large)
    for power in (2, 3, 4):
        above = (sqrt(r) + sqrt(2 * (log(T) + log(2))) + sqrt(power)) ** power
        envelope = exactly(f"k = {power}", {quantity: above}, {k: power}, assuming=large)
        finding = judge_between(statement, example if power == 2 else None, envelope, setup.seed)
        yield finding
        if finding.evidence:
            break
    yield Method(
        "",
        "At r = k = 2 the draws are exponential, and the left side is exactly twice the 2T-th "
        "harmonic number, which exceeds 2·log(2T). It rises with r, and is at least r. From above, "
        "a Gaussian's norm has a sub-Gaussian tail beyond √r.",
    )


def complexity(statement: Statement, setup: Setup) -> Evidence:
    held = {m: 2, G: 1, r: 2, P: 2, d: 16, T: 256}

    def measure(at: Point) -> Array:
        family = Family(r=int(at[r]), P=int(at[P]), d=int(at[d]))
        found = setup.runner.run(PairComplexity(family=family, T=int(at[T]), seed=setup.seed))
        return float(at[m] * at[G]) / 2 * found["complexity"]

    for variable, grid in ((T, (64, 256, 1024)), (d, (8, 16, 32, 64))):
        sweep = Sweep(
            name=variable.name, variable=variable, grid=grid, others=held, lower_estimate=True
        )
        yield sweep_trial(statement, sweep, measure, subject=_ASCENT)
    yield Method(
        _ASCENT,
        "Half of the neurons read the context and half the query, on prompts of one example. "
        "Ascent moves both, which gives a lower estimate of the supremum.",
    )
    case = exactly(
        "where the proof ends",
        {paper.complexity: COMPLEXITY_AS_PROVED},
        {P: 3, d: r**2},
        role=Role.CONTEXT,
        subject="its proof",
        gap="Its proof multiplies out to a term in r^(P/2)·d, where r^(P/2)·√d is printed.",
    )
    yield judge_case(statement, case, setup.seed)


def length_transfer(statement: Statement, setup: Setup) -> Evidence:
    # Cauchy-Schwarz, with each neuron's weights and bias at most 1 in norm.
    z = Symbol("z")
    per_neuron = sqrt(task_moment(2, 2 * (z**2 + 1), z) + 4 * paper.tau**2) * sqrt(2)
    above = paper.gamma_norm * m * per_neuron * (1 / sqrt(N) + 1 / sqrt(M))
    envelope = exactly("by second moments", {paper.risk_change: above})
    yield judge_between(statement, None, envelope, setup.seed)

    runs = Runs(setup)
    held = {paper.gamma_norm: 1, m: runs.held().m, r: runs.plan.r, M: 4 * N}
    grid = [length for length in (64, 128, 256, 512) if 4 * length in runs.plan.lengths]
    yield sweep_trial(
        statement,
        Sweep(name="N, with M = 4N", variable=N, grid=grid, others=held),
        lambda at: abs(runs.excess(runs.held(), at[N]) - runs.excess(runs.held(), at[M])),
        subject=PRETRAINED,
    )
