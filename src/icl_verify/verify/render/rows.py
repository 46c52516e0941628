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

from icl_verify.files import printable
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


def render_stored(entries: Sequence[tuple[Mapping[str, Any], Mapping[str, Any]]]) -> Table:
    """One line for each kind of experiment. An entry is its settings, and how it was made."""
    groups: dict[tuple[str, str], list[tuple[Mapping[str, Any], float]]] = {}
    for run, made in entries:
        kind = made.get("experiment", "Run"), run.get("device", "")
        groups.setdefault(kind, []).append((run, made.get("seconds", 0)))
    grid = table("experiment", "device", "results>", "minutes>", "settings")
    for kind, group in sorted(groups.items()):
        runs, seconds = zip(*group, strict=True)
        names = [name for name in runs[0] if name not in ("device", "revision") and "." not in name]
        spans = ", ".join(f"{name}={_span([run.get(name) for run in runs])}" for name in names)
        cells = (*kind, len(runs), f"{sum(seconds) / 60:.1f}", spans)
        grid.add_row(*(Text(printable(str(cell))) for cell in cells))
    return grid


def _span(values: Sequence[Any]) -> str:
    words = list(dict.fromkeys(map(_plain, values)))
    if len(words) > 2 and all(isinstance(value, int | float) for value in values):
        return f"{_plain(min(values))}..{_plain(max(values))}"
    return "|".join(words)


def _plain(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def _mean(values: Sequence[float]) -> str:
    if broken := [value for value in values if not math.isfinite(value)]:
        return f"{broken[0]} in {len(broken)} of {len(values)}"
    if len(values) == 1:
        return f"{values[0]:.4g}"
    return f"{np.mean(values):.3g} ± {np.std(values, ddof=1) / math.sqrt(len(values)):.2g}"
