"""What He & Xing conclude from their experiments: Section 5 and Appendix E."""

from icl_verify.theory.claims import AtLeast, AtMost, Claim
from icl_verify.theory.papers.he_xing.symbols import (
    PAPER,
    attacked_plain,
    attacked_trainable,
    gap_plain,
    gap_rotary,
    gap_slope,
    gap_trainable,
)
from icl_verify.theory.statement import Statement


def _observed(name: str, title: str, source: str, claim: Claim) -> Statement:
    return Statement(
        paper=PAPER,
        label=f"observation {name}",
        title=title,
        source=source,
        claim=claim,
        given=["the model is one GPT-2 block, as in the authors' code, and t counts the query"],
        notes=["It is judged on the mean over the lengths, since a single length is too noisy."],
    )


GAP_FALLS = _observed(
    "gap-falls", "The gap falls with the context length", "Figures 1 and 3", AtMost(gap_slope, 0)
)
ENCODING_WIDENS = _observed(
    "encoding-gap",
    "A trainable encoding widens the gap",
    "Figure 1",
    AtLeast(gap_trainable, gap_plain),
)
ROTARY_DOES_NOT = _observed(
    "rotary-gap",
    "Rotary encoding is nearer to none than to a trainable one",
    "Table 1",
    AtMost(gap_rotary, (gap_plain + gap_trainable) / 2),
)
ATTACK_WIDENS = _observed(
    "attack-gap", "An attack widens the gap", "Figures 2 and 3", AtLeast(attacked_plain, gap_plain)
)
ATTACK_COSTS_MORE = _observed(
    "attack-encoding-gap",
    "An attack widens it more with a trainable encoding",
    "Section 1 and Figure 2",
    AtLeast(attacked_trainable - gap_trainable, attacked_plain - gap_plain),
)

OBSERVATIONS = (GAP_FALLS, ENCODING_WIDENS, ROTARY_DOES_NOT, ATTACK_WIDENS, ATTACK_COSTS_MORE)
