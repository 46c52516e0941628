"""Other places to carry out experiments: local processes, or a Dask cluster."""

import multiprocessing
import os
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, as_completed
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


def usable_cores() -> int:
    has_affinity = hasattr(os, "sched_getaffinity")
    return len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1


def can_have_workers() -> bool:
    return not multiprocessing.current_process().daemon


def _finished(
    executor: Executor, function: Callable[[Any], _Result], jobs: dict[int, Any]
) -> _Finished[_Result]:
    futures = {executor.submit(function, job): place for place, job in jobs.items()}
    for future in as_completed(futures):
        yield futures[future], future.result()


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


@dataclass(frozen=True)
class Cluster:
    """Dask schedules the jobs, and gives those of a dead worker to another."""

    client: Any

    @property
    def count(self) -> int:
        return max(1, int(sum(self.client.nthreads().values())))

    def results(
        self, function: Callable[[Any], _Result], jobs: Sequence[Any]
    ) -> _Finished[_Result]:
        import distributed

        try:
            executor = self.client.get_executor(pure=False)
            yield from _finished(executor, function, dict(enumerate(jobs)))
        except (distributed.KilledWorker, distributed.CancelledError, OSError) as error:
            raise InputError(
                f"The cluster lost a run ({type(error).__name__}). Finished runs are stored.\n"
                "See that the scheduler is up and that its workers have the memory, and run again."
            ) from error


@contextmanager
def cluster(address: str) -> Iterator[Cluster]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask: pip install "icl-verify[cluster]"') from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address!r}.\n"
            "Start one with `dask scheduler`, and give its address, such as tcp://127.0.0.1:8786."
        ) from error
    with client:
        yield Cluster(client)
