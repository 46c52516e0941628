"""One Adam step at the paper's size: the low-rank path, beside its reference and its floor.

Run: python benchmarks/training_step.py [--threads 2] [--device cuda]
The block's reference is Hugging Face's GPT2Model, and the theorems' model's is its textbook form.
The floor is the step's large matrix products, each by the faster of MKL and oneDNN, and a fused
Adam update, with nothing between them. The three take turns, so that a busy moment slows all.
Times are medians.
"""

import statistics
import time
from functools import partial

import click
import torch
from gpt2 import HuggingFaceBlock
from rich.console import Console
from rich.table import Table

from icl_verify.settings import DEVICES
from icl_verify.simulate.execution.conditions import choose_device
from icl_verify.simulate.papers.he_xing.models import onednn
from icl_verify.simulate.papers.he_xing.models.weights import ENCODINGS
from icl_verify.simulate.papers.he_xing.runs import Run
from icl_verify.simulate.papers.he_xing.training import Trainer, textbook_backward

FAST_STEPS_IN_A_ROW = 4


def seconds(work):
    start = time.perf_counter()
    work()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter() - start


def reference(run, model, prompts):
    if run.model == "theorem":
        return partial(Trainer(model, textbook_backward).step, prompts, run.rate)
    network = HuggingFaceBlock(model, run.t)
    optimiser = torch.optim.Adam(network.parameters(), run.rate, fused=True)

    def step():
        optimiser.zero_grad()
        (network(prompts.tokens[0]) - prompts.targets[0]).square().mean().backward()
        optimiser.step()

    return step


def rows_through_each_weight(run):
    """And the rank at which the prompts enter the widest layer."""
    features, trainable = run.d + 1, run.encoding == "trainable"
    if run.model == "theorem":
        query, basis = features + trainable, features + run.t * trainable
        return {"query": query, "key": query, "value": basis}, basis
    query, basis = features + 2, features + (run.t if trainable else 1) + 1
    rank = basis + query
    through = {"query": query, "key": query, "value": basis, "mix": basis}
    return through | {"up": rank, "down": run.m}, rank


def fastest(left, right):
    choices = [partial(torch.matmul, left, right, out=left @ right)]
    if onednn.suits(left, right):
        choices.append(partial(onednn.multiply, left, right))
    return min(choices, key=lambda each: min(seconds(each) for _ in range(3)))


def floor(run, model, device):
    weights = {name: each.clone() for name, each in model.weights().items()}
    random = partial(torch.randn, 1, device=device)
    through, rank = rows_through_each_weight(run)
    widest = run.width * (4 if run.model == "block" else 1)
    pairs = [(count, weights[name]) for name, count in through.items()]
    work = []
    for count, right in [*pairs, (run.m, random(rank, widest))]:
        left, upstream = random(count, right.shape[1]), random(count, right.shape[2])
        work += [fastest(left, right), fastest(upstream, right.mT), fastest(left.mT, upstream)]
    for each in weights.values():
        each.grad = torch.randn_like(each)
    work.append(torch.optim.Adam(weights.values(), run.rate, fused=True).step)

    def step():
        for each in work:
            each()

    return step


def compare(run, device, turns):
    model, prompts = run.start().to(device), run.prompts("training").to(device)
    slow, bare = reference(run, model, prompts), floor(run, model, device)
    fast = partial(Trainer(model).step, prompts, run.rate)
    times = {slow: [], fast: [], bare: []}
    for each in times:
        each()  # the first step allocates Adam's state
    for _ in range(turns):
        times[slow].append(seconds(slow))
        for each in (fast, bare) * 4:
            times[each] += [seconds(each) for _ in range(FAST_STEPS_IN_A_ROW)]
    return [statistics.median(each) for each in times.values()]


@click.command(help=__doc__)
@click.option("--device", type=click.Choice(DEVICES), default="cpu")
@click.option("--threads", type=click.IntRange(1), default=Run.threads, show_default=True)
@click.option("--turns", type=click.IntRange(1), default=1, show_default=True)
@click.option("-t", "lengths", type=click.IntRange(2), multiple=True, default=[30])
def main(device, threads, turns, lengths):
    torch.set_num_threads(threads)
    device = choose_device(device)
    table = Table(
        *("model", "t", "encoding", "reference", "low-rank", "floor", "speed-up", "over floor"),
        title=f"Milliseconds; torch {torch.__version__}, {device}, {threads} threads",
        box=None,
    )
    for model in ("block", "theorem"):
        for t in lengths:
            for encoding in ENCODINGS:
                run = Run(model=model, encoding=encoding, t=t)
                slow, fast, bare = compare(run, device, turns)
                times = f"{slow * 1e3:.0f}", f"{fast * 1e3:.1f}", f"{bare * 1e3:.1f}"
                ratios = f"{slow / fast:.0f}", f"{fast / bare:.2f}"
                table.add_row(model, str(t), encoding, *times, *ratios)
    Console().print(table)


if __name__ == "__main__":
    main()
