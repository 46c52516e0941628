"""Digests of all that decides a step: its inputs, our code, and the libraries' versions."""

import sys
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from fractions import Fraction
from functools import cache
from hashlib import sha256
from importlib import metadata
from pathlib import Path
from typing import Any

import psutil
from sympy import Atom, Basic, Dummy, Symbol, srepr
from sympy.core.function import AppliedUndef

_LIBRARIES = ("mpmath", "numpy", "python-flint", "scipy", "sympy", "torch", "z3-solver")
_PACKAGE = Path(__file__).parents[2]


@cache
def revision() -> str | None:
    """None if a file has been edited since this process began, and so may not be what it runs."""
    files = sorted(x for x in _PACKAGE.rglob("*") if x.suffix in (".py", ".lark"))
    if max(file.stat().st_mtime for file in files) > psutil.Process().create_time() + 1:
        return None
    digest = sha256(repr([sys.version, *map(metadata.version, _LIBRARIES)]).encode())
    for file in files:
        digest.update(file.relative_to(_PACKAGE).as_posix().encode() + file.read_bytes())
    return digest.hexdigest()[:16]


class _UnknownError(Exception):
    """Its meaning may lie in code or state that no key sees."""


def key_of(inputs: Any) -> str | None:
    """None if they hold more than plain data, and the formulas and dataclasses that we know."""
    try:
        return sha256(_Describer().text(inputs).encode()).hexdigest()[:32]
    except (_UnknownError, RecursionError):
        return None


class _Describer:
    """An index or a dummy is known by its identity, so each is numbered as it first appears."""

    def __init__(self) -> None:
        self._numbers: dict[Any, int] = {}

    def text(self, value: Any) -> str:
        kind = type(value)
        if value is None or isinstance(value, str | int | float | Fraction):
            return repr(value)
        if isinstance(value, Mapping):
            return f"{{{self._listed(value.items())}}}"
        if isinstance(value, set | frozenset):
            return f"<{self._listed(sorted(value, key=str))}>"
        if isinstance(value, list | tuple):
            return f"[{self._listed(value)}]"
        if isinstance(value, Basic):
            return self._formula(value)
        if not (is_dataclass(value) and kind.__module__.startswith("icl_verify.")):
            raise _UnknownError
        if not kind.__dataclass_params__.eq:
            if value in self._numbers:
                return f"#{self._numbers[value]}"
            self._numbers[value] = len(self._numbers)
        return f"{kind.__name__}({self._listed(getattr(value, x.name) for x in fields(value))})"

    def _listed(self, values: Any) -> str:
        return ",".join(map(self.text, values))

    def _formula(self, formula: Basic) -> str:
        kind = type(formula)
        if isinstance(formula, AppliedUndef) and not hasattr(kind, "_imp_"):
            return f"{kind.__name__!r}{sorted(kind._kwargs.items())}({self._listed(formula.args)})"
        if str(kind.__module__).partition(".")[0] not in ("sympy", "icl_verify"):
            raise _UnknownError
        if isinstance(formula, Symbol):
            is_dummy = isinstance(formula, Dummy)
            number = self._numbers.setdefault(formula, len(self._numbers)) if is_dummy else ""
            facts = sorted(formula._assumptions_orig.items())
            return f"{kind.__name__}{number}({formula.name!r},{facts})"
        if isinstance(formula, Atom) or not formula.args:
            return str(srepr(formula))
        return f"{kind.__module__}.{kind.__name__}({self._listed(formula.args)})"
