"""Opens reports that --json saved, in this release or an earlier one."""

import json
import math
from collections.abc import Callable
from itertools import starmap
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

from cattrs import Converter
from cattrs.gen import make_dict_structure_fn, override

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
    "steps": finding.Derivation,
    "draws": finding.Tail,
    "step": finding.ProofStep,
}

_Item = TypeVar("_Item")


def read_saved(path: Path) -> list[Report]:
    return read_each(path, lambda data: _structure(data, Report))


def read_each(path: Path, read: Callable[[Any], _Item]) -> list[_Item]:
    """Applies `read` to each report that a judging command or `fit` saved."""
    text = read_text(path)
    try:
        data = json.loads(text)
        items = data if isinstance(data, list) else [data.get("report", data)]
        if items and not any(item["format"] > FORMAT for item in items):
            return [read(item) for item in items]
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError):
        items = []
    if items:
        raise InputError(f"{str(path)!r} was saved in a newer format. Upgrade icl-verify.")
    raise InputError(f"{str(path)!r} holds no saved reports, or is damaged.\n{_REMEDY}")


def _exact(data: Any, kind: type) -> Any:
    if type(data) is not kind:
        raise TypeError(kind)
    return data


def _number(data: Any, _: Any) -> Any:
    return math.nan if data is None else _exact(data, int if isinstance(data, int) else float)


def _anything(data: Any, _: Any) -> Any:
    return printable(data) if isinstance(data, str) else data


def _is_tuple(kind: Any) -> bool:
    return get_origin(kind) is tuple


def _tuple(data: Any, kind: Any) -> tuple[Any, ...]:
    parts = get_args(kind)
    kinds = parts[:1] * len(data) if parts[-1] is ... else parts
    return tuple(starmap(_structure, zip(_exact(data, list), kinds, strict=True)))


def _evidence(data: Any, _: Any) -> Any:
    return next((_structure(data, kind) for key, kind in _EVIDENCE.items() if key in data), None)


def _table(data: Any, _: Any) -> Any:
    if {len(row) for row in data["rows"]} - {len(data["columns"])}:
        raise ValueError("A row does not fit its table.")
    return _converter.structure_attrs_fromdict(data, finding.Table)


# A key that an earlier release did not write takes its default.
_converter = Converter(detailed_validation=False)
_structure, _hook = _converter.structure, _converter.register_structure_hook
_hook_where = _converter.register_structure_hook_func
# Left to itself, cattrs makes a string of any value, and a tuple of any string.
_hook(str, lambda data, kind: kind(printable(data)))
_hook(int, _exact)
_hook(float, _number)
_hook(str | float, lambda data, _: _structure(data, str if isinstance(data, str) else float))
_hook_where(_is_tuple, _tuple)
_hook_where(lambda kind: kind is Any, _anything)
# cattrs does not look up a name in quotes within tuple[...].
_hook_where(lambda kind: kind == "Support", lambda data, _: _structure(data, finding.Support))
_hook(finding.Table, _table)
_finding = make_dict_structure_fn(Finding, _converter, evidence=override(struct_hook=_evidence))
_hook(Finding, lambda data, kind: _finding(data | {"evidence": data}, kind))
