"""The first stage of pretraining: one gradient step on the ReLU layer, from a symmetric start."""

import math
from collections.abc import Iterable, Sequence

import torch
from torch import Generator, Tensor

from icl_verify.simulate.common.attack import direction
from icl_verify.simulate.common.randomness import normal, signs
from icl_verify.simulate.papers.song.model import Embedding, Transformer
from icl_verify.simulate.papers.song.tasks import Family, Prompts

# After the step, a neuron's kink should lie where the inputs do, and biases are in [-1, 1].
TYPICAL_NORM = 0.6


def symmetric_start(generators: Sequence[Generator], m: int, d: int) -> Transformer:
    """Twin neurons of opposite sign in Gamma, so that the output is 0. Takes two streams."""
    half = direction(normal(generators[:1], d, m // 2)[0].T, (-1,))
    diagonal = signs(generators[1:], m // 2)[0]
    embedding = Embedding(torch.cat([half, half.flip(0)]), torch.zeros(m))
    return Transformer(embedding, torch.cat([diagonal, -diagonal.flip(0)]).diag())


def step_size(family: Family) -> float:
    """Gives TYPICAL_NORM to a neuron that starts with its fair share, r/d, in the subspace."""
    typical_gradient = 2 * _strength(family, 2) * math.pow(family.r / family.d, 1.5)
    return TYPICAL_NORM / (2 * typical_gradient)


def gradient_parts(w: Tensor, chunks: Iterable[Prompts]) -> tuple[Tensor, Tensor]:
    """Means over tasks of y df/dw for each row of w: through the context, and through the query."""
    through_context, through_query, count = torch.zeros_like(w), torch.zeros_like(w), 0
    for prompts in chunks:
        query, y = prompts.queries[:, :, 0], prompts.responses
        at_query, is_active = query @ w.T, (prompts.inputs @ w.T).gt_(0)
        # ReLU is linear where it is active, so both parts come from one sum over each context.
        sums = ((prompts.labels[..., None] * prompts.inputs[:, None]).mT @ is_active[:, None]).mT
        through_query += _weighted_sum(y * (at_query > 0) * (sums * w).sum(-1), query)
        through_context += ((y * at_query.relu())[..., None] * sums).sum((0, 1))
        count += prompts.labels.numel()
    return through_context / count, through_query / count


def sampled_gradient(w: Tensor, chunks: Iterable[Prompts], activation: str | None) -> Tensor:
    """The sum of the two parts, for any activation. None is ReLU."""
    if activation is None:
        return torch.add(*gradient_parts(w, chunks))
    neurons = w.clone().requires_grad_()
    embedding, count = Embedding(neurons, w.new_zeros(len(w)), activation), 0
    for prompts in chunks:
        (summaries,) = embedding.summaries(prompts, [prompts.labels.shape[-1]])
        at_query = embedding.features(prompts.queries[:, :, 0])
        torch.autograd.backward((prompts.responses * at_query * summaries).sum())
        count += prompts.responses.numel()
    assert neurons.grad is not None
    return neurons.grad / count


def _weighted_sum(weights: Tensor, vectors: Tensor) -> Tensor:
    return weights.flatten(0, 1).T @ vectors.flatten(0, 1)


def population_gradient(w: Tensor, family: Family) -> Tensor:
    """The mean of the two parts' sum over all tasks, for unit rows w. Odd degrees add nothing."""
    inside = _inside(w, family)
    share = inside.square().sum(-1, keepdim=True)
    terms = (
        _strength(family, p) * share ** (p - 1) * (p * inside - (p - 1) * share * w)
        for p in range(2, family.P + 1, 2)
    )
    return sum(terms, torch.zeros_like(w))


def main_term(w: Tensor, family: Family) -> Tensor:
    """The part of the population gradient that is cubic in w."""
    inside = _inside(w, family)
    return 2 * _strength(family, 2) * inside.square().sum(-1, keepdim=True) * inside


def _inside(w: Tensor, family: Family) -> Tensor:
    return w * (torch.arange(family.d, device=w.device) < family.r)


def _strength(family: Family, p: int) -> float:
    """2 E[c_p^2] a_p^2 E[beta_1^2p], where a_p is ReLU's Hermite coefficient and p is even."""
    relu_squared = math.prod(range(1, p - 2, 2)) ** 2 / (2 * math.pi)
    sphere_moment = math.prod((2 * j + 1) / (family.r + 2 * j) for j in range(p))
    return 2 * family.mean_square(p) * relu_squared * sphere_moment


def stepped(start: Transformer, gradient: Tensor, rate: float) -> Tensor:
    """The weights after the step, from the first half's gradient. Weight decay erases the start."""
    return 2 * rate * start.gamma.diag()[:, None] * torch.cat([gradient, gradient.flip(0)])


def textbook_step(start: Transformer, prompts: Prompts, rate: float) -> Tensor:
    """The plain twin of `stepped` and `gradient_parts`: autograd, with weight decay 1/rate."""
    weights = start.embedding.weights.clone().requires_grad_()
    model = Transformer(start.embedding._replace(weights=weights), start.gamma)
    (predictions,) = model.predict(prompts, [prompts.labels.shape[-1]])
    (gradient,) = torch.autograd.grad((prompts.responses - predictions).square().mean(), weights)
    return (weights - rate * (gradient + weights / rate)).detach()
