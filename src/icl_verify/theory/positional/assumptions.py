"""What He & Xing assume about the data and the model."""

from icl_verify.theory.claims import AtMost, InWords
from icl_verify.theory.positional.symbols import (
    C_PE,
    L_G,
    PAPER,
    encoding_shift,
    parameter_distance,
    weight_distance,
)
from icl_verify.theory.statement import Statement

DATA_MODEL = Statement(
    paper=PAPER,
    label="assumption 4.1",
    title="Prompts come from noiseless Gaussian linear regression",
    source="Section 4",
    claim=InWords(
        "Each prompt draws its own μ ~ N(0, I/d). Its examples and query are independent, "
        "with x ~ N(0, I) and y = μ·x.",
        latex=r"Each prompt draws its own $\mu \sim \mathcal{N}(0, I_d/d)$. Its examples and "
        r"query are independent, with $x \sim \mathcal{N}(0, I_d)$ and $y = \mu^\top x$.",
    ),
)

BOUNDED_ENCODING_EFFECT = Statement(
    paper=PAPER,
    label="assumption 4.2",
    title="The encoding moves the effective weight by a bounded amount",
    source="Eq. 17",
    claim=AtMost(encoding_shift, C_PE),
    constants=[C_PE],
)

# Eq. 13 on a clean context, where it is a hypothesis of Lemma 4.3; Eq. 22 on an attacked one.
inverse_lipschitz = AtMost(parameter_distance, L_G * weight_distance)

ROBUST_INVERSE_LIPSCHITZ = Statement(
    paper=PAPER,
    label="assumption 4.3",
    title="Under attack, the effective weight still pins down the parameters",
    source="Eq. 22",
    given=["G maps θ = (W_in, W_QK) to the effective linear weight on an attacked context"],
    claim=inverse_lipschitz,
    constants=[L_G],
)
