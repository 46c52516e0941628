"""One training run of He & Xing's experiment, measured clean or under attack."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

import torch

from icl_verify.simulate.common.prompts import Prompts, as_prompts
from icl_verify.simulate.common.randomness import normal, streams
from icl_verify.simulate.execution.runner import memory_errors
from icl_verify.simulate.execution.store import Description, Entry
from icl_verify.simulate.papers.he_xing.gap import risk
from icl_verify.simulate.papers.he_xing.models import block, one_layer
from icl_verify.simulate.papers.he_xing.models.weights import Encoding
from icl_verify.simulate.papers.he_xing.training import Model, Trainer, predictor
from icl_verify.version import __version__

ModelName = Literal["block", "theorem"]

# Raise this when a change to the code alters a run's result, so that stored ones are not reused.
REVISION = 1
_TIMED_STEPS = 3


@dataclass(frozen=True, kw_only=True)
class Run:
    """The defaults are the paper's. As in the authors' code, t counts the query.

    data     each repeat draws its own prompts, or all share one draw, as the authors' seeds do
    threads  they change the rounding, which training amplifies, so they belong to the run
    """

    model: ModelName
    encoding: Encoding
    t: int
    eps: float = 0.0
    d: int = 5
    m: int = 309
    validation: int = 9991
    width: int = 1024
    rate: float = 1e-5
    steps: int = 3000
    attack_steps: int = 40
    data: Literal["fresh", "shared"] = "fresh"
    seed: int = 0
    repeat: int = 0
    threads: int = 1
    device: str = "cpu"

    @property
    def description(self) -> Description:
        numbers = {"eps": float(self.eps), "rate": float(self.rate)}
        return asdict(self) | numbers | {"revision": REVISION}

    @classmethod
    def described_by(cls, description: Mapping[str, Any]) -> "Run":
        return cls(**{name: value for name, value in description.items() if name != "revision"})

    @property
    def training(self) -> "Run":
        """Runs that are equal in this train the same model."""
        return replace(self, eps=0.0)

    def prompts(self, purpose: Literal["training", "validation"]) -> Prompts:
        """A longer prompt starts with a shorter one's examples, so lengths are paired."""
        draw = self.repeat if self.data == "fresh" else 0
        generators = streams([draw], self.seed, "reproduction", purpose, self.d)
        count = self.m if purpose == "training" else self.validation
        task = normal(generators, self.d, 1, count) / self.d**0.5
        points = [normal(generators, self.d, 1, count) for _ in range(self.t)]
        # A validation prompt has one query at every length. In training, the last point is it.
        ordered = points if purpose == "training" else [*points[1:], points[0]]
        return as_prompts(task, torch.cat(ordered, 2)).to(torch.device(self.device))

    def start(self) -> Model:
        generators = streams([self.repeat], self.seed, "reproduction", self.model)
        initialise = block.initialise if self.model == "block" else one_layer.initialise
        model = initialise(
            generators, d=self.d, t=self.t - 1, width=self.width, encoding=self.encoding
        )
        return model.to(torch.device(self.device))


@contextmanager
def _conditions(run: Run) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(run.threads)
    try:
        with memory_errors("a training run"):
            yield
    finally:
        torch.set_num_threads(before)


def perform(runs: Sequence[Run]) -> list[Entry]:
    """Trains once, for runs that differ only in eps.

    `val_loss` is after the attack. `gap` subtracts the clean `train_loss`, as the authors do.
    """
    run, began = runs[0], time.perf_counter()
    with _conditions(run):
        training, validation = run.prompts("training"), run.prompts("validation")
        trainer = Trainer(run.start())
        for _ in range(run.steps):
            trainer.step(training, run.rate)
        predict, entries = predictor(trainer.model, run.t - 1), []

        def loss(prompts: Prompts, eps: float) -> float:
            sizes = {"attack_steps": run.attack_steps, "hidden": 4 * run.width}
            return float(risk(predict, prompts, eps, **sizes))

        train_loss = loss(training, 0)
        for each in runs:
            val_loss = loss(validation, each.eps)
            result = {
                "train_loss": train_loss,
                "attacked_train_loss": loss(training, each.eps),
                "val_loss": val_loss,
                "gap": val_loss - train_loss,
                "zero_loss": float(validation.targets.square().mean()),
            }
            seconds, began = time.perf_counter() - began, time.perf_counter()
            versions = {"version": __version__, "torch": str(torch.__version__)}
            entries.append(Entry(each.description, result, {"seconds": seconds, **versions}))
    return entries


def seconds_per_step(run: Run) -> float:
    with _conditions(run):
        trainer, prompts, times = Trainer(run.start()), run.prompts("training"), []
        for _ in range(1 + _TIMED_STEPS):
            began = time.perf_counter()
            float(trainer.step(prompts, run.rate))  # reading the loss waits for a GPU
            times.append(time.perf_counter() - began)
    return min(times)


def cost_in_steps(runs: Sequence[Run]) -> float:
    """Roughly. A step of the attack needs no weight's gradient, so it is half a training step."""
    run = runs[0]
    attacks = sum(each.eps > 0 for each in runs) * run.attack_steps / 2
    return run.steps + (attacks + len(runs) / 4) * (run.validation + run.m) / run.m
