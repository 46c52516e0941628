"""Our own gaps at He & Xing's size, which take hours. docs/reproduction.md has the commands.

They are shown beside a smaller model's, and decide nothing.
"""

import csv
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

import numpy as np

from icl_verify.verify.measured.estimates import Array

LENGTHS = (6, 7, 10, 15, 30)


@cache
def _rows() -> list[dict[str, str]]:
    text = files(__package__).joinpath("full_width.csv").read_text(encoding="utf-8")
    return list(csv.DictReader(text.splitlines()))


def recorded(series: Iterable[tuple[str, float]]) -> list[Array] | None:
    """The gaps of each curve, (seeds, LENGTHS), all on the same validation prompts."""
    wanted = list(series)
    study = "attacked" if any(eps for _, eps in wanted) else "clean"
    gaps = {
        (row["encoding"], float(row["eps"]), int(row["t"])): row["gaps"].split()
        for row in _rows()
        if row["study"] == study
    }
    if not all((*curve, LENGTHS[0]) in gaps for curve in wanted):
        return None
    return [np.array([gaps[*curve, t] for t in LENGTHS], float).T for curve in wanted]
