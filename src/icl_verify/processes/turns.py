"""Runs several plain functions in one thread. While one waits for a result, another has its turn.

Only a wait gives up a turn, so nothing needs a lock, and each function's results are those that
it would have alone.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar

from greenlet import getcurrent, greenlet

from icl_verify.processes.crew import Chore

_Result = TypeVar("_Result")

_takes_turns = ContextVar("takes turns", default=False)


def side_by_side(calls: Sequence[Callable[[], _Result]]) -> list[_Result]:
    """The earliest call that can go on does so. An error in one ends them all."""
    tasks = [_task(call) for call in calls]
    awaited: dict[greenlet, Collection[Future[Any]]] = dict.fromkeys(tasks, ())
    results = {}
    try:
        while awaited:
            ready = (x for x, own in awaited.items() if not own or any(y.done() for y in own))
            if (task := next(ready, None)) is None:
                wait_for_any([future for own in awaited.values() for future in own])
                continue
            awaited[task] = task.switch()
            if task.dead:
                results[task] = awaited.pop(task)
    finally:
        for task in filter(None, awaited):  # those that have begun, and not ended
            task.throw()
    return [results[task] for task in tasks]  # type: ignore[misc]


def _task(call: Callable[[], Any]) -> greenlet:
    task = greenlet(call)
    task.gr_context = copy_context()
    task.gr_context.run(_takes_turns.set, True)
    return task


@contextmanager
def undisturbed() -> Iterator[None]:
    """No other function has a turn, as it must not while some global state is changed."""
    token = _takes_turns.set(False)
    try:
        yield
    finally:
        _takes_turns.reset(token)


def wait_for_any(futures: Collection[Future[Any]]) -> None:
    """It may return sooner, after this process has done one of them itself."""
    if any(future.done() for future in futures):
        return
    if _takes_turns.get() and (parent := getcurrent().parent) is not None:
        parent.switch(futures)
        return
    chores = sorted((x for x in futures if isinstance(x, Chore)), key=lambda chore: chore.is_long)
    if not any(chore.do_here() for chore in chores):
        wait(futures, return_when=FIRST_COMPLETED)


def result_of(chore: Chore) -> Any:
    try:
        while not chore.done():
            wait_for_any([chore])
        return chore.result()
    finally:
        chore.abandon()


class UnderWay:
    """What some function has begun, so that another waits for it and does not begin it again."""

    def __init__(self) -> None:
        self._ends: dict[object, Future[None]] = {}

    def __contains__(self, key: object) -> bool:
        """To one that cannot give up its turn, nothing is: it would wait for ever."""
        return key in self._ends and _takes_turns.get()

    def wait_for(self, key: object) -> None:
        while key in self:
            wait_for_any([self._ends[key]])

    @contextmanager
    def begun(self, keys: Iterable[object]) -> Iterator[None]:
        own, end = [key for key in keys if key not in self._ends], Future[None]()
        self._ends.update(dict.fromkeys(own, end))
        try:
            yield
        finally:
            for key in own:
                del self._ends[key]
            end.set_result(None)
