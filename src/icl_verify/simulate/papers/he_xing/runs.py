"""One training run of He & Xing's experiment, measured clean or under attack."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import torch

from icl_verify.simulate.common.attack import Predictor
from icl_verify.simulate.common.prompts import Prompts, as_prompts, prompt_bytes
from icl_verify.simulate.common.randomness import normal, streams
from icl_verify.simulate.common.variation import AS_PRINTED, Variation
from icl_verify.simulate.execution.precision import require_bfloat16
from icl_verify.simulate.execution.runner import Runner
from icl_verify.simulate.papers.he_xing.gap import risk
from icl_verify.simulate.papers.he_xing.models import block, one_layer
from icl_verify.simulate.papers.he_xing.models.weights import Encoding
from icl_verify.simulate.papers.he_xing.settling import Settling
from icl_verify.simulate.papers.he_xing.training import (
    Model,
    Trainer,
    low_rank_backward,
    predictor,
    training_bytes,
)

ModelName = Literal["block", "theorem"]

_TIMED_STEPS = 3
_PROBES = 1000
_USUAL_STEPS_TO_SETTLE = 900  # at the paper's size


@dataclass(frozen=True, kw_only=True)
class Run:
    """The defaults are the paper's. As in the authors' code, t counts the query.

    data     each repeat draws its own prompts, or all share one draw, as the authors' seeds do
    stop     after all the steps, or sooner if the gap has settled
    products the precision of the block's largest product, in training alone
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
    stop: Literal["never", "settled"] = "never"
    products: Literal["float32", "bfloat16"] = "float32"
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
        """Runs that differ only in how they are measured train the same model."""
        return replace(self, eps=0.0, attack_steps=0, validation=0)

    def prompts(self, purpose: Literal["training", "validation", "settling"]) -> Prompts:
        """A longer prompt starts with a shorter one's examples, so lengths are paired."""
        draw = self.repeat if self.data == "fresh" else 0
        generators = streams([draw], self.seed, "reproduction", purpose, self.d)
        count = {"training": self.m, "validation": self.validation, "settling": _PROBES}[purpose]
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
        return self.finish([self], self.prepare(runner), runner)[0]

    def prepare(self, runner: Runner) -> dict[str, Any]:
        """The trained model in its low-rank form, which has a third of the weights or fewer."""
        training = self.prompts("training").to(runner.device)
        trainer, taken = self._trainer(runner.device), 0
        settling = self._settling(trainer, training) if self.stop == "settled" else None
        while taken < self.steps:
            loss = trainer.step(training, self.rate)
            taken += 1
            if settling and settling.is_over(taken, loss):
                break
        weights = predictor(trainer.model, self.t - 1).weights()
        return {name: x.contiguous().cpu().numpy() for name, x in weights.items()} | {
            "steps": taken
        }

    def _trainer(self, device: torch.device) -> Trainer[Model]:
        if self.products == "float32":
            return Trainer(self.start().to(device))
        require_bfloat16(device)
        return Trainer(self.start().to(device), partial(low_rank_backward, is_coarse=True))

    def _settling(self, trainer: Trainer[Model], training: Prompts) -> Settling:
        probes = self.prompts("settling").to(training.tokens.device)
        return Settling(
            lambda: self._loss(predictor(trainer.model, self.t - 1), probes),
            float(training.targets.square().mean()),
        )

    def _loss(self, predict: Predictor, prompts: Prompts, eps: float = 0) -> float:
        sizes = {"attack_steps": self.attack_steps, "hidden": 4 * self.width}
        return float(risk(predict, prompts, eps, **sizes))

    def finish(
        self, runs: Sequence["Run"], prepared: Mapping[str, Any], runner: Runner
    ) -> list[dict[str, Any]]:
        """`val_loss` is after the attack. `gap` subtracts the clean `train_loss`, as theirs."""
        form = predictor(self.start(), self.t - 1)
        weights = {name: torch.tensor(prepared[name]) for name in form.weights()}
        predict = form.with_weights(weights).to(runner.device)
        training = self.prompts("training").to(runner.device)
        train_loss = self._loss(predict, training)
        by_size = {run.validation: run for run in runs}
        fresh = {size: run.prompts("validation").to(runner.device) for size, run in by_size.items()}
        return [
            {
                "train_loss": train_loss,
                "attacked_train_loss": run._loss(predict, training, run.eps),
                "val_loss": (val_loss := run._loss(predict, fresh[run.validation], run.eps)),
                "gap": val_loss - train_loss,
                "zero_loss": float(fresh[run.validation].targets.square().mean()),
                "steps_taken": prepared["steps"],
            }
            for run in runs
        ]

    def forecast(
        self, groups: Sequence[Sequence["Run"]], prepared: Sequence[bool], runner: Runner
    ) -> tuple[str, float]:
        steps, length = self.steps, f"for {self.steps:,} steps"
        if self.stop == "settled":
            steps, length = min(steps, _USUAL_STEPS_TO_SETTLE), "until their gaps settle"
        new, kept = prepared.count(False), prepared.count(True)
        parts = [f"training {new} models of width {self.width} {length}"] * bool(new)
        parts += [f"measuring {kept} kept models"] * bool(kept)
        work = new * steps + sum(_measuring_in_steps(run) for runs in groups for run in runs)
        return " and ".join(parts).capitalize(), self.seconds_per_step(runner) * work

    def seconds_per_step(self, runner: Runner) -> float:
        trainer = self._trainer(runner.device)
        prompts, times = self.prompts("training").to(runner.device), []
        for _ in range(1 + _TIMED_STEPS):
            began = time.perf_counter()
            float(trainer.step(prompts, self.rate))  # reading the loss waits for a GPU
            times.append(time.perf_counter() - began)
        return min(times)


def _measuring_in_steps(run: Run) -> float:
    """Roughly. A step of the attack needs no weight's gradient, so it is half a training step."""
    return ((run.eps > 0) * run.attack_steps / 2 + 1 / 4) * (run.validation + run.m) / run.m
