"""A queue of chores, and the helpers that take them.

The process that waits for a chore may do it itself. It takes short ones first, so that it is soon
free to ask for more, while the helpers take long ones first.
"""

import os
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from icl_verify.processes.helper import DiedError, Helper


def usable_cores() -> int:
    has_affinity = hasattr(os, "sched_getaffinity")
    return len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1


class Chore(Future[Any]):
    """A helper calls `function`, named as "module:name". This process would call `here`.

    seconds  after which a helper is ended
    retries  how often it goes to another helper, if one dies
    """

    def __init__(
        self,
        crew: "Crew",
        function: str,
        *arguments: Any,
        here: Callable[[], Any] | None = None,
        seconds: float | None = None,
        retries: int = 0,
        is_long: bool = False,
    ) -> None:
        super().__init__()
        self.function, self.arguments, self.here = function, arguments, here
        self.seconds, self.retries, self.is_long = seconds, retries, is_long
        self.helper: Helper | None = None
        self._crew = crew
        crew.add(self)

    def do_here(self) -> bool:
        """False if it is not for this process, or if a helper has begun it."""
        if not (self.here and self._crew.withdraw(self)):
            return False
        self.settle(self.here)
        return True

    def settle(self, call: Callable[[], Any]) -> None:
        try:
            self.set_result(call())
        except Exception as error:
            self.set_exception(error)

    def abandon(self) -> None:
        """Whoever made a chore calls this in the end, or an error would leave it running."""
        self.retries = 0
        if not self._crew.withdraw(self):
            self._crew.interrupt(self)


class Crew:
    """A helper stays for a while when its work is done, since each takes seconds to start."""

    def __init__(self) -> None:
        self._forget()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forget)

    def _forget(self) -> None:
        """After a fork the helpers are the parent's."""
        self._resting: list[Helper] = []
        self._working: list[Helper] = []
        self._queue: deque[Chore] = deque()
        self._lock = threading.Lock()

    @property
    def backlog(self) -> int:
        return len(self._queue)

    @property
    def busy(self) -> int:
        return len(self._working)

    def add(self, chore: Chore) -> None:
        with self._lock:
            self._queue.append(chore)

    def withdraw(self, chore: Chore) -> bool:
        with self._lock, suppress(ValueError):
            self._queue.remove(chore)
            return True
        return False

    def interrupt(self, chore: Chore) -> None:
        with self._lock:  # so that its helper cannot have gone on to another
            if chore.helper and not chore.done():
                chore.helper.stop()

    def staff(self, count: int) -> None:
        """Sets up to that many helpers to work, until the queue is empty."""
        with self._lock:
            for _ in range(min(count - len(self._working), len(self._queue))):
                self._working.append(helper := self._resting.pop() if self._resting else Helper())
                threading.Thread(target=self._serve, args=(helper,), daemon=True).start()

    def _serve(self, helper: Helper) -> None:
        while chore := self._next_for(helper):
            # While the helper starts, the chore is still free for the process that waits for it.
            try:
                helper.load(chore.function)
            except Exception as error:
                if self.withdraw(chore):
                    chore.set_exception(error)
                continue
            chore.helper = helper
            if self.withdraw(chore):
                chore.settle(lambda: _carried_out(chore, helper))

    def _next_for(self, helper: Helper) -> Chore | None:
        with self._lock:
            if self._queue:
                return max(self._queue, key=lambda chore: chore.is_long)
            self._working.remove(helper)
            self._resting.append(helper)
            return None


def _carried_out(chore: Chore, helper: Helper) -> Any:
    while True:
        try:
            return helper.call(chore.seconds, chore.function, *chore.arguments)
        except DiedError:
            if not chore.retries:
                raise
            chore.retries -= 1


WORKERS = Crew()  # for experiments and searches
SOLVERS = Crew()  # z3 is safe neither across threads nor across a fork, so it has its own
