"""Full-batch Adam on the squared error at the query, for several models at once."""

from collections.abc import Callable
from dataclasses import replace
from typing import Generic, TypeVar, cast

import torch
from torch import Tensor
from torch.optim.adam import adam

from icl_verify.simulate.common.prompts import Prompts
from icl_verify.simulate.papers.he_xing.models import block, low_rank, low_rank_block, one_layer
from icl_verify.simulate.papers.he_xing.models.products import (
    Product,
    coarse_product,
    product,
    training_product,
)
from icl_verify.simulate.replay import Replayed

Model = one_layer.Transformer | block.Block
Compressed = low_rank.LowRank | low_rank_block.LowRankBlock
_Model = TypeVar("_Model", bound=Model)

# Leaves each weight's gradient in its .grad, and returns each model's loss.
Backward = Callable[[Model, Prompts], Tensor]

# Their gradients are written over by `training_product`. The others add up, and must be cleared.
_LARGE = frozenset({"query", "key", "value", "mix", "up", "down"})
_WIDEST_REPLAYED = 64  # beyond it a step waits on its products, and not on Python


def mean_squared_error(predictions: Tensor, targets: Tensor) -> Tensor:
    return (predictions - targets).square().mean(-1)


def predictor(model: Model, t: int, times: Product = product) -> Compressed:
    """The model's low-rank form, for prompts of t examples."""
    if isinstance(model, block.Block):
        return low_rank_block.compress(model, t, times)
    return low_rank.compress(model, t, times)


def textbook_backward(model: Model, prompts: Prompts) -> Tensor:
    for weight in model.weights().values():
        weight.grad = None
    predictions = (
        block.textbook_forward(model, prompts.tokens)
        if isinstance(model, block.Block)
        else one_layer.textbook_forward(model, prompts.tokens)
    )
    losses = mean_squared_error(predictions, prompts.targets)
    losses.sum().backward()
    return losses.detach()


def low_rank_backward(model: Model, prompts: Prompts, *, is_coarse: bool = False) -> Tensor:
    """The same gradients, by the low-rank path.

    If `is_coarse`, the block's one product that meets every prompt is made in bfloat16.
    """
    for name, weight in model.weights().items():
        if name not in _LARGE:
            weight.grad = None
    predict = predictor(model, prompts.tokens.shape[2] - 1, training_product)
    if is_coarse and isinstance(predict, low_rank_block.LowRankBlock):
        predict = replace(predict, times=coarse_product)
    losses = mean_squared_error(predict(prompts.tokens), prompts.targets)
    losses.sum().backward()
    return losses.detach()


def training_bytes(width: int, matrices: int = 3) -> int:
    """Each square matrix has a copy, a gradient and Adam's two moments, in float32."""
    return 20 * matrices * width**2


class Trainer(Generic[_Model]):
    """Trains a copy of `model`. Adam works entry by entry, so the stacked models never mix."""

    def __init__(self, model: _Model, backward: Backward = low_rank_backward) -> None:
        self._model = model.map(lambda weight: weight.detach().clone().requires_grad_())
        self._backward = backward
        self._weights = list(self._model.weights().values())
        self._means = [torch.zeros_like(weight) for weight in self._weights]
        self._squares = [torch.zeros_like(weight) for weight in self._weights]
        self._steps = [torch.zeros((), device=weight.device) for weight in self._weights]
        is_small = backward is low_rank_backward and model.width <= _WIDEST_REPLAYED
        self._gradients = Replayed(self._by_autograd) if is_small else self._left_in_the_weights

    def _by_autograd(self, tokens: Tensor, targets: Tensor, *weights: Tensor) -> list[Tensor]:
        leaves = [weight.detach().requires_grad_() for weight in weights]
        model = self._model.with_weights(dict(zip(self._model.weights(), leaves, strict=True)))
        losses = mean_squared_error(predictor(model, tokens.shape[2] - 1)(tokens), targets)
        gradients = torch.autograd.grad(losses.sum(), leaves)
        return [losses.detach(), *(gradient.contiguous() for gradient in gradients)]

    def _left_in_the_weights(self, tokens: Tensor, targets: Tensor, *_: Tensor) -> list[Tensor]:
        losses = self._backward(self._model, Prompts(tokens, targets))
        return [losses, *(cast(Tensor, weight.grad) for weight in self._weights)]

    @property
    def model(self) -> _Model:
        return cast(_Model, self._model.map(Tensor.detach))

    def step(self, prompts: Prompts, rate: float) -> Tensor:
        """One update. Returns each model's loss before it."""
        losses, *gradients = self._gradients(*prompts, *(x.detach() for x in self._weights))
        # torch.optim.Adam's own update and defaults, without the seconds that the class takes to
        # import torch's compiler.
        with torch.no_grad():
            adam(
                self._weights,
                gradients,
                self._means,
                self._squares,
                [],
                self._steps,
                fused=True,
                amsgrad=False,
                maximize=False,
                weight_decay=0.0,
                lr=rate,
                beta1=0.9,
                beta2=0.999,
                eps=1e-8,
            )
        return losses.clone()
