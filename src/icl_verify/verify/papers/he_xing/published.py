"""He & Xing's own gaps: means and standard errors over their six seeds.

They are computed from the per-seed results of Weiyi He and Yue Xing, released under the MIT licence
at github.com/hwyii/icl-pe-rademacher (commit c5afbe2). The clean means are their Table 1.
"""

import csv
from functools import cache
from importlib.resources import files

from icl_verify.verify.results.reproduction import Measured


@cache
def published() -> dict[tuple[str, float, int], Measured]:
    """By encoding, eps and t."""
    text = files(__package__).joinpath("published.csv").read_text(encoding="utf-8")
    return {
        (row["encoding"], float(row["eps"]), int(row["t"])): Measured(
            float(row["mean"]), float(row["standard_error"])
        )
        for row in csv.DictReader(text.splitlines())
    }
