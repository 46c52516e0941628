"""The sizes of the He & Xing experiments: a preset, changed by the user's settings."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from sympy import Symbol

from icl_verify.theory.papers.he_xing import symbols as paper
from icl_verify.verify.check import Setup

# The paper's own experiments (Section 5.1).
PAPER_PROMPTS, PAPER_WIDTH, PAPER_DIMENSION = 309, 1024, 5
PAPER_LENGTHS = (6, 7, 8, 9, 10, 12, 15, 20, 25, 30)


def _doubling(first: float, count: int) -> tuple[float, ...]:
    return tuple(first * 2**step for step in range(count))


@dataclass(frozen=True, kw_only=True)
class _Preset:
    """The defaults are the quick one."""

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
    class_widths: tuple[int, ...] = (16, 32, 64)

    # Models trained on a fixed set of prompts.
    trained_t: tuple[int, ...] = (6, 10, 15, 20, 30)
    width: int = 64
    rate: float = 3e-3
    steps: int = 300
    validation: int = 500


_STANDARD = _Preset(
    grids={
        **_Preset().grids,
        "m": _doubling(32, 7),
        "t": _doubling(64, 7),
        "r": _doubling(1 / 64, 7),
    },
    seeds=24,
    contexts=100,
    class_width=32,
    class_m=(32, 64, 128, 256, 512),
    class_t=(16, 32, 64, 128, 256),
    class_widths=(16, 32, 64, 128),
    trained_t=PAPER_LENGTHS,
    width=128,
    rate=1e-3,
    steps=600,
    validation=2000,
)
_PRESETS = {
    "quick": _Preset(),
    "standard": _STANDARD,
    "paper": replace(_STANDARD, seeds=6, width=PAPER_WIDTH, rate=1e-5, steps=3000, validation=9991),
}


class Plan:
    """A preset's sizes, as attributes. A setting is read only when its size is asked for."""

    def __init__(self, setup: Setup) -> None:
        self._preset, self._settings, self._setup = _PRESETS[setup.preset], setup.settings, setup
        self._settings.require_grids(self._preset.grids)

    def __getattr__(self, name: str) -> Any:
        return self._settings.held(name, getattr(self._preset, name))

    @property
    def seeds(self) -> int:
        return self._setup.seeds(self._preset.seeds)

    def grid(self, name: str, most: int | None = None) -> tuple[float, ...]:
        """The user's own grid is never cut short."""
        return self._settings.grid(name, self._preset.grids[name][:most])

    @property
    def trained_t(self) -> tuple[int, ...]:
        return tuple(sorted(self._settings.values("trained_t", self._preset.trained_t)))

    @property
    def attack_for_others(self) -> float:
        """`eps`, for an experiment that is shared, where this statement reads no attack off it."""
        given = self._settings.peek("eps")
        return float(given[0] if len(given) == 1 else self._preset.eps)


@dataclass(frozen=True, kw_only=True)
class Scope:
    """Which of the four theorems' settings is meant."""

    encoding: bool
    attack: bool

    @property
    def quantity(self) -> Symbol:
        """The complexity that is bounded there."""
        if self.attack:
            return (
                paper.adversarial_complexity_with_pe
                if self.encoding
                else paper.adversarial_complexity
            )
        return paper.complexity_with_pe if self.encoding else paper.complexity
