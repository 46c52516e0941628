"""What He & Xing conclude from their experiments: Section 5 and Appendix E."""

from typing import Any

from icl_verify.theory.claims import AtLeast, AtMost, Claim
from icl_verify.theory.papers.he_xing.symbols import (
    PAPER,
    attacked_plain,
    attacked_trainable,
    gap_above,
    gap_between,
    gap_near,
    gap_plain,
    gap_rotary,
    gap_slope,
    gap_trainable,
    gaps_by_attack,
)
from icl_verify.theory.statement import Statement

_AUTHORS_GAP = (
    "As in the authors' code, an attacked gap subtracts the clean training loss, so it must rise "
    "if the attack raises the validation loss. Its report also has the gap with both attacked."
)
_ATTACK_SIZE = "Unless it is set, the attack has ε = 0.2, as in Figure 3. Figure 2 has ε = 0.02."


def _observed(name: str, title: str, source: str, claim: Claim, **fields: Any) -> Statement:
    notes = ["It is judged on the mean over the lengths, since a single length is too noisy."]
    return Statement(
        paper=PAPER,
        label=f"observation {name}",
        title=title,
        source=source,
        claim=claim,
        given=["the model is one GPT-2 block, as in the authors' code, and t counts the query"],
        **{"notes": notes, **fields},
    )


GAP_FALLS = _observed(
    "gap-falls", "The gap falls with the context length", "Figures 1 and 3", AtMost(gap_slope, 0)
)
GAP_PEAKS = _observed(
    "gap-peak",
    "Beyond t = d, the gap is largest near it",
    "Section 5.2",
    AtLeast(gap_near, gap_above),
    also={"likewise at 3d": AtLeast(gap_near, gap_between)},
    departures=[
        "The paper speaks of a peak, but keeps to t > d. So the fall after it decides, and whether "
        "the gap rises toward it is shown as context."
    ],
    notes=[],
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
    departures=[
        "The paper says that its gap is very similar to that with no encoding, and below a "
        "trainable one's. The midpoint of the two is our reading of that."
    ],
    defence=(
        "Their own Table 1 is below the midpoint at 8 lengths of 10, and below the trainable gap "
        "at 9, at sixteen times our quick width. We accept that, so a narrower block that "
        "disagrees is no failure."
    ),
)
ATTACK_WIDENS = _observed(
    "attack-gap",
    "An attack widens the gap",
    "Figures 2 and 3",
    AtLeast(attacked_plain, gap_plain),
    departures=[_AUTHORS_GAP, _ATTACK_SIZE],
)
_weak, _middling, _strong = gaps_by_attack.values()
STRONGER_WIDENS_MORE = _observed(
    "attack-size",
    "A stronger attack widens it more",
    "Figure 3",
    AtLeast(_middling, _weak),
    also={"and a stronger one still": AtLeast(_strong, _middling)},
    departures=[_AUTHORS_GAP],
)
ATTACK_COSTS_MORE = _observed(
    "attack-encoding-gap",
    "An attack widens it more with a trainable encoding",
    "Section 1 and Figure 2",
    AtLeast(attacked_trainable - gap_trainable, attacked_plain - gap_plain),
    departures=[_AUTHORS_GAP, _ATTACK_SIZE],
    defence=(
        "The abstract may speak of the two bounds, whose difference does grow under attack, and "
        "Section 5.3 claims only that the attacked gap is larger with an encoding. Both hold. But "
        "Section 1 reports that such models are more sensitive to attack, and that is what is "
        "open. At Figure 2's ε, their released results miss it by only 0.004."
    ),
)

# Those that the curves of a table or figure bear on.
ON_THE_CURVES = (
    GAP_FALLS,
    ENCODING_WIDENS,
    ROTARY_DOES_NOT,
    ATTACK_WIDENS,
    STRONGER_WIDENS_MORE,
    ATTACK_COSTS_MORE,
)
OBSERVATIONS = (*ON_THE_CURVES, GAP_PEAKS)
