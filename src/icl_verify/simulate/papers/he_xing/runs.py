"""One training run of He & Xing's experiment, measured clean or under attack."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import torch

from icl_verify.simulate.common.prompts import Prompts, as_prompts, prompt_bytes
from icl_verify.simulate.common.randomness import normal, streams
from icl_verify.simulate.common.variation import AS_PRINTED, Variation
from icl_verify.simulate.execution.runner import Runner
from icl_verify.simulate.papers.he_xing.gap import risk
from icl_verify.simulate.papers.he_xing.models import block, one_layer
from icl_verify.simulate.papers.he_xing.models.weights import Encoding
from icl_verify.simulate.papers.he_xing.training import Model, Trainer, predictor, training_bytes

ModelName = Literal["block", "theorem"]

_TIMED_STEPS = 3


@dataclass(frozen=True, kw_only=True)
class Run:
    """The defaults are the paper's. As in the authors' code, t counts the query.

    data     each repeat draws its own prompts, or all share one draw, as the authors' seeds do
    threads  they change the rounding, which training amplifies, so they belong to the run
    """

    stored = True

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
    variation: Variation = AS_PRINTED
    seed: int = 0
    repeat: int = 0
    threads: int = 1

    @property
    def least_bytes(self) -> int:
        prompts = prompt_bytes(max(self.m, self.validation), self.t - 1, self.d)
        return max(prompts, training_bytes(self.width, 12 if self.model == "block" else 3))

    @property
    def shared_work(self) -> "Run":
        """Runs that differ only in eps train the same model."""
        return replace(self, eps=0.0)

    def prompts(self, purpose: Literal["training", "validation"]) -> Prompts:
        """A longer prompt starts with a shorter one's examples, so lengths are paired."""
        draw = self.repeat if self.data == "fresh" else 0
        generators = streams([draw], self.seed, "reproduction", purpose, self.d)
        count = self.m if purpose == "training" else self.validation
        task = normal(generators, self.d, 1, count) / self.d**0.5
        points = [
            self.variation.inputs(generators, self.d, 1, count, axis=1) for _ in range(self.t)
        ]
        # A validation prompt has one query at every length. In training, the last point is it.
        ordered = points if purpose == "training" else [*points[1:], points[0]]
        errors = self.variation.errors(generators, 1, self.t, count)
        return as_prompts(task, torch.cat(ordered, 2), errors)

    def start(self) -> Model:
        generators = streams([self.repeat], self.seed, "reproduction", self.model)
        initialise = block.initialise if self.model == "block" else one_layer.initialise
        model = initialise(
            generators, d=self.d, t=self.t - 1, width=self.width, encoding=self.encoding
        )
        return model.activated_by(self.variation.activation)

    def run(self, runner: Runner) -> dict[str, Any]:
        return self.run_together([self], runner)[0]

    def run_together(self, runs: Sequence["Run"], runner: Runner) -> list[dict[str, Any]]:
        """`val_loss` is after the attack. `gap` subtracts the clean `train_loss`, as theirs."""
        training = self.prompts("training").to(runner.device)
        validation = self.prompts("validation").to(runner.device)
        trainer = Trainer(self.start().to(runner.device))
        for _ in range(self.steps):
            trainer.step(training, self.rate)
        predict = predictor(trainer.model, self.t - 1)

        def loss(prompts: Prompts, eps: float) -> float:
            sizes = {"attack_steps": self.attack_steps, "hidden": 4 * self.width}
            return float(risk(predict, prompts, eps, **sizes))

        train_loss = loss(training, 0)
        return [
            {
                "train_loss": train_loss,
                "attacked_train_loss": loss(training, run.eps),
                "val_loss": (val_loss := loss(validation, run.eps)),
                "gap": val_loss - train_loss,
                "zero_loss": float(validation.targets.square().mean()),
            }
            for run in runs
        ]

    def forecast(self, groups: Sequence[Sequence["Run"]], runner: Runner) -> tuple[str, float]:
        words = f"Training {len(groups)} models of width {self.width} for {self.steps:,} steps"
        return words, self.seconds_per_step(runner) * sum(map(_cost_in_steps, groups))

    def seconds_per_step(self, runner: Runner) -> float:
        trainer = Trainer(self.start().to(runner.device))
        prompts, times = self.prompts("training").to(runner.device), []
        for _ in range(1 + _TIMED_STEPS):
            began = time.perf_counter()
            float(trainer.step(prompts, self.rate))  # reading the loss waits for a GPU
            times.append(time.perf_counter() - began)
        return min(times)


def _cost_in_steps(runs: Sequence[Run]) -> float:
    """Roughly. A step of the attack needs no weight's gradient, so it is half a training step."""
    first = runs[0]
    attacks = sum(run.eps > 0 for run in runs) * first.attack_steps / 2
    return first.steps + (attacks + len(runs) / 4) * (first.validation + first.m) / first.m
