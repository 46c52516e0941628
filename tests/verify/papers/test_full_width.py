"""The recorded runs at He & Xing's size: the manual, the package and the reports have the same."""

import csv
import re
import statistics
from pathlib import Path

import numpy as np
import pytest

from icl_verify.theory.papers.he_xing.experiments import OBSERVATIONS
from icl_verify.verify.papers.he_xing import full_width
from icl_verify.verify.papers.he_xing.published import published

DOCS = Path(__file__).parents[3] / "docs"
SEEDS = range(4)


def gaps_in(*names):
    texts = ((DOCS / "runs" / f"{name}-block-paper.csv").read_text("utf-8") for name in names)
    rows = [row for text in texts for row in csv.DictReader(text.splitlines())]
    assert {(x["model"], x["width"], x["rate"]) for x in rows} == {("block", "1024", "1e-05")}
    return {
        (x["encoding"], float(x["eps"]), int(x["t"]), int(x["repeat"])): float(x["gap"])
        for x in rows
    }


CLEAN, ATTACKED = gaps_in("table-1"), gaps_in("figure-2", "figure-3")


@pytest.mark.parametrize("gaps", [CLEAN, ATTACKED], ids=["clean", "attacked"])
def test_the_package_has_the_gaps_of_the_manuals_files(gaps):
    curves = sorted({key[:2] for key in gaps})
    expected = [[[gaps[*x, t, n] for t in full_width.LENGTHS] for n in SEEDS] for x in curves]
    assert np.array(full_width.recorded(curves)) == pytest.approx(np.array(expected), abs=1e-4)


def test_an_attack_that_was_not_run_has_no_record():
    assert full_width.recorded([("none", 0.0), ("none", 0.1)]) is None


@pytest.mark.parametrize("t", full_width.LENGTHS)
def test_the_manuals_table_follows_from_its_runs(t):
    cells = []
    for encoding in ("none", "trainable", "rotary"):
        gaps = [CLEAN[encoding, 0, t, n] for n in SEEDS]
        sides = (statistics.mean(gaps), statistics.stdev(gaps) / 2), published()[encoding, 0, t]
        cells += [f"{mean:.2f} ± {error:.2f}" for mean, error in sides]
    assert f"| {t} | {' | '.join(cells)} |" in (DOCS / "reproduction.md").read_text("utf-8")


def mean(gaps, encoding, eps=0):
    return statistics.mean(x for key, x in gaps.items() if key[:2] == (encoding, eps))


def at(t):
    return statistics.mean(CLEAN["none", 0, t, n] for n in SEEDS)


def added(encoding):
    return mean(ATTACKED, encoding, 0.2) - mean(ATTACKED, encoding)


NONE, TRAINABLE, ROTARY = (mean(CLEAN, x) for x in ("none", "trainable", "rotary"))
WEAK, MIDDLING, STRONG = (mean(ATTACKED, "none", eps) for eps in (0.05, 0.2, 0.3))
SLOPE = np.polyfit(np.log(full_width.LENGTHS), [at(t) for t in full_width.LENGTHS], 1)[0]
MARGINS = {
    "observation gap-falls": [-SLOPE],
    "observation gap-peak": [at(7) - at(30), at(7) - at(15)],
    "observation encoding-gap": [TRAINABLE - NONE],
    "observation rotary-gap": [(NONE + TRAINABLE) / 2 - ROTARY],
    "observation attack-gap": [added("none")],
    "observation attack-size": [MIDDLING - WEAK, STRONG - MIDDLING],
    "observation attack-encoding-gap": [added("trainable") - added("none")],
}


@pytest.mark.parametrize("label", [each.label for each in OBSERVATIONS])
def test_a_report_shows_the_recorded_margin(referee, label):
    (text,) = [x.text for x in referee.judge(label).gist if x.topic == "At full size"]
    shown = [float(x) for x in re.findall(r"(\S+) ± \S+ there", text)]
    assert shown == pytest.approx(MARGINS[label], abs=0.006)
