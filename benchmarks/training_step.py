"""One Adam step of the one-layer transformer at the paper's size: low-rank path against textbook.

Run: python benchmarks/training_step.py [--device cuda]
The two paths take turns, so that a busy moment slows both. Times are medians.
"""

import statistics
import time

import click
import torch
from rich.console import Console
from rich.table import Table

from icl_verify.settings import DEVICES
from icl_verify.simulate.lab import choose_device
from icl_verify.simulate.models.one_layer import ENCODINGS, initialise
from icl_verify.simulate.randomness import streams
from icl_verify.simulate.tasks import draw_prompts
from icl_verify.simulate.training import Trainer, textbook_backward

WIDTH, PROMPTS, DIMENSION, RATE = 1024, 309, 5, 1e-5
FAST_STEPS_PER_TURN = 30


def time_step(trainer, prompts):
    start = time.perf_counter()
    trainer.step(prompts, RATE)
    if prompts.tokens.is_cuda:
        torch.cuda.synchronize()
    return time.perf_counter() - start


def compare(t, encoding, device, turns):
    generators = streams([0], "benchmark")
    prompts = draw_prompts(generators, m=PROMPTS, t=t, d=DIMENSION).to(device)
    model = initialise(generators, d=DIMENSION, t=t, width=WIDTH, encoding=encoding).to(device)
    textbook, fast = Trainer(model, textbook_backward), Trainer(model)
    for trainer in (textbook, fast):
        time_step(trainer, prompts)  # the first step allocates Adam's state
    textbook_times, fast_times = [], []
    for _ in range(turns):
        textbook_times.append(time_step(textbook, prompts))
        fast_times += [time_step(fast, prompts) for _ in range(FAST_STEPS_PER_TURN)]
    return statistics.median(textbook_times), statistics.median(fast_times)


@click.command(help=__doc__)
@click.option("--device", type=click.Choice(DEVICES), default="cpu")
@click.option("--turns", type=click.IntRange(1), default=5)
def main(device, turns):
    title = f"torch {torch.__version__}, {device}, {torch.get_num_threads()} threads"
    table = Table("t", "encoding", "textbook (ms)", "low-rank (ms)", "ratio", title=title)
    for t in (10, 30):
        for encoding in ENCODINGS:
            textbook, fast = compare(t, encoding, choose_device(device), turns)
            times = f"{textbook * 1e3:.0f}", f"{fast * 1e3:.1f}"
            table.add_row(str(t), encoding, *times, f"{textbook / fast:.0f}")
    Console().print(table)


if __name__ == "__main__":
    main()
