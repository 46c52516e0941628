"""The generalisation gap of trained transformers, clean and under attack."""

from dataclasses import dataclass

import torch
from torch import Tensor

from icl_verify.simulate.common.attack import Predictor, attack
from icl_verify.simulate.common.prompts import Prompts, draw_prompts, prompt_bytes
from icl_verify.simulate.common.randomness import normal, streams
from icl_verify.simulate.common.variation import AS_PRINTED, Variation
from icl_verify.simulate.execution.experiment import Result, batches, collect
from icl_verify.simulate.execution.runner import Runner
from icl_verify.simulate.papers.he_xing.effective_weight import effective_weight
from icl_verify.simulate.papers.he_xing.models.low_rank import compress
from icl_verify.simulate.papers.he_xing.models.one_layer import initialise
from icl_verify.simulate.papers.he_xing.models.weights import Encoding
from icl_verify.simulate.papers.he_xing.training import Trainer, mean_squared_error, training_bytes

_PROBED_CONTEXTS = 16
_QUERIES_PER_DIMENSION = 32


def risk(
    predict: Predictor, prompts: Prompts, eps: float = 0, *, attack_steps: int = 40, hidden: int = 0
) -> Tensor:
    """Each model's mean squared error on its prompts after an attack of size eps, (repeats,).

    `hidden` is the size of the model's widest layer, where that outweighs a prompt.
    """
    repeats, m, length, features = prompts.tokens.shape
    predictions = []
    # The attack holds about eight tensors of the prompts' size at a time.
    size = repeats * max(8 * length * features, 2 * hidden)
    for batch in batches(m, size, prompts.tokens.device):
        part = prompts.select(batch)
        with torch.no_grad():
            predictions.append(predict(attack(predict, part, eps, steps=attack_steps)))
    return mean_squared_error(torch.cat(predictions, dim=1), prompts.targets)


@dataclass(frozen=True, kw_only=True)
class TrainedGap:
    """Trains one model per seed on m fixed prompts, and tries it on fresh ones.

    Results, (seeds, len(eps)), all after the attack: `train_loss`, `val_loss`, their difference
    `gap`, and `gap_over_clean`, which subtracts the clean training loss as He & Xing's code does.
    `zero_loss`, (seeds,), is the validation loss of predicting 0, and `effective_weight`,
    (seeds, contexts, d), is Eq. 12 on a few fresh contexts. Encodings share data and weights.
    """

    stored = True

    t: int
    encoding: Encoding
    eps: tuple[float, ...] = (0.0,)
    d: int = 5
    m: int = 309
    width: int = 64
    rate: float = 3e-3
    steps: int = 300
    validation: int = 500
    attack_steps: int = 40
    variation: Variation = AS_PRINTED
    seeds: int = 12
    seed: int = 0

    @property
    def least_bytes(self) -> int:
        prompts = prompt_bytes(max(self.m, self.validation), self.t, self.d)
        return max(prompts, training_bytes(self.width))

    def run(self, runner: Runner) -> Result:
        size = max(4 * self.width**2, self.m * self.width, self.m * (self.t + 1) * (self.d + 1))
        device = runner.device
        return collect(self._measure(batch, device) for batch in batches(self.seeds, size, device))

    def _measure(self, repeats: range, device: torch.device) -> dict[str, Tensor]:
        t, d = self.t, self.d
        for_training, for_validation, for_weights = (
            streams(repeats, self.seed, "gap", purpose, t, d)
            for purpose in ("training", "validation", "weights")
        )
        training, validation = (
            draw_prompts(generators, m=m, t=t, d=d, variation=self.variation).to(device)
            for generators, m in ((for_training, self.m), (for_validation, self.validation))
        )
        start = initialise(for_weights, d=d, t=t, width=self.width, encoding=self.encoding)
        trainer = Trainer(start.activated_by(self.variation.activation).to(device))
        for _ in range(self.steps):
            trainer.step(training, self.rate)
        predict = compress(trainer.model, t)
        train_loss, val_loss = (
            torch.stack(
                [risk(predict, prompts, eps, attack_steps=self.attack_steps) for eps in self.eps], 1
            )
            for prompts in (training, validation)
        )
        queries = normal(for_validation, _QUERIES_PER_DIMENSION * d, d).to(device)
        contexts = validation.tokens[:, :_PROBED_CONTEXTS, :-1].unbind(1)
        return {
            "effective_weight": torch.stack(
                [effective_weight(predict, context, queries) for context in contexts], 1
            ),
            "train_loss": train_loss,
            "val_loss": val_loss,
            "gap": val_loss - train_loss,
            "gap_over_clean": val_loss - risk(predict, training)[:, None],
            "zero_loss": validation.targets.square().mean(1),
        }
