"""Rows of measurements, as CSV or as a table of means."""

import csv
import io
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from rich.console import Group
from rich.table import Table
from rich.text import Text

from icl_verify.verify.render.parts import table

_Rows = Sequence[Mapping[str, Any]]


def to_csv(rows: _Rows) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(
        text, list({name: None for row in rows for name in row}), lineterminator="\n"
    )
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def render_rows(rows: _Rows, settings: Sequence[str]) -> Group:
    """One line for each combination of the settings that vary. Seeds are averaged."""
    varied = [name for name in settings if len({row[name] for row in rows}) > 1]
    results = [name for name in rows[0] if name not in settings and name != "seed"]
    groups: dict[tuple[Any, ...], list[Mapping[str, Any]]] = {}
    for row in rows:
        groups.setdefault(tuple(row[name] for name in varied), []).append(row)
    grid = table(*(f"{name}>" for name in (*varied, *results)))
    for key, group in groups.items():
        means = (_mean([row[name] for row in group]) for name in results)
        grid.add_row(*(Text(_plain(value)) for value in key), *means)
    fixed = ", ".join(f"{name}={_plain(rows[0][name])}" for name in settings if name not in varied)
    averaged = "Mean ± standard error over the seeds. " if len(groups) < len(rows) else ""
    return Group(grid, Text(f"{averaged}Settings: {fixed}", style="dim"))


def render_stored(rows: _Rows) -> Table:
    """One line for each kind of stored run."""
    names = ("model", "width", "steps", "encoding", "eps", "device")
    groups: dict[tuple[Any, ...], list[Mapping[str, Any]]] = {}
    for row in rows:
        groups.setdefault(tuple(row.get(name, "") for name in names), []).append(row)
    grid = table(*names, "t", "results>", "minutes>")
    for key, group in groups.items():
        lengths = sorted({row["t"] for row in group})
        span = f"{lengths[0]} to {lengths[-1]}" if lengths[1:] else lengths[0]
        minutes = f"{sum(row['seconds'] for row in group) / 60:.1f}"
        grid.add_row(*(Text(_plain(each)) for each in (*key, span, len(group), minutes)))
    return grid


def _plain(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def _mean(values: Sequence[float]) -> str:
    if broken := [value for value in values if not math.isfinite(value)]:
        return f"{broken[0]} in {len(broken)} of {len(values)}"
    if len(values) == 1:
        return f"{values[0]:.4g}"
    return f"{np.mean(values):.3g} ± {np.std(values, ddof=1) / math.sqrt(len(values)):.2g}"
