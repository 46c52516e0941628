"""Full-batch Adam on the squared error at the query, for several models at once."""

from collections.abc import Callable
from typing import cast

import torch
from torch import Tensor
from torch.optim.adam import adam

from icl_verify.simulate.models.low_rank import compress
from icl_verify.simulate.models.one_layer import Transformer, textbook_forward
from icl_verify.simulate.models.products import training_product
from icl_verify.simulate.tasks import Prompts

# Leaves each weight's gradient in its .grad, and returns each model's loss.
Backward = Callable[[Transformer, Prompts], Tensor]


def mean_squared_error(predictions: Tensor, targets: Tensor) -> Tensor:
    return (predictions - targets).square().mean(-1)


def textbook_backward(model: Transformer, prompts: Prompts) -> Tensor:
    for weight in model.weights().values():
        weight.grad = None
    losses = mean_squared_error(textbook_forward(model, prompts.tokens), prompts.targets)
    losses.sum().backward()
    return losses.detach()


def low_rank_backward(model: Transformer, prompts: Prompts) -> Tensor:
    """The same gradients, by the low-rank path."""
    for weight in (model.read_in, model.read_out, model.positions):
        if weight is not None:
            weight.grad = None
    predict = compress(model, prompts.tokens.shape[2] - 1, training_product)
    losses = mean_squared_error(predict(prompts.tokens), prompts.targets)
    losses.sum().backward()
    return losses.detach()


class Trainer:
    """Trains a copy of `model`. Adam works entry by entry, so the stacked models never mix."""

    def __init__(self, model: Transformer, backward: Backward = low_rank_backward) -> None:
        self._model = model.map(lambda weight: weight.detach().clone().requires_grad_())
        self._backward = backward
        self._weights = list(self._model.weights().values())
        self._means = [torch.zeros_like(each) for each in self._weights]
        self._squares = [torch.zeros_like(each) for each in self._weights]
        self._steps = [torch.zeros((), device=each.device) for each in self._weights]

    @property
    def model(self) -> Transformer:
        return self._model.map(Tensor.detach)

    def step(self, prompts: Prompts, rate: float) -> Tensor:
        """One update. Returns each model's loss before it."""
        losses = self._backward(self._model, prompts)
        gradients = [cast(Tensor, each.grad) for each in self._weights]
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
        return losses
