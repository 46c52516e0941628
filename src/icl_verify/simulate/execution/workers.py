"""Other places to carry out experiments: local processes, or a Dask cluster."""

import logging
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, TypeVar

from icl_verify.errors import InputError
from icl_verify.processes.crew import WORKERS, Chore
from icl_verify.processes.helper import DiedError
from icl_verify.processes.turns import wait_for_any

_Result = TypeVar("_Result")
_Finished = Generator[tuple[int, _Result]]

_RETRIES = 2
_CONNECT_SECONDS = 15
_WATCH_SECONDS = 2


def _finished(futures: Sequence[Future[_Result]], pause: Callable[..., None]) -> _Finished[_Result]:
    """Each one's place and result, as it finishes."""
    places = {future: place for place, future in enumerate(futures)}
    while places:
        pause(places)
        done = (future for future in places if future.done())
        # Results come before an error, so that they are stored.
        for future in sorted(done, key=lambda x: x.cancelled() or x.exception() is not None):
            yield places.pop(future), future.result()


@dataclass(frozen=True)
class Local:
    """`count` processes work at once. Helpers start only once `wants_help` says so."""

    count: int
    wants_help: Callable[[], bool] = lambda: True

    def results(
        self,
        function: Callable[[Any], _Result],
        jobs: Sequence[Any],
        here: Sequence[Callable[[], _Result]] = (),
    ) -> _Finished[_Result]:
        """With `here`, which does each job in this process, that is one of the workers."""
        name = f"{function.__module__}:{function.__name__}"
        chores = [
            Chore(WORKERS, name, job, here=call, retries=_RETRIES)
            for job, call in zip_longest(jobs, here)
        ]

        def pause(left: Collection[Chore]) -> None:
            if not here or self.wants_help():
                WORKERS.staff(min(self.count, WORKERS.backlog + WORKERS.busy) - bool(here))
            wait_for_any(left)

        try:
            yield from _finished(chores, pause)
        except DiedError:
            raise InputError(
                "Worker processes keep dying, most likely for want of memory.\n"
                "Finished runs are stored. Lower --jobs, and run again."
            ) from None
        finally:
            for chore in reversed(chores):
                chore.abandon()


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
            yield from _finished([executor.submit(function, job) for job in jobs], self._watch)

    def _threads(self) -> int:
        with self._losses():
            return int(sum(self.client.nthreads().values()))

    def _watch(self, futures: Collection[Future[Any]]) -> None:
        """It goes on waiting, since workers may be in a queue, or start only on demand."""
        if wait(futures, _WATCH_SECONDS, FIRST_COMPLETED).done:
            return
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
