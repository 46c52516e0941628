"""Runs at the paper's size that stop once the gap has settled, beside the same runs in full.

Run: python benchmarks/stopping.py [--device cuda] [--store FOLDER]
It takes an hour on a core. Times are the processor's, so other work beside it matters little.
"""

import time
from dataclasses import replace
from pathlib import Path

import click

from icl_verify.processes.tuning import tune
from icl_verify.settings import DEVICES
from icl_verify.simulate.execution.runner import Runner
from icl_verify.simulate.papers.he_xing.models.weights import ENCODINGS
from icl_verify.simulate.papers.he_xing.runs import Run


def timed(runner, run):
    clock = time.process_time if runner.device.type == "cpu" else time.perf_counter
    start = clock()
    result = runner.run(run)
    return result, clock() - start


@click.command(help=__doc__)
@click.option("--device", type=click.Choice(DEVICES), default="cpu")
@click.option("--store", type=click.Path(path_type=Path), help="Keep the runs there.")
@click.option("--seed", default=0)
@click.option("-t", "lengths", type=click.IntRange(2), multiple=True, default=[6, 30])
def main(device, store, seed, lengths):
    tune()
    runner, totals = Runner(device, store=store, fresh=True), [0, 0]
    click.echo("t   encoding   steps  gap     full gap  difference  seconds  in full  ratio")
    for t in lengths:
        for encoding in ENCODINGS:
            run = Run(model="block", encoding=encoding, t=t, seed=seed)
            early, short = timed(runner, replace(run, stop="settled"))
            full, long = timed(runner, run)
            totals = [totals[0] + short, totals[1] + long]
            click.echo(
                f"{t:<3} {encoding:<10} {early['steps_taken']:<6} {early['gap']:<7.4f} "
                f"{full['gap']:<9.4f} {early['gap'] / full['gap'] - 1:<+11.1%} "
                f"{short:<8.0f} {long:<8.0f} {short / long:.2f}"
            )
    click.echo(f"In all, stopping costs {totals[0] / totals[1]:.2f} of the full runs.")


if __name__ == "__main__":
    main()
