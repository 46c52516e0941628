"""From the worst-case loss under attack back to the function class."""

from icl_verify.theory.claims import AtMost
from icl_verify.theory.positional.symbols import (
    PAPER,
    L_h,
    L_x,
    M,
    M_y,
    adversarial_complexity,
    attacked_complexity,
    eps,
)
from icl_verify.theory.statement import Statement

LOSS_CONSTANT = {L_h: 2 * (M + M_y + L_x * eps)}

CONTRACTION_TO_FUNCTIONS = Statement(
    paper=PAPER,
    label="proposition 4.2",
    title="The attacked loss is no more complex than the models, up to L_h",
    source="Eq. 20",
    given=["outputs are at most M and labels at most M_y in size"],
    claim=AtMost(adversarial_complexity, L_h * attacked_complexity),
    where=LOSS_CONSTANT,
    constants=[L_h],
)
