"""What a check is given, and what it gives back."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from icl_verify.processes.crew import usable_cores
from icl_verify.settings import TIME_LIMIT, Settings
from icl_verify.theory.statement import Statement
from icl_verify.verify.results.finding import Caveat, Finding, Method, Table
from icl_verify.verify.results.rules import Trial
from icl_verify.verify.source import Auxiliary, Source
from icl_verify.verify.steps import Steps

if TYPE_CHECKING:
    from icl_verify.simulate.execution.runner import Runner


@dataclass
class Repeats:
    """A check that takes its count of repeats from here is run again with more, if it is noisy."""

    factor: int = 1
    were_asked_for: bool = False

    def starting_at(self, count: int) -> int:
        self.were_asked_for = True
        return count * self.factor


@dataclass(frozen=True, kw_only=True)
class Setup:
    """A user's check may read `seed`, `preset` and `lab`."""

    seed: int = 0
    preset: str = "quick"
    device: str = "auto"
    settings: Settings = field(default_factory=Settings)
    track: Callable[[Sequence[Any], str], Iterable[Any]] = field(default=lambda work, title: work)
    announce: Callable[[str], None] = field(default=lambda message: None)
    on_finding: Callable[[str], None] = field(default=lambda line: None)
    store: Path | None = None
    fresh: bool = False
    jobs: int | None = 1
    scheduler: str | None = None
    time_limit: float = TIME_LIMIT
    effort: float = 1  # the share of the work that time_limit buys, with the same clock
    repeats: Repeats = field(default_factory=Repeats, repr=False, compare=False)
    # Copies that differ in their settings share the rest.
    remembered: dict[Hashable, Any] = field(default_factory=dict, repr=False, compare=False)
    devices: set[str] = field(default_factory=set, repr=False, compare=False)  # of searches
    _runner: list["Runner"] = field(default_factory=list, repr=False, compare=False)
    _steps: list[Steps] = field(default_factory=list, repr=False, compare=False)

    @property
    def cores(self) -> int:
        """How many processes may work at once."""
        return min(self.jobs or usable_cores(), usable_cores())

    @property
    def steps(self) -> Steps:
        if not self._steps:
            self._steps.append(Steps(self.store, self.fresh, self._warn))
        return self._steps[0]

    def _warn(self, message: str) -> None:
        """Runs and steps share a store, and its faults are told once."""
        if message not in self.remembered:
            self.remembered[message] = None
            self.announce(message)

    @property
    def runner(self) -> "Runner":
        """Made on first use, so that a check which needs no torch does not wait for it."""
        if not self._runner:
            from icl_verify.simulate.execution.runner import Runner

            options = {x: getattr(self, x) for x in ("store", "fresh", "jobs", "scheduler")}
            self._runner.append(Runner(self.device, self.track, announce=self._warn, **options))
        return self._runner[0]

    @property
    def lab(self) -> "Runner":
        """The runner's public name."""
        return self.runner

    def seeds(self, first: int) -> int:
        """The user's own number, which stands, or else one that grows while a test is noisy."""
        return int(self.settings.held("seeds", 0) or self.repeats.starting_at(first))

    def for_context(self) -> "Setup":
        """What decides nothing gains nothing from more repeats."""
        return replace(self, repeats=Repeats())

    @property
    def device_used(self) -> str:
        return str(self.runner.machine.device) if self._runner else max({"cpu", *self.devices})


@dataclass(frozen=True)
class Supplied(Trial):
    """What a user's check yields: a source, with its first test of the statement that was named."""

    statement: Statement
    source: Source
    notes: Sequence[Method]


Evidence = Iterable[Source | Auxiliary | Finding | Trial | Caveat | Method | Table]

# A check supplies values for a statement's quantities. The judge compares them with its claims.
Check = Callable[[Statement, Setup], Evidence]
