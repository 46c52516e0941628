"""Carries out many runs: takes what is stored, spreads the rest, and stores each as it ends."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass, field, replace
from datetime import timedelta
from pathlib import Path

from icl_verify.simulate.execution.runner import Tracker, choose_device
from icl_verify.simulate.execution.store import DamagedError, Entry, Store
from icl_verify.simulate.execution.workers import Local, Workers, cluster, usable_cores
from icl_verify.simulate.papers.he_xing.runs import Run, cost_in_steps, perform, seconds_per_step

_LONG_SECONDS = 10


@dataclass(frozen=True, kw_only=True)
class Outcome:
    entries: Mapping[Run, Entry]
    reused: int  # from the store
    damaged: Sequence[Path]  # and so computed again


def _device_type(name: str) -> str:
    return choose_device(name).type


@dataclass(frozen=True, kw_only=True)
class Sweeper:
    """`jobs` is at most how many runs go at once, and None is as many as there are cores.

    With `fresh`, runs are stored but none is taken from the store. `announce` gets each warning,
    and the size of a long sweep before it starts.
    """

    device: str = "auto"
    store: Store | None = None
    fresh: bool = False
    jobs: int | None = 1
    scheduler: str | None = None
    track: Tracker = lambda work, title: work
    announce: Callable[[str], None] = lambda message: None
    _known: dict[Run, tuple[Entry, bool]] = field(default_factory=dict)

    def run(self, runs: Sequence[Run]) -> Outcome:
        with self._workers(runs[0].threads) as workers:
            # Asked of a worker: a cluster may have GPUs that this machine lacks.
            (device,) = workers.each(_device_type, [self.device])
            placed = {run: replace(run, device=device) for run in runs}
            damaged = [path for run in placed.values() for path in self._load(run)]
            groups: dict[Run, list[Run]] = {}
            for run in placed.values():
                if run not in self._known:
                    groups.setdefault(run.training, []).append(run)
            if groups:
                self._compute(list(groups.values()), workers, len(placed))
        return Outcome(
            entries={run: self._known[each][0] for run, each in placed.items()},
            reused=sum(self._known[each][1] for each in placed.values()),
            damaged=damaged,
        )

    def _workers(self, threads: int) -> AbstractContextManager[Workers]:
        if self.scheduler is not None:
            return cluster(self.scheduler)
        room = max(1, usable_cores() // threads)
        default = 1 if _device_type(self.device) == "cuda" else room
        return nullcontext(Local(min(self.jobs or default, room)))

    def _load(self, run: Run) -> list[Path]:
        """Looks `run` up in the store. Returns its file if that is damaged."""
        if run in self._known or self.fresh or self.store is None:
            return []
        try:
            if entry := self.store.get(run.description):
                self._known[run] = entry, True
        except DamagedError:
            path = self.store.path(run.description)
            self.announce(f"The stored run {str(path)!r} is damaged, and is computed again.")
            return [path]
        return []

    def _compute(self, groups: list[list[Run]], workers: Workers, total: int) -> None:
        if self.store:
            self.store.require_writable()
        self._announce_size(groups, workers, total)
        with closing(workers.each(perform, groups)) as finished:
            for _ in self.track(groups, "Training"):
                for entry in next(finished):
                    if self.store:
                        self.store.put(entry)
                    self._known[Run.described_by(entry.run)] = entry, False

    def _announce_size(self, groups: list[list[Run]], workers: Workers, total: int) -> None:
        (step,) = workers.each(seconds_per_step, [groups[len(groups) // 2][0]])
        at_once = min(workers.count, len(groups))
        seconds = step * sum(map(cost_in_steps, groups)) / at_once
        if seconds >= _LONG_SECONDS:
            first = groups[0][0]
            self.announce(
                f"Training {len(groups)} models of width {first.width} for {first.steps:,} steps, "
                f"{at_once} at a time: about {timedelta(seconds=round(float(f'{seconds:.2g}')))} "
                f"(h:mm:ss). {total - sum(map(len, groups))} of {total} results are at hand."
            )
