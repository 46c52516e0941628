"""Stage 2 of Algorithm 1: conjugate gradients on Gamma, against the tasks-by-m^2 design matrix.

Run: python benchmarks/stage_two.py [--device cuda]
The two paths take turns on the same data, so that a busy moment slows both. Times are medians.
"""

import statistics
import time
from dataclasses import replace

import click
import torch
from rich.console import Console
from rich.table import Table

from icl_verify.settings import DEVICES
from icl_verify.simulate.execution.conditions import choose_device
from icl_verify.simulate.papers.song.holdout import Holdout
from icl_verify.simulate.papers.song.pretraining import Pretraining
from icl_verify.simulate.papers.song.stage_two import fit_gamma, textbook_fit
from icl_verify.simulate.papers.song.tasks import Family

WIDTH, TASKS = 64, 16_000
FAST_FITS_PER_TURN = 10


def timed(fit, data, ridge):
    start = time.perf_counter()
    gamma = fit(*data, ridge).cpu()
    return time.perf_counter() - start, gamma


def compare(family, device, turns):
    run = Pretraining(holdout=Holdout(family=family), m=WIDTH, T2=TASKS)
    data, ridge = run.regression(run.embedding(device)), run.ridge / TASKS
    plain, fast = [], []
    for _ in range(turns):
        plain.append(timed(textbook_fit, data, ridge))
        fast += [timed(fit_gamma, data, ridge) for _ in range(FAST_FITS_PER_TURN)]
    medians = (statistics.median(seconds for seconds, _ in each) for each in (plain, fast))
    other = replace(run, holdout=replace(run.holdout, repeat=1))
    queries, summaries, _ = (x.cpu() for x in other.regression(run.embedding(device)))
    ours, theirs = (((queries @ each[0][1]) * summaries).sum(1) for each in (fast, plain))
    return *medians, float((ours - theirs).norm() / theirs.norm())


@click.command(help=__doc__)
@click.option("--device", type=click.Choice(DEVICES), default="cpu")
@click.option("--turns", type=click.IntRange(1), default=3)
def main(device, turns):
    title = f"m = {WIDTH}, {TASKS:,} tasks; {device}, {torch.get_num_threads()} threads"
    columns = "P", "r", "design matrix (s)", "fast (ms)", "ratio", "relative gap in predictions"
    table = Table(*columns, title=title)
    for degree, rank in ((2, 2), (3, 3)):
        plain, fast, gap = compare(Family(P=degree, r=rank), choose_device(device), turns)
        figures = f"{plain:.1f}", f"{fast * 1e3:.0f}", f"{plain / fast:.0f}", f"{gap:.0e}"
        table.add_row(str(degree), str(rank), *figures)
    Console().print(table)


if __name__ == "__main__":
    main()
