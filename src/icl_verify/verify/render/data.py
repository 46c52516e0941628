"""Reports as JSON. The keys are a contract: add new ones, and never rename or remove any."""

import json
import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from icl_verify.verify.results.finding import FORMAT, Finding, Report


def to_data(item: Any) -> Any:
    """Dictionaries, lists and scalars, with None for NaN and infinity."""
    if is_dataclass(item):
        data = {field.name: to_data(getattr(item, field.name)) for field in fields(item)}
        if isinstance(item, Finding):
            evidence = data.pop("evidence")
            return data | (evidence or {})
        return {"format": FORMAT, **data} if isinstance(item, Report) else data
    if isinstance(item, Mapping):
        return {key: to_data(value) for key, value in item.items()}
    if isinstance(item, list | tuple):
        return [to_data(part) for part in item]
    return None if isinstance(item, float) and not math.isfinite(item) else item


def to_json(item: Any) -> str:
    return json.dumps(to_data(item), indent=2, allow_nan=False)
