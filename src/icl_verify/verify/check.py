"""What a check is given, and what it gives back."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from icl_verify.settings import TIME_LIMIT, Settings
from icl_verify.theory.statement import Statement
from icl_verify.verify.results.finding import Caveat, Finding, Method, Table
from icl_verify.verify.results.rules import Trial

if TYPE_CHECKING:
    from icl_verify.simulate.execution.runner import Runner
    from icl_verify.simulate.execution.sweeper import Sweeper


@dataclass(frozen=True, kw_only=True)
class Setup:
    """A user's check may read `seed`, `preset` and `lab`."""

    seed: int = 0
    preset: str = "quick"
    device: str = "auto"
    settings: Settings = field(default_factory=dict)
    track: Callable[[Sequence[Any], str], Iterable[Any]] = field(default=lambda work, title: work)
    announce: Callable[[str], None] = field(default=lambda message: None)
    store: Path | None = None
    fresh: bool = False
    jobs: int | None = 1
    time_limit: float = TIME_LIMIT

    @cached_property
    def runner(self) -> "Runner":
        """Made on first use, so that a check which needs no torch does not wait for it."""
        from icl_verify.simulate.execution.runner import Runner

        return Runner(self.device, self.track)

    @property
    def lab(self) -> "Runner":
        """The runner's public name."""
        return self.runner

    @cached_property
    def sweeper(self) -> "Sweeper":
        """For runs that are long enough to be stored and spread over processes."""
        from icl_verify.simulate.execution.store import Store
        from icl_verify.simulate.execution.sweeper import Sweeper

        return Sweeper(
            device=self.runner.device.type,
            store=Store(self.store) if self.store else None,
            fresh=self.fresh,
            jobs=self.jobs,
            track=self.track,
            announce=self.announce,
        )

    @property
    def device_used(self) -> str:
        return self.runner.device.type if "runner" in vars(self) else "cpu"


Evidence = Iterable[Finding | Trial | Caveat | Method | Table]

# A check reads the claim from the statement that it is given, so it can judge a variant too.
Check = Callable[[Statement, Setup], Evidence]
