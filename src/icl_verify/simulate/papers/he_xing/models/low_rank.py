"""The fast, exact form of the one-layer transformer.

Every token is a combination of the rows of one small basis, E = [W_in; P]. So only the basis goes
through the width-by-width matrices, and the prompts stay in coordinates. The loss reads the last
token alone, so only that row of the attention is formed.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from icl_verify.simulate.common.variation import ACTIVATIONS
from icl_verify.simulate.papers.he_xing.models.mixture import Mixture
from icl_verify.simulate.papers.he_xing.models.one_layer import Transformer
from icl_verify.simulate.papers.he_xing.models.products import Product, product
from icl_verify.simulate.papers.he_xing.models.rotary import scores_by_offset
from icl_verify.simulate.papers.he_xing.models.weights import Weights


@dataclass(frozen=True)
class LowRank(Weights):
    """All that a model's predictions depend on. Build it once and call it on many prompts."""

    scores: Tensor  # key row by query row: (repeats, [t + 1 if rotary,] rank, query rank)
    values: Tensor  # (repeats, rank, width)
    read_out: Tensor  # (repeats, width)
    activation: str

    def __call__(self, tokens: Tensor) -> Tensor:
        """Predictions (repeats, m) for tokens (repeats, m, t + 1, d + 1)."""
        mixed = self.mixture(tokens)
        if self.activation != "relu":
            hidden = ACTIVATIONS[self.activation](self.values.mT @ mixed)
            return (self.read_out[:, None] @ hidden)[:, 0]
        # ReLU is linear once its active units are known, so no gradient of size width x m is made.
        active = product(self.values.detach().mT, mixed.detach()).gt_(0)
        return (product(self.values * self.read_out[:, None], active) * mixed).sum(1)

    def mixture(self, tokens: Tensor) -> Tensor:
        """What the query attends to, in the basis's coordinates: (repeats, rank, m)."""
        content = tokens.permute(0, 3, 2, 1)  # (repeats, d + 1, t + 1, m)
        if self.scores.ndim < 4:
            mixed: Tensor = Mixture.apply(self.scores, content)
            return mixed
        match = torch.einsum("stkq,sqm->sktm", self.scores, content[:, :, -1])
        return (content * (content * match).sum(1).softmax(1)[:, None]).sum(2)


def compress(model: Transformer, t: int, times: Product = product) -> LowRank:
    """The form for prompts of t examples. `times` makes each product with a large weight."""
    basis = query_basis = model.read_in
    if model.positions is not None:
        basis = torch.cat([model.read_in, model.positions], dim=1)
        query_basis = torch.cat([model.read_in, model.positions[:, -1:]], dim=1)
    queries = times(query_basis, model.query) / model.width**0.5
    if model.rotary:
        scores = scores_by_offset(times(basis, model.key), queries, t)
    else:
        # The query has fewer rows than the basis, so it is the one to go through W_K.
        scores = basis @ times(queries, model.key, transposed=True).mT
    return LowRank(scores, times(basis, model.value), model.read_out, model.activation)
