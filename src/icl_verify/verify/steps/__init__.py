"""Keeps what a solver or a search found, under a key made of all that went into it.

The judge weighs these findings again at every run, as it does stored measurements.
"""

from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar

from icl_verify.errors import InputError
from icl_verify.processes.turns import UnderWay
from icl_verify.simulate.execution.store import DamagedError, Entry, Store
from icl_verify.verify.steps.encoding import decoded, encoded
from icl_verify.verify.steps.keys import key_of, revision
from icl_verify.version import __version__

_Found = TypeVar("_Found")

_accidents: ContextVar[list[None] | None] = ContextVar("accidents", default=None)


def note_an_accident() -> None:
    """The clock, a crash or a fault had a part in this step, so another try may find more."""
    if (accidents := _accidents.get()) is not None:
        accidents.append(None)


def with_its_repeatability(work: Callable[[], _Found]) -> tuple[_Found, bool]:
    token = _accidents.set(accidents := list[None]())
    try:
        return work(), not accidents
    finally:
        _accidents.reset(token)


class Steps:
    """Takes equal steps once. With a `store` folder, that holds from one run to the next."""

    def __init__(self, store: Path | None, fresh: bool, announce: Callable[[str], None]) -> None:
        self._store = Store(store).steps if store else None
        self._fresh, self._announce = fresh, announce
        self._found: dict[str, Any] = {}
        self._under_way = UnderWay()

    def taken(self, name: str, inputs: Any, work: Callable[[], tuple[_Found, bool]]) -> _Found:
        """`work` gives what it found, and whether the same inputs would always give that."""
        if (key := key_of((name, inputs))) is None:
            return work()[0]
        self._under_way.wait_for(key)
        if key not in self._found and not self._load(name, key):
            with self._under_way.begun([key]):
                found, is_repeatable = work()
            if not is_repeatable:
                return found
            self._found[key] = found
            self._keep(name, key)
        kept: _Found = self._found[key]
        return kept

    def _load(self, name: str, key: str) -> bool:
        if not self._store or self._fresh or not revision():
            return False
        try:
            if entry := self._store.get(_description(name, key)):
                self._found[key] = decoded(entry.result["found"])
        except (DamagedError, LookupError, TypeError, ValueError):
            path = self._store.path(_description(name, key))
            self._announce(f"The stored step {str(path)!r} is damaged, and is taken again.")
        except InputError as error:
            self._give_up(error)
        return key in self._found

    def _keep(self, name: str, key: str) -> None:
        if self._store and revision():
            result = {"found": encoded(self._found[key])}
            try:
                self._store.put(Entry(_description(name, key), result, {"version": __version__}))
            except InputError as error:
                self._give_up(error)

    def _give_up(self, error: InputError) -> None:
        self._announce(f"{str(error).splitlines()[0]} Going on without it.")
        self._store = None


def _description(name: str, key: str) -> dict[str, Any]:
    return {"step": name, "inputs": key, "revision": revision()}
