"""The sizes of the He & Xing experiments: a preset, changed by the user's settings."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from icl_verify.settings import Number, Schema
from icl_verify.verify.check import Setup
from icl_verify.verify.results.rules import grid_of

SETTINGS: Schema = {
    "m": Number(1, 1e6, whole=True),
    "t": Number(1, 1e6, whole=True),
    "r": Number(1e-12, 1e6),
    "d": Number(1, 1000, whole=True),
    "eps": Number(0, 1e6),
    "C_PE": Number(0, 1e6),
    "seeds": Number(3, 1e4, whole=True, several=False),
    "contexts": Number(10, 1e6, whole=True, several=False),
    "class_width": Number(1, 256, whole=True, several=False),
    "trained_t": Number(1, 1e4, whole=True),
    "width": Number(1, 8192, whole=True, several=False),
    "rate": Number(1e-12, 1e6, several=False),
    "steps": Number(1, 1e7, whole=True, several=False),
    "validation": Number(1, 1e7, whole=True, several=False),
}

# The paper's own experiments (Section 5.1).
PAPER_PROMPTS, PAPER_WIDTH, PAPER_DIMENSION = 309, 1024, 5
PAPER_LENGTHS = (6, 7, 8, 9, 10, 12, 15, 20, 25, 30)


def _doubling(first: float, count: int) -> tuple[float, ...]:
    return tuple(first * 2**step for step in range(count))


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The defaults are the quick preset."""

    # Where a symbol is held while another is swept.
    m: int = 128
    t: int = 256
    r: float = 1
    d: int = PAPER_DIMENSION
    eps: float = 0.2
    C_PE: float = 1
    # Rates are limits, so t starts well above d: on the paper's 6..30 the exact slope is -1.
    grids: Mapping[str, tuple[float, ...]] = field(
        default_factory=lambda: {
            "m": _doubling(32, 5),
            "t": _doubling(64, 5),
            "r": _doubling(1 / 16, 5),
            "d": _doubling(4, 4),
            "eps": _doubling(4, 4),
            "C_PE": _doubling(1, 4),
        }
    )
    seeds: int = 12
    contexts: int = 40

    # The class of transformers around one trained centre.
    class_width: int = 16
    class_m: tuple[int, ...] = (32, 128, 512)
    class_t: tuple[int, ...] = (16, 64, 256)

    # Models trained on a fixed set of prompts.
    trained_t: tuple[int, ...] = (6, 10, 15, 20, 30)
    width: int = 64
    rate: float = 3e-3
    steps: int = 300
    validation: int = 500


_STANDARD = Plan(
    grids={**Plan().grids, "m": _doubling(32, 7), "t": _doubling(64, 7), "r": _doubling(1 / 64, 7)},
    seeds=24,
    contexts=100,
    class_width=32,
    class_m=(32, 64, 128, 256, 512),
    class_t=(16, 32, 64, 128, 256),
    trained_t=PAPER_LENGTHS,
    width=128,
    rate=1e-3,
    steps=600,
    validation=2000,
)
_PRESETS = {
    "quick": Plan(),
    "standard": _STANDARD,
    "paper": replace(_STANDARD, seeds=6, width=PAPER_WIDTH, rate=1e-5, steps=3000, validation=9991),
}


def plan_for(setup: Setup) -> Plan:
    """One value of a symbol moves the point where it is held; several replace its grid."""
    preset = _PRESETS[setup.preset]
    changes: dict[str, Any] = {}
    grids = dict(preset.grids)
    for name, values in setup.settings.items():
        if name not in SETTINGS:
            continue
        if name == "trained_t":
            changes[name] = tuple(sorted(values))
        elif len(values) == 1:
            changes[name] = values[0]
        else:
            grids[name] = grid_of(name, values)
    return replace(preset, grids=grids, **changes)


@dataclass(frozen=True, kw_only=True)
class Scope:
    """Which of the four theorems' settings is meant."""

    encoding: bool
    attack: bool
