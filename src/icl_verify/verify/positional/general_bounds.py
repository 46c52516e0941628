"""The two classical bounds that the paper starts from, on classes that can be solved exactly."""

from sympy import Integral, Symbol, sqrt

from icl_verify.simulate.rademacher.finite import OrthogonalClass, SubsetClass
from icl_verify.theory.evaluation import Point
from icl_verify.theory.positional.symbols import (
    N,
    c,
    class_diameter,
    delta,
    eps,
    largest_gap,
    loss_complexity,
    m,
)
from icl_verify.theory.statement import Statement
from icl_verify.verify.check import Evidence, Setup
from icl_verify.verify.estimates import Array
from icl_verify.verify.finding import Method
from icl_verify.verify.positional.plan import plan_for
from icl_verify.verify.sweep import Sweep, sweep_trial
from icl_verify.verify.tails import tail_trial

_SAMPLE = 2048


def generalisation(statement: Statement, setup: Setup) -> Evidence:
    for outcomes in (2, 4 * _SAMPLE):
        result = setup.lab.run(SubsetClass(outcomes=outcomes, m=_SAMPLE, seed=setup.seed))
        draws = {largest_gap: result["gap"], loss_complexity: result["complexity"]}
        point = {m: _SAMPLE, c: 1, delta: 0.05}
        yield tail_trial(statement, point, draws, label=f"{outcomes} outcomes")
    yield Method(
        "",
        "H holds every 0-1 loss on equally likely outcomes, so its largest gap and its complexity are "
        "exact. With two outcomes the second term is needed; with many, the first.",
    )


def dudley(statement: Statement, setup: Setup) -> Evidence:
    size, scale = Symbol("n", positive=True, integer=True), Symbol("a", positive=True)
    # Any two of the functions are the whole diameter apart, so below it each needs its own ball.
    bound = statement.bound.xreplace({N(eps): size, class_diameter: sqrt(2) * scale})
    instance = statement.with_bound(bound.replace(Integral, lambda *parts: Integral(*parts).doit()))

    def measure(point: Point) -> Array:
        experiment = OrthogonalClass(
            size=int(point[size]),
            m=int(point[m]),
            scale=float(point[scale]),
            seeds=plan_for(setup).seeds,
            seed=setup.seed,
        )
        return setup.lab.run(experiment)["complexity"]

    held = {size: 16, m: 512, scale: 1}
    for sweep in (
        Sweep(name="m", variable=m, grid=(64, 128, 256, 512), others=held),
        Sweep(name="n, the size of F", variable=size, grid=(16, 64, 256, 512), others=held),
        Sweep(
            name="a, toward 0",
            variable=scale,
            grid=(1, 0.25, 0.0625),
            others=held,
            toward_zero=True,
        ),
        Sweep(name="a", variable=scale, grid=(1, 4, 16), others=held),
    ):
        yield sweep_trial(instance, sweep, measure, subject="orthogonal classes")
    yield Method(
        "orthogonal classes",
        "n orthogonal functions with values ±a. The supremum is exact, and so is the covering number "
        "with centres in the class; other centres change only the constant.",
    )
