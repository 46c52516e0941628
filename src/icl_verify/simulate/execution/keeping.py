"""Keeps the work that experiments share, such as a trained model, for those that come later."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import psutil

from icl_verify.errors import InputError
from icl_verify.simulate.execution.experiment import Result
from icl_verify.simulate.execution.store import DamagedError, Description, Entry, Store

_WORTH_KEEPING_SECONDS = 5
_BYTES_LEFT_FREE = 2e9  # results come first


@dataclass(frozen=True)
class Kept:
    """The place of one piece of work. It only saves time, so its loss is never an error."""

    store: Store
    work: Description
    fresh: bool

    @property
    def is_at_hand(self) -> bool:
        return not self.fresh and self.store.path(self.work).is_file()

    def obtain(self, compute: Callable[[], Result]) -> Result:
        with suppress(DamagedError, InputError):
            if not self.fresh and (entry := self.store.get(self.work)):
                return dict(entry.result)
        began = time.perf_counter()
        result = compute()
        if (seconds := time.perf_counter() - began) >= _WORTH_KEEPING_SECONDS:
            with suppress(InputError, OSError):
                if psutil.disk_usage(str(self.store.folder)).free > _BYTES_LEFT_FREE:
                    self.store.put(Entry(self.work, result, {"seconds": seconds}))
        return result
