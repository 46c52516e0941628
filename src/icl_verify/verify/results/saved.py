"""Opens reports that --json saved, in this release or an earlier one."""

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints

from icl_verify.errors import InputError
from icl_verify.files import printable, read_text
from icl_verify.verify.results import finding
from icl_verify.verify.results.finding import FORMAT, Finding, Report

_REMEDY = "Save one with: icl-verify all --json > saved.json"
# A finding's evidence is saved among its own keys. One key tells each kind.
_EVIDENCE = {
    "variable": finding.Exponent,
    "estimate": finding.Effect,
    "witness": finding.Witness,
    "family": finding.Family,
    "draws": finding.Tail,
    "step": finding.ProofStep,
}

_Item = TypeVar("_Item")
_hints = cache(get_type_hints)


def read_saved(path: Path) -> list[Report]:
    return read_each(path, lambda data: _record(Report, data))


def read_each(path: Path, read: Callable[[Any], _Item]) -> list[_Item]:
    """Applies `read` to each report that a judging command or `fit` saved."""
    text = read_text(path)
    try:
        data = json.loads(text)
        items = data if isinstance(data, list) else [data.get("report", data)]
        if items and not any(each["format"] > FORMAT for each in items):
            return [read(each) for each in items]
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError):
        items = []
    if items:
        raise InputError(f"{str(path)!r} was saved in a newer format. Upgrade icl-verify.")
    raise InputError(f"{str(path)!r} holds no saved reports, or is damaged.\n{_REMEDY}")


def _built(kind: Any, data: Any) -> Any:
    """Raises TypeError or ValueError unless `data` has the shape of `kind`."""
    origin, parts = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        if data is None and type(None) in parts:
            return None
        return _built(str if isinstance(data, str) and str in parts else _first(parts), data)
    if isinstance(kind, type) and is_dataclass(kind):
        return _record(kind, data)
    if origin is tuple and isinstance(data, list):
        kinds = [parts[0]] * len(data) if parts[-1] is ... else parts
        return tuple(_built(*each) for each in zip(kinds, data, strict=True))
    if origin is Mapping:
        return {printable(key): _built(parts[1], value) for key, value in data.items()}
    if isinstance(kind, type) and issubclass(kind, Enum):
        return kind(data)
    if kind is float and (data is None or type(data) in (int, float)):
        return math.nan if data is None else data
    if kind is Any or type(data) is kind:
        return printable(data) if isinstance(data, str) else data
    raise TypeError(kind)


def _first(parts: tuple[Any, ...]) -> Any:
    return float if float in parts else parts[0]


def _record(kind: Any, data: Any) -> Any:
    """A key that an earlier release did not write takes its default."""
    hints = _hints(kind)
    names = [each.name for each in fields(kind) if each.name in data and each.name != "evidence"]
    values = {name: _built(hints[name], data[name]) for name in names}
    if kind is Finding:
        kinds = (evidence for key, evidence in _EVIDENCE.items() if key in data)
        values["evidence"] = next((_record(each, data) for each in kinds), None)
    if kind is finding.Table and {len(row) for row in values["rows"]} - {len(values["columns"])}:
        raise ValueError("A row does not fit its table.")
    return kind(**values)
