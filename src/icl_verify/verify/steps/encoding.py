"""Findings as JSON that gives them back exactly. Reading it can build nothing but findings."""

import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from enum import Enum
from typing import Any

from icl_verify.verify.results import finding
from icl_verify.verify.results.rules import Trial

_KINDS = {
    kind.__name__: kind
    for kind in (Trial, *vars(finding).values())
    if isinstance(kind, type) and kind.__module__ in (Trial.__module__, finding.__name__)
}


def encoded(value: Any) -> Any:
    """All but a plain value or a list is an object with one key, which names its kind."""
    if isinstance(value, Enum):
        return {type(value).__name__: value.value}
    if is_dataclass(value):
        parts = {field.name: encoded(getattr(value, field.name)) for field in fields(value)}
        return {type(value).__name__: parts}
    if isinstance(value, Mapping):
        return {"dict": [[name, encoded(part)] for name, part in value.items()]}
    if isinstance(value, list | tuple):
        parts_in_order = list(map(encoded, value))
        return parts_in_order if isinstance(value, list) else {"tuple": parts_in_order}
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": repr(float(value))}
    return value.item() if hasattr(value, "dtype") else value


def decoded(data: Any) -> Any:
    if isinstance(data, list):
        return list(map(decoded, data))
    if not isinstance(data, dict):
        return data
    ((kind, content),) = data.items()
    if kind in ("dict", "tuple", "float"):
        return {"dict": dict, "tuple": tuple, "float": float}[kind](decoded(content))
    if isinstance(content, dict):
        return _KINDS[kind](**{name: decoded(part) for name, part in content.items()})
    return _KINDS[kind](content)
