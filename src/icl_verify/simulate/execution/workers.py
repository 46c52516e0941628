"""Other places to carry out experiments: local processes, or a Dask cluster."""

import logging
import multiprocessing
import os
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Executor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from icl_verify.errors import InputError
from icl_verify.processes import follow

_Result = TypeVar("_Result")
_Finished = Generator[tuple[int, _Result]]

_MOST_RESTARTS = 2  # in a row, with nothing finished between them
_CONNECT_SECONDS = 15
_IDLE_SECONDS = 60
_WATCH_SECONDS = 2


def usable_cores() -> int:
    has_affinity = hasattr(os, "sched_getaffinity")
    return len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1


def can_have_workers() -> bool:
    return not multiprocessing.current_process().daemon


def _finished(
    executor: Executor,
    function: Callable[[Any], _Result],
    jobs: dict[int, Any],
    while_waiting: Callable[[], None] = lambda: None,
) -> _Finished[_Result]:
    places = {executor.submit(function, job): place for place, job in jobs.items()}
    while places:
        if not (done := wait(places, _WATCH_SECONDS, FIRST_COMPLETED).done):
            while_waiting()
        # Results come before an error, so that they are stored.
        for future in sorted(done, key=lambda x: x.cancelled() or x.exception() is not None):
            yield places.pop(future), future.result()


@dataclass(frozen=True)
class Local:
    """The processes stay for a while, since each takes seconds to import PyTorch."""

    count: int

    def results(
        self, function: Callable[[Any], _Result], jobs: Sequence[Any]
    ) -> _Finished[_Result]:
        """Each job's place and result, as it finishes."""
        from loky import get_reusable_executor

        left, restarts = dict(enumerate(jobs)), 0
        while left:
            pool = get_reusable_executor(
                self.count,
                timeout=_IDLE_SECONDS,
                initializer=follow,
                initargs=(os.getpid(),),
                env={"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"},  # or it takes a large model for a leak
            )
            try:
                for place, result in _finished(pool, function, left):
                    del left[place]
                    restarts = 0
                    yield place, result
            except BrokenExecutor:
                if (restarts := restarts + 1) > _MOST_RESTARTS:
                    raise InputError(
                        "Worker processes keep dying, most likely for want of memory.\n"
                        "Finished runs are stored. Lower --jobs, and run again."
                    ) from None
            finally:
                # After an error or Ctrl-C, the pool itself would wait for every job.
                if left:
                    pool.shutdown(kill_workers=True)


@dataclass
class Cluster:
    """Dask schedules the jobs, and gives those of a dead worker to another."""

    client: Any
    announce: Callable[[str], None]
    _has_workers: bool = True

    @property
    def count(self) -> int:
        return max(1, self._threads())

    def results(
        self, function: Callable[[Any], _Result], jobs: Sequence[Any]
    ) -> _Finished[_Result]:
        with self._losses():
            executor = self.client.get_executor(pure=False)
            yield from _finished(executor, function, dict(enumerate(jobs)), self._watch)

    def _threads(self) -> int:
        with self._losses():
            return int(sum(self.client.nthreads().values()))

    def _watch(self) -> None:
        """It goes on waiting, since workers may be in a queue, or start only on demand."""
        had_workers, self._has_workers = self._has_workers, self._threads() > 0
        if had_workers and not self._has_workers:
            self.announce(
                "The Dask scheduler has no workers, so the runs wait. "
                "Start one with `dask worker ADDRESS`, or press Ctrl-C."
            )

    @contextmanager
    def _losses(self) -> Iterator[None]:
        from distributed import KilledWorker

        try:
            yield
        except InputError:
            raise
        except Exception as error:
            # A client that has lost its scheduler raises errors of many kinds.
            is_lost = isinstance(error, KilledWorker | CancelledError | OSError)
            if not is_lost and self.client.status == "running":
                raise
            raise InputError(
                f"The cluster lost a run ({type(error).__name__}). Finished runs are stored.\n"
                "See that the scheduler is up and that its workers have the memory, and run again."
            ) from error


@contextmanager
def cluster(address: str, announce: Callable[[str], None]) -> Iterator[Cluster]:
    try:
        from distributed import Client
        from distributed.utils import silence_logging_cmgr
    except ImportError:
        raise InputError('--scheduler needs Dask: pip install "icl-verify[cluster]"') from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address!r}.\n"
            "Start one with `dask scheduler`, and give its address, such as tcp://127.0.0.1:8786."
        ) from error
    # Dask logs a traceback for a lost scheduler, which the error says in two lines.
    with silence_logging_cmgr(logging.CRITICAL), client:
        yield Cluster(client, announce)
