"""A transformer that has learned the task, to stand at the centre of a class of models."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Generator

from icl_verify.simulate.common.prompts import Prompts, draw_prompts, prompt_bytes
from icl_verify.simulate.common.randomness import streams
from icl_verify.simulate.common.variation import AS_PRINTED, Variation
from icl_verify.simulate.execution.experiment import Result, collect
from icl_verify.simulate.execution.runner import Runner
from icl_verify.simulate.papers.he_xing.gap import risk
from icl_verify.simulate.papers.he_xing.models.low_rank import compress
from icl_verify.simulate.papers.he_xing.models.one_layer import Transformer, initialise
from icl_verify.simulate.papers.he_xing.training import Trainer, training_bytes

_BATCH = 256
_RATE = 1e-2
_VALIDATION = 4000


@dataclass(frozen=True, kw_only=True)
class Centre:
    """One model with no trainable encoding, fed fresh prompts at each step so it cannot memorise.

    Results: its weights by name, and `val_loss`.
    """

    stored = True

    d: int = 5
    t: int = 32
    width: int = 16
    rotary: bool = False
    steps: int = 600
    variation: Variation = AS_PRINTED
    seed: int = 0

    @property
    def least_bytes(self) -> int:
        return max(prompt_bytes(_VALIDATION, self.t, self.d), training_bytes(self.width))

    def prompts(
        self, generators: Sequence[Generator], *, m: int, t: int, shared_context: bool = False
    ) -> Prompts:
        """Of the kind that it is trained on."""
        return draw_prompts(
            generators, m=m, t=t, d=self.d, shared_context=shared_context, variation=self.variation
        )

    def run(self, runner: Runner) -> Result:
        generators, t, d = streams([0], self.seed, "centre"), self.t, self.d
        start = initialise(
            generators, d=d, t=t, width=self.width, encoding="rotary" if self.rotary else "none"
        )
        trainer = Trainer(start.activated_by(self.variation.activation).to(runner.device))
        for step in range(self.steps):
            prompts = self.prompts(generators, m=_BATCH, t=t).to(runner.device)
            trainer.step(prompts, _RATE * (1 - step / self.steps))
        validation = self.prompts(generators, m=_VALIDATION, t=t).to(runner.device)
        val_loss = risk(compress(trainer.model, t), validation)
        return collect([{**trainer.model.weights(), "val_loss": val_loss}])

    def model(self, runner: Runner) -> Transformer:
        """The trained model in float64. Unless it is rotary, `query` is W_QK and `key` is I."""
        weights: dict[str, Any] = {
            name: torch.tensor(value) for name, value in runner.run(self).items()
        }
        del weights["val_loss"]
        model = Transformer(rotary=self.rotary, positions=None, **weights).to(runner.device)
        model = model.activated_by(self.variation.activation)
        if self.rotary:
            return model
        identity = torch.eye(self.width, device=runner.device, dtype=torch.float64)[None]
        return replace(model, query=model.query @ model.key.mT, key=identity)
