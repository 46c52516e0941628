"""Context for the theorems: the complexity of real transformers near a trained one."""

from collections.abc import Callable
from dataclasses import replace

from sympy import Symbol

from icl_verify.simulate.papers.he_xing.transformer_class import TransformerComplexity
from icl_verify.theory.papers.he_xing.dudley import PARAMETER_COUNT
from icl_verify.theory.papers.he_xing.symbols import C_PE, D, L_f, L_h, d, d_m, eps, m, r, t
from icl_verify.verify.check import Evidence, Setup
from icl_verify.verify.measured.effects import multiplies
from icl_verify.verify.measured.estimates import Array
from icl_verify.verify.papers.he_xing.inverse_lipschitz import SUBJECT, centre_for
from icl_verify.verify.papers.he_xing.plan import Plan, Scope
from icl_verify.verify.results.finding import Method, Role
from icl_verify.verify.sources.experiments import Swept, run_at_each
from icl_verify.verify.sources.sweep import Sweep

_POSITION_RADIUS = 1.0


def evidence(setup: Setup, scope: Scope) -> Evidence:
    plan, centre = Plan(setup), centre_for(setup)
    middle_m = plan.class_m[len(plan.class_m) // 2]
    plain = TransformerComplexity(
        centre=centre, m=middle_m, t=plan.class_t[0], seeds=2 * plan.seeds
    )
    # The theorem's own left side, first without P and then with it.
    without_p = replace(plain, of="loss", eps=plan.eps) if scope.attack else plain
    full = replace(without_p, position_radius=_POSITION_RADIUS) if scope.encoding else without_p

    def measure(experiment: TransformerComplexity) -> Array:
        return setup.runner.run(experiment)["complexity"]

    def shrinking(length: int) -> TransformerComplexity:
        return replace(plain, t=length, radius=plain.radius * (plain.t / length) ** 0.5)

    rows: list[tuple[str, Symbol, Callable[[int], TransformerComplexity]]] = [
        ("m", m, lambda x: replace(full, m=x)),
        ("t, a context per prompt", t, lambda x: replace(plain, t=x)),
        ("t, one shared context", t, lambda x: replace(plain, t=x, shared_context=True)),
        ("t, radius forced to 1/√t", t, shrinking),
    ]

    def rate(name: str, variable: Symbol, at: Callable[[int], TransformerComplexity]) -> Swept:
        grid = plan.class_m if variable == m else plan.class_t
        sweep = Sweep(
            name=name,
            variable=variable,
            grid=grid,
            others=_symbols_of(at(grid[0])),
            role=Role.CONTEXT,
            lower_estimate=True,
        )
        return run_at_each(
            sweep,
            scope.quantity,
            setup,
            lambda point: at(int(point[variable])),
            lambda result, point: result["complexity"],
            summary="mean",
            subject=SUBJECT,
        )

    yield from (rate(*row) for row in setup.track(rows, "Transformer class"))
    if scope.encoding:
        name = "encoding raises the complexity"
        yield multiplies(name, measure(without_p), measure(full), subject=SUBJECT)
    if scope.attack:
        name = f"eps = {plan.eps:g} raises the complexity"
        yield multiplies(name, measure(replace(full, eps=0.0)), measure(full), subject=SUBJECT)

    (loss,) = setup.runner.run(centre)["val_loss"]
    encoding = f", and P within {_POSITION_RADIUS:g} of zero" if scope.encoding else ""
    yield Method(
        SUBJECT,
        f"Eq. 1 to 3 with ReLU at width {centre.width}. As in Definition 4.1, (W_in, W_QK) stay "
        f"within {plain.radius:g} of one trained model (its loss is {loss:.2f}){encoding}. The "
        "rows in t are on the clean function class with no encoding, where the bound falls "
        f"fastest. {plain.seeds} draws of prompts and signs. Ascent gives a lower estimate, which "
        "can refute a rate but not confirm it. The theorem does not cover a model that misses its "
        "hypotheses, so these rows do not decide.",
    )


def _symbols_of(experiment: TransformerComplexity) -> dict[Symbol, float]:
    """The theorem takes r and its constants to be fixed, so 1 serves for each."""
    centre = experiment.centre
    return {
        m: experiment.m,
        t: experiment.t,
        d: centre.d,
        eps: experiment.eps,
        C_PE: 1 if experiment.position_radius else 0,
        D: int(PARAMETER_COUNT[D].subs({d: centre.d, d_m: centre.width})),
        **dict.fromkeys([r, L_f, L_h], 1),
    }
