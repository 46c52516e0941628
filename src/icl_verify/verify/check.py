"""What a check is given, and what it gives back."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from icl_verify.settings import Settings
from icl_verify.theory.statement import Statement
from icl_verify.verify.finding import Caveat, Finding, Method, Table
from icl_verify.verify.rules import Trial

if TYPE_CHECKING:
    from icl_verify.simulate.lab import Lab


@dataclass(frozen=True, kw_only=True)
class Setup:
    seed: int = 0
    preset: str = "quick"
    device: str = "auto"
    settings: Settings = field(default_factory=dict)
    track: Callable[[Sequence[Any], str], Iterable[Any]] = field(default=lambda work, title: work)

    @cached_property
    def lab(self) -> "Lab":
        """Made on first use, so that a check which needs no torch does not wait for it."""
        from icl_verify.simulate.lab import Lab

        return Lab(self.device, self.track)

    @property
    def device_used(self) -> str:
        return self.lab.device.type if "lab" in vars(self) else "cpu"


Evidence = Iterable[Finding | Trial | Caveat | Method | Table]

# A check reads the claim from the statement that it is given, so it can judge a variant too.
Check = Callable[[Statement, Setup], Evidence]
