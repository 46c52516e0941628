"""The sizes of the single-index experiments: a preset, changed by the user's settings."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from icl_verify.settings import Number, Schema
from icl_verify.verify.check import Setup
from icl_verify.verify.results.rules import grid_of

SETTINGS: Schema = {
    "P": Number(2, 6, whole=True),
    "r": Number(1, 32, whole=True),
    "d": Number(1, 1000, whole=True),
    "m": Number(2, 4096, whole=True),
    "T2": Number(1, 1e7, whole=True),
    "N2": Number(1, 65_536, whole=True),
    "N_star": Number(1, 65_536, whole=True),
    "tau": Number(0, 10, several=False),
    "target": Number(1e-6, 10, several=False),
    "sampled_d": Number(2, 64, whole=True, several=False),
    "seeds": Number(3, 1e4, whole=True, several=False),
}

_Sizes = Mapping[str, int]


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The defaults are the quick preset."""

    degrees: tuple[int, ...] = (2, 3)
    degrees_swept_in_d: int = 1
    # Where a symbol is held while another is swept. A higher degree needs a larger model.
    r: int = 2
    d: int = 16
    quadratic: _Sizes = field(default_factory=lambda: {"m": 128, "T2": 16_000, "N2": 512})
    higher: _Sizes = field(default_factory=lambda: {"m": 192, "T2": 32_000, "N2": 1024})
    # Each resource is swept where it, and none of the others, limits the model.
    grids: Mapping[str, tuple[int, ...]] = field(
        default_factory=lambda: {
            "r": (2, 3, 4),
            "d": (16, 32, 64),
            "m": (8, 16, 32, 64),
            "T2": (128, 256, 512, 1024),
            "N2": (),
            "N_star": (16, 32, 64, 128),
        }
    )
    longest: int = 2048
    contexts: int = 250
    tau: float = 0.1
    target: float = 0.3  # the excess risk at which a prompt counts as long enough
    sampled_d: int = 8
    seeds: int = 5
    seeds_at_later_degrees: int = 4

    def sizes(self, degree: int) -> _Sizes:
        return self.quadratic if degree == 2 else self.higher

    def seeds_at(self, degree: int) -> int:
        """The lowest degree has the most tests resting on it."""
        return self.seeds if degree == self.degrees[0] else self.seeds_at_later_degrees

    @property
    def lengths(self) -> tuple[int, ...]:
        doubling = (2**power for power in range(self.longest.bit_length()))
        return tuple(sorted({*doubling, self.longest, *self.grids["N_star"]}))


_STANDARD = Plan(
    degrees_swept_in_d=2,
    d=32,
    quadratic={"m": 256, "T2": 32_000, "N2": 1024},
    higher={"m": 384, "T2": 96_000, "N2": 2048},
    grids={
        "r": (2, 3, 4, 5),
        "d": (16, 32, 64),
        "m": (8, 16, 32, 64, 128),
        "T2": (128, 256, 512, 1024, 2048, 4096),
        "N2": (8, 16, 32, 64),
        "N_star": (16, 32, 64, 128, 256, 512),
    },
    longest=8192,
    contexts=2000,
    sampled_d=16,
    seeds=6,
    seeds_at_later_degrees=5,
)
# The paper has no experiments, so it has no size of its own.
_PRESETS = {"quick": Plan(), "standard": _STANDARD, "paper": _STANDARD}


def plan_for(setup: Setup) -> Plan:
    """One value of a symbol moves the point where it is held; several replace its grid."""
    preset = _PRESETS[setup.preset]
    changes: dict[str, Any] = {}
    grids, sizes = dict(preset.grids), {}
    for name, values in setup.settings.items():
        if name == "P":
            changes["degrees"] = tuple(sorted(values))
        elif len(values) > 1:
            grids[name] = grid_of(name, values)
        elif name == "seeds":
            changes |= dict.fromkeys(("seeds", "seeds_at_later_degrees"), values[0])
        elif name in preset.quadratic:
            sizes[name] = values[0]
        else:
            changes["longest" if name == "N_star" else name] = values[0]
    changes |= {name: {**getattr(preset, name), **sizes} for name in ("quadratic", "higher")}
    return replace(preset, grids=grids, **changes)
