"""A ReLU layer followed by linear attention: f = <Gamma sigma(W X + b) y / N, sigma(W x + b)>."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import linear

from icl_verify.simulate.common.variation import ACTIVATIONS
from icl_verify.simulate.papers.song.tasks import Prompts


class Embedding(NamedTuple):
    weights: Tensor  # (m, d)
    biases: Tensor  # (m,)
    activation: str | None = None  # ReLU

    def features(self, x: Tensor) -> Tensor:
        hidden = linear(x, self.weights, self.biases)
        return ACTIVATIONS[self.activation](hidden) if self.activation else hidden.relu_()

    def summaries(self, prompts: Prompts, lengths: Sequence[int]) -> Tensor:
        """sigma(W X + b) y / N on the first N examples, for rising N: (N, groups, tasks, m)."""
        pieces = [
            prompts.labels[..., start:stop] @ self.features(prompts.inputs[:, start:stop])
            for start, stop in itertools.pairwise([0, *lengths])
        ]
        totals = itertools.accumulate(pieces)
        means = [total / length for total, length in zip(totals, lengths, strict=True)]
        return torch.stack(means) if means[1:] else means[0][None]


class Transformer(NamedTuple):
    embedding: Embedding
    gamma: Tensor  # (m, m)

    def predict(self, prompts: Prompts, lengths: Sequence[int]) -> Tensor:
        """(lengths, groups, tasks, queries)."""
        attended = self.embedding.summaries(prompts, lengths) @ self.gamma.T
        return torch.einsum("lgtm,gtqm->lgtq", attended, self.embedding.features(prompts.queries))
