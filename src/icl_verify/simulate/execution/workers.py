"""Where runs are carried out: in this process, in local ones, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from icl_verify.errors import InputError

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_MOST_RESTARTS = 2  # in a row, with nothing finished between them
_CONNECT_SECONDS = 15


class Workers(Protocol):
    @property
    def count(self) -> int: ...

    def each(
        self, function: Callable[[_Item], _Result], items: Sequence[_Item]
    ) -> Generator[_Result]:
        """The results, as they finish."""


def usable_cores() -> int:
    has_affinity = hasattr(os, "sched_getaffinity")
    return len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1


@dataclass(frozen=True)
class Local:
    count: int

    def each(
        self, function: Callable[[_Item], _Result], items: Sequence[_Item]
    ) -> Generator[_Result]:
        if min(self.count, len(items)) <= 1:
            yield from map(function, items)
            return
        left, restarts = dict(enumerate(items)), 0
        while left:
            try:
                with _pool(min(self.count, len(left))) as pool:
                    futures = {pool.submit(function, item): index for index, item in left.items()}
                    for future in as_completed(futures):
                        yield future.result()
                        del left[futures[future]]
                        restarts = 0
            except BrokenProcessPool:
                if (restarts := restarts + 1) > _MOST_RESTARTS:
                    raise InputError(
                        "Worker processes keep dying, most likely for want of memory.\n"
                        "Finished runs are stored. Lower --jobs, and run again."
                    ) from None


@contextmanager
def _pool(count: int) -> Iterator[ProcessPoolExecutor]:
    others = set(multiprocessing.active_children())
    # Not forked: neither OpenMP nor CUDA survives that.
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _follow_the_parent)
    try:
        yield pool
    finally:
        # After an error or Ctrl-C, the pool itself would wait for every run that has started.
        for worker in set(multiprocessing.active_children()) - others:
            worker.terminate()
        pool.shutdown(cancel_futures=True)


def _follow_the_parent() -> None:
    """Leaves Ctrl-C to the parent, and ends with it even if it is killed."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@dataclass(frozen=True)
class Cluster:
    """Dask schedules the runs, and gives those of a dead worker to another."""

    client: Any

    @property
    def count(self) -> int:
        return max(1, int(sum(self.client.nthreads().values())))

    def each(
        self, function: Callable[[_Item], _Result], items: Sequence[_Item]
    ) -> Generator[_Result]:
        import distributed

        try:
            futures = self.client.map(function, items, pure=False)
            for future in distributed.as_completed(futures, loop=self.client.loop):
                yield future.result()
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
