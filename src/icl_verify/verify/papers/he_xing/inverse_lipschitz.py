"""Whether the effective weight pins down the transformer's parameters (Eq. 13 and 22).

Scores depend on W_QK only through W_in W_QK W_in'. If W_in n = 0, adding a multiple of n n' to W_QK
moves the parameters and changes no output, on any prompt.
"""

from dataclasses import replace

import torch
from sympy import Matrix, Rational
from torch import Tensor

from icl_verify.simulate.common.attack import attack
from icl_verify.simulate.common.prompts import draw_prompts
from icl_verify.simulate.common.randomness import normal, streams
from icl_verify.simulate.papers.he_xing.centre import Centre
from icl_verify.simulate.papers.he_xing.effective_weight import effective_weight
from icl_verify.simulate.papers.he_xing.models.low_rank import compress
from icl_verify.simulate.papers.he_xing.models.one_layer import Transformer, textbook_forward
from icl_verify.theory.claims import Claim
from icl_verify.theory.papers.he_xing.assumptions import inverse_lipschitz
from icl_verify.theory.papers.he_xing.symbols import parameter_distance, weight_distance
from icl_verify.theory.statement import Statement
from icl_verify.verify.check import Evidence, Setup
from icl_verify.verify.papers.he_xing.plan import plan_for
from icl_verify.verify.results.finding import Basis, Finding, Method, Role, Verdict, Witness

SUBJECT = "the paper's transformer"

# Any step would do, so the second model fits in a parameter ball of any radius.
_STEP = Rational(1, 10)
_QUERIES = 256


def centre_for(setup: Setup) -> Centre:
    plan = plan_for(setup)
    return Centre(d=plan.d, width=plan.class_width, seed=setup.seed)


def check_assumption(statement: Statement, setup: Setup) -> Evidence:
    yield _search(statement.formula, setup, plan_for(setup).eps)
    yield Method(
        SUBJECT,
        "A trained model's W_QK is moved along a direction that W_in cannot see. That no score "
        "changes is certified in rational arithmetic, and Eq. 12 on an attacked context confirms "
        "it. Such a direction exists whenever d_m > d + 1. Covering the effective weights instead "
        "of the parameters would not need this assumption.",
    )


def as_hypothesis(setup: Setup, *, attacked: bool) -> Finding:
    """The same search, as context for a result that assumes Eq. 22 or, if not attacked, Eq. 13."""
    finding = _search(inverse_lipschitz, setup, plan_for(setup).eps if attacked else 0)
    hypothesis = "Assumption 4.3" if attacked else "Lemma 4.3's inverse Lipschitz hypothesis"
    return replace(finding, name=hypothesis, role=Role.CONTEXT, hypothesis=hypothesis)


def _search(claim: Claim, setup: Setup, eps: float) -> Finding:
    model = centre_for(setup).model(setup.runner)
    undecided = Finding(
        name="inverse Lipschitz",
        subject=SUBJECT,
        verdict=Verdict.INCONCLUSIVE,
        basis=Basis.MEASURED,
    )
    if not all(weight.isfinite().all() for weight in model.weights().values()):
        return replace(undecided, detail="its training diverged; try another seed")
    read_in = Matrix([[Rational(entry) for entry in row] for row in model.read_in[0].tolist()])
    # One more column than rows is enough for a null vector, and keeps the fractions short.
    null_space = read_in[:, : read_in.rows + 1].nullspace()
    if not null_space:
        return replace(undecided, detail="W_in sees every direction; set class_width above d + 1")
    null = null_space[0].col_join(Matrix.zeros(model.width - null_space[0].rows, 1))
    change = _STEP * null * null.T / null.dot(null)
    distances = {parameter_distance: change.norm(), weight_distance: 0}
    lhs, rhs = claim.lhs.xreplace(distances), claim.rhs.xreplace(distances)
    if not ((read_in * change * read_in.T).is_zero_matrix and (lhs - rhs).is_positive):
        return replace(undecided, detail="no counterexample was found, and a search proves nothing")

    shift = torch.tensor(
        [[float(each) for each in row] for row in change.tolist()], dtype=torch.float64
    )
    unseen, generic = _weight_shifts(model, shift.to(model.query.device), setup, eps)
    witness = {
        "d": read_in.rows - 1,
        "d_m": model.width,
        "change to W_QK": f"{_STEP} n nᵀ, with W_in n = 0",
        "n": [float(each) for each in null / null.norm().evalf()],
        "measured shift of w_eff": unseen,
        "after a random change of that size": generic,
    }
    return replace(
        undecided,
        verdict=Verdict.FAIL,
        basis=Basis.COUNTEREXAMPLE,
        detail=f"W_QK can move by {float(_STEP):g} while no output changes",
        evidence=Witness(witness=witness, lhs=float(lhs), rhs=float(rhs)),
    )


def _weight_shifts(model: Transformer, change: Tensor, setup: Setup, eps: float) -> list[float]:
    """How far Eq. 12's weight moves when W_QK gains `change`, or a random matrix as large."""
    centre, device = centre_for(setup), setup.runner.device
    generators = streams([0], setup.seed, "inverse Lipschitz")
    prompt = draw_prompts(generators, m=1, t=centre.t, d=centre.d).to(device, torch.float64)
    context = attack(compress(model, centre.t), prompt, eps)[:, 0, :-1]
    queries = normal(generators, _QUERIES, centre.d).to(device, torch.float64)
    random = normal(generators, *change.shape).to(device, torch.float64)

    def weight(added: Tensor | float) -> Tensor:
        moved = replace(model, query=model.query + added)
        return effective_weight(lambda tokens: textbook_forward(moved, tokens), context, queries)

    changes = (change, random * change.norm() / random.norm())
    return [float((weight(each) - weight(0)).norm()) for each in changes]
