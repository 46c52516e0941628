"""Transformers in a ball around a trained one. Ascent gives a lower estimate of the complexity."""

from dataclasses import dataclass, replace
from typing import Literal

import torch
from torch import Tensor

from icl_verify.simulate.common.ascent import ascend
from icl_verify.simulate.common.attack import attack
from icl_verify.simulate.common.prompts import prompt_bytes
from icl_verify.simulate.common.randomness import signs, streams
from icl_verify.simulate.execution.experiment import Result, batches, collect
from icl_verify.simulate.execution.runner import Runner
from icl_verify.simulate.papers.he_xing.centre import Centre
from icl_verify.simulate.papers.he_xing.models.low_rank import compress
from icl_verify.simulate.papers.he_xing.models.one_layer import Transformer

# The attack runs inside every ascent step, so it takes two full-size steps instead of 40 small.
_INNER_ATTACK_STEPS = 2
RADIUS = 0.3  # of the ball of parameters


@dataclass(frozen=True, kw_only=True)
class TransformerComplexity:
    """Result: `complexity`, (seeds,), each from its own prompts and one draw of the signs.

    (W_in, W_QK) move within `radius` of the centre, and P within `position_radius` of zero. With
    rotary encoding W_Q and W_K do not merge, so both move. Experiments that differ only in the
    radii, `of` or eps share their prompts and signs. `of="rotation"` is the class of differences
    that rotary encoding makes to a model's output.
    """

    stored = True

    centre: Centre
    m: int
    t: int
    radius: float = RADIUS
    position_radius: float = 0.0
    of: Literal["function", "loss", "rotation"] = "function"
    eps: float = 0.0  # applies to the loss class
    shared_context: bool = False
    steps: int = 20
    seeds: int = 24

    @property
    def least_bytes(self) -> int:
        return max(prompt_bytes(self.m, self.t, self.centre.d), self.centre.least_bytes)

    def run(self, runner: Runner) -> Result:
        centre = self.centre.model(runner).to(runner.device, torch.float32)
        size = max(4 * self.m * (self.t + 1) * (self.centre.d + 1), centre.width**2)
        parts = batches(self.seeds, size, runner.device)
        return collect({"complexity": self._measure(centre, batch)} for batch in parts)

    def _measure(self, centre: Transformer, repeats: range) -> Tensor:
        device, m, t, d = centre.read_in.device, self.m, self.t, self.centre.d
        generators = streams(repeats, self.centre.seed, "transformer class", m, t, d)
        prompts = self.centre.prompts(generators, m=m, t=t, shared_context=self.shared_context)
        prompts, sigma = prompts.to(device), signs(generators, m).to(device)

        centre = centre.repeated(len(repeats))
        moving = ["read_in", "query", "key"] if centre.rotary else ["read_in", "query"]
        balls = [(moving, self.radius)]
        if self.position_radius:
            zero = torch.zeros(len(repeats), t + 1, centre.width, device=device)
            centre = replace(centre, positions=zero)
            balls.append((["positions"], self.position_radius))

        def objective(points: list[Tensor]) -> Tensor:
            model = centre
            for (names, radius), point in zip(balls, points, strict=True):
                model = model.shifted(names, radius * point)
            if self.of != "loss":
                outputs = compress(model, t)(prompts.tokens)
                if self.of == "rotation":
                    outputs = outputs - compress(replace(model, rotary=False), t)(prompts.tokens)
                return (sigma * outputs).mean(1)
            victim = compress(model.map(Tensor.detach), t)
            tokens = attack(victim, prompts, self.eps, steps=_INNER_ATTACK_STEPS, step_size=1)
            return (sigma * (compress(model, t)(tokens) - prompts.targets).square()).mean(1)

        origin = [
            torch.zeros(len(repeats), centre.size(names), device=device) for names, _ in balls
        ]
        # The centre's own value has mean zero over the signs; subtracting it cuts the noise.
        return ascend(objective, origin, self.steps) - objective(origin)
