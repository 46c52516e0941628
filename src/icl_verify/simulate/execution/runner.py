"""The one runner: it takes what is stored, spreads the rest, and stores each result as it ends."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import fields
from datetime import timedelta
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

from icl_verify.errors import InputError
from icl_verify.processes.crew import usable_cores
from icl_verify.processes.turns import UnderWay, undisturbed
from icl_verify.simulate.execution import jobs as work
from icl_verify.simulate.execution.conditions import (
    choose_device,
    memory_errors,
    require_memory,
    standard_conditions,
)
from icl_verify.simulate.execution.experiment import Experiment, Result, Sharing, is_stored
from icl_verify.simulate.execution.fingerprint import Code, code_of, described
from icl_verify.simulate.execution.jobs import Job
from icl_verify.simulate.execution.keeping import Kept
from icl_verify.simulate.execution.store import DamagedError, Description, Entry, Store
from icl_verify.simulate.execution.workers import Cluster, Local, cluster
from icl_verify.version import __version__

Tracker = Callable[[Sequence[Any], str], Iterable[Any]]
_Done = tuple[list[Result], float]

_LONG_SECONDS = 10
# About what it takes to start a worker. A command that needs less work than this starts none.
_PATIENCE = 2


class Runner:
    """Runs equal experiments once. The options below concern those that ask to be stored.

    Results are kept in the folder `store`, if one is given, and taken from it unless `fresh`. A
    store that cannot be used is given up with a warning, unless `must_store`. At most `jobs` run
    at once, and None is one to a core; with `scheduler`, a Dask cluster runs them instead.
    `announce` gets each warning, and the size of a long sweep before it starts.
    """

    def __init__(
        self,
        device: str = "auto",
        track: Tracker = lambda work, title: work,
        *,
        store: Path | None = None,
        fresh: bool = False,
        must_store: bool = False,
        jobs: int | None = 1,
        scheduler: str | None = None,
        announce: Callable[[str], None] = lambda message: None,
    ) -> None:
        # A cluster may have GPUs that this machine lacks.
        self.device = choose_device("auto" if scheduler and device == "cuda" else device)
        self.track, self._announce = track, announce
        self._store = Store(store) if store else None
        self._fresh, self._must_store = fresh, must_store
        self._jobs, self._scheduler = jobs, scheduler
        self._results: dict[Experiment, Result] = {}
        self._code: dict[frozenset[type], Code | None] = {}
        self._busy, self._under_way = 0.0, UnderWay()
        self.reused: set[Experiment] = set()  # from the store
        self.damaged: list[Path] = []  # and so computed again
        with self._cluster() as remote:
            self.machine = _ask(remote, partial(work.machine, device))

    def run(self, experiment: Experiment) -> Result:
        return self.run_all([experiment], "")[0]

    def run_all(self, experiments: Sequence[Experiment], title: str) -> list[Result]:
        wanted = dict.fromkeys(experiments)
        while missing := [one for one in wanted if one not in self._results]:
            if new := [one for one in missing if one not in self._under_way]:
                with self._under_way.begun(new):
                    self._obtain(new, title, len(wanted))
            else:
                self._under_way.wait_for(missing[0])
        return [self._results[one] for one in experiments]

    def _obtain(self, experiments: Sequence[Experiment], title: str, total: int) -> None:
        groups: dict[Any, list[Experiment]] = {}
        for one in experiments:
            if not (is_stored(one) and self._load(one)):
                key = one.shared_work if is_stored(one) and isinstance(one, Sharing) else one
                groups.setdefault(key, []).append(one)
        if groups:
            self._compute(list(groups.values()), title, total)

    def description(self, experiment: Experiment) -> Description:
        """All that decides its result. `revision` is a fingerprint of its code."""
        values, kinds = described(experiment)
        code = self._code_of(experiment)
        names = [f"{kind.__module__}.{kind.__qualname__}" for kind in kinds]
        marks = names, code and code.fingerprint, self.machine
        revision = sha256(repr(marks).encode()).hexdigest()[:16]
        own = {"device": self.machine.device, "revision": revision}
        return {f"{name}_" if name in own else name: x for name, x in values.items()} | own

    def _code_of(self, experiment: Experiment) -> Code | None:
        kinds = frozenset(described(experiment)[1])
        if kinds not in self._code:
            names = sorted({kind.__module__ for kind in kinds})
            # A class that a function made may hold values of which its file says nothing.
            is_made = any("<locals>" in kind.__qualname__ for kind in kinds)
            self._code[kinds] = None if is_made else code_of(names)
            if self._store and not self._code[kinds]:
                name = type(experiment).__name__
                self._announce(f"No file surely has the code of {name}, so it is not stored.")
            if self._scheduler:
                self._require_the_same_code([x for x in names if x.startswith("icl_verify.")])
        return self._code[kinds]

    def _require_the_same_code(self, modules: Sequence[str]) -> None:
        with self._cluster() as remote:
            question = partial(work.fingerprint_of, modules)
            if _ask(remote, question) != question():
                raise InputError("The cluster's workers have another icl-verify. Install this one.")

    def _load(self, experiment: Experiment) -> bool:
        if not (self._code_of(experiment) and self._store) or self._fresh:
            return False
        description = self.description(experiment)
        path = self._store.path(description)
        try:
            with self._using_the_store():
                if entry := self._store.get(description):
                    self._results[experiment] = dict(entry.result)
                    self.reused.add(experiment)
        except DamagedError:
            self._announce(f"The stored run {str(path)!r} is damaged, and is computed again.")
            self.damaged.append(path)
        return experiment in self._results

    def _keep(self, experiment: Experiment, result: Result, seconds: float) -> None:
        self._results[experiment] = result
        if self._store and is_stored(experiment) and self._code_of(experiment):
            made = {"seconds": seconds, "version": __version__, "torch": self.machine.torch}
            made["experiment"] = type(experiment).__name__
            with self._using_the_store():
                self._store.put(Entry(self.description(experiment), result, made))

    @contextmanager
    def _using_the_store(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if self._must_store:
                raise
            self._announce(f"{str(error).splitlines()[0]} Going on without it.")
            self._store = None

    def _cluster(self) -> AbstractContextManager[Cluster | None]:
        return (
            nullcontext() if self._scheduler is None else cluster(self._scheduler, self._announce)
        )

    def _compute(self, groups: list[list[Experiment]], title: str, total: int) -> None:
        for first, *_ in () if self._scheduler else groups:
            require_memory(type(first).__name__, getattr(first, "least_bytes", 0))
        if self._store and is_stored(groups[0][0]):
            with self._using_the_store():
                self._store.require_writable()
        jobs = [self._job(group) for group in groups]
        with self._cluster() as remote:
            workers = remote or Local(self._room(groups[0][0]), self._wants_help)
            if isinstance(groups[0][0], Sharing):
                self._forecast(jobs, workers, total)
            with closing(self._finished(jobs, workers)) as finished:
                for _ in self.track(jobs, title) if title else jobs:
                    job, (results, seconds) = next(finished)
                    for experiment, result in zip(job.experiments, results, strict=True):
                        self._keep(experiment, result, seconds)

    def _job(self, group: list[Any]) -> Job:
        parts = [getattr(group[0], x.name) for x in fields(group[0])] if is_stored(group[0]) else []
        inner = [part for part in parts if isinstance(part, Experiment) and is_stored(part)]
        return Job(group, [(part, self.run(part)) for part in inner], self._kept(group[0]))

    def _kept(self, experiment: Experiment) -> Kept | None:
        """A cluster's workers may share no disk with the store."""
        if self._scheduler or not (is_stored(experiment) and isinstance(experiment, Sharing)):
            return None
        if not (self._store and self._code_of(experiment)):
            return None
        return Kept(self._store.weights, self.description(experiment.shared_work), self._fresh)

    def _room(self, experiment: Experiment) -> int:
        threads: int = getattr(experiment, "threads", 1) if is_stored(experiment) else 1
        room = max(1, usable_cores() // threads)
        return min(self._jobs or (1 if self.device.type == "cuda" else room), room)

    def _finished(self, jobs: list[Job], workers: Local | Cluster) -> Generator[tuple[Job, _Done]]:
        travelling = [job for job in jobs if is_stored(job.experiments[0])]
        for job in jobs:
            if not is_stored(job.experiments[0]):
                yield job, ([self._unstored(job.experiments[0])], 0)
        here = [partial(self._performed, job) for job in travelling]
        if isinstance(workers, Local) and workers.count == 1:
            yield from ((job, call()) for job, call in zip(travelling, here, strict=True))
            return
        parcels = [self._packed(job, partial(_perform, job, self.machine)) for job in travelling]
        # During a long run of its own, this process could not store what the others finish.
        is_long = bool(jobs[1:]) and isinstance(jobs[0].experiments[0], Sharing)
        if isinstance(workers, Local) and not (is_long and self._wants_help()):
            results = workers.results(work.carry_out, parcels, here)
        else:
            results = workers.results(work.carry_out, parcels)
        with closing(results):
            yield from ((travelling[place], done) for place, done in results)

    def _wants_help(self) -> bool:
        return self._jobs is not None or self._busy > _PATIENCE

    def _performed(self, job: Job) -> _Done:
        with undisturbed():
            results, seconds = job.perform(self)
        self._busy += seconds * len(results)
        return results, seconds

    def _unstored(self, experiment: Experiment) -> Result:
        """A user's own runs in the state that the user has set."""
        is_ours = type(experiment).__module__.startswith("icl_verify.")
        conditions = standard_conditions(1, self.device) if is_ours else nullcontext()
        with undisturbed(), conditions, memory_errors(type(experiment).__name__):
            return experiment.run(self)

    def _packed(self, job: Job, call: Callable[[], Any]) -> bytes:
        code = self._code_of(job.experiments[0])
        return work.packed(call, code.users_modules if code else ())

    def _forecast(self, jobs: list[Job], workers: Local | Cluster, total: int) -> None:
        question = partial(_forecast, jobs, self.machine)
        words, seconds = _ask(workers if isinstance(workers, Cluster) else None, question)
        self._busy += seconds
        at_once, wanted = min(workers.count, len(jobs)), sum(len(x.experiments) for x in jobs)
        if (seconds := seconds / at_once) >= _LONG_SECONDS:
            self._announce(
                f"{words}, {at_once} at a time: about "
                f"{timedelta(seconds=round(float(f'{seconds:.2g}')))} (h:mm:ss). "
                f"{total - wanted} of {total} results are at hand."
            )


def _ask(remote: Cluster | None, question: Callable[[], Any]) -> Any:
    """Of a worker, if there is a cluster."""
    if remote is None:
        return question()
    ((_, answer),) = remote.results(work.carry_out, [work.packed(question, ())])
    return answer


def _perform(job: Job, machine: work.Machine) -> _Done:
    runner = Runner(machine.device)
    runner._results.update(job.known)
    return job.perform(runner)


def _forecast(jobs: list[Job], machine: work.Machine) -> tuple[str, float]:
    return jobs[len(jobs) // 2].forecast(jobs, Runner(machine.device))
