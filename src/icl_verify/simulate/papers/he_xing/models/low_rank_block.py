"""The fast, exact form of the GPT-2 block.

Each token is coordinates times a small basis, and LayerNorm keeps it so: it centres the basis,
divides the coordinates by the token's spread, and adds a constant coordinate for its shift. So up
to the GELU only the basis meets the large matrices. After it, only the last token does.
"""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from icl_verify.simulate.common.variation import ACTIVATIONS
from icl_verify.simulate.papers.he_xing.models.block import NORM_EPSILON, Block, standardised
from icl_verify.simulate.papers.he_xing.models.products import Product, product
from icl_verify.simulate.papers.he_xing.models.rotary import scores_by_offset
from icl_verify.simulate.papers.he_xing.models.weights import Weights


class _Normed(NamedTuple):
    gram: Tensor  # of the centred basis, over the width: a token's variance is z' gram z
    basis: Tensor  # after the LayerNorm. Its last row is the shift, whose coordinate is 1.


def _normed(basis: Tensor, gain: Tensor, shift: Tensor) -> _Normed:
    centred = basis - basis.mean(-1, keepdim=True)
    return _Normed(centred @ centred.mT / basis.shape[-1], torch.cat([centred * gain, shift], 1))


def _with_bias(basis: Tensor, bias: Tensor) -> Tensor:
    """The bias joins the last row, whose coordinate is 1."""
    return torch.cat([basis[:, :-1], basis[:, -1:] + bias], 1)


@dataclass(frozen=True)
class LowRankBlock(Weights):
    """All that the predictions depend on. Build it once and call it on many prompts.

    A token's coordinates are its features, then its place, one-hot. Without a trainable encoding
    there is just one place, which holds the read-in's bias.
    """

    first_gram: Tensor  # (repeats, rank, rank)
    scores: Tensor  # key row by query row: (repeats, [t + 1 if rotary,] rank + 1, query rank + 1)
    stream: Tensor  # the last token's basis after the attention: (repeats, rows, width)
    second_gram: Tensor
    hidden: Tensor  # (repeats, rows + 1, 4 width)
    down: Tensor
    down_bias: Tensor
    read_out: Tensor  # with the last LayerNorm's gain, and `offset` with its shift
    offset: Tensor
    activation: str
    has_positions: bool
    times: Product

    def __call__(self, tokens: Tensor) -> Tensor:
        """Predictions (repeats, m) for tokens (repeats, m, t + 1, d + 1)."""
        z = self._after_attention(tokens)
        spread = (((z @ self.second_gram) * z).sum(-1, keepdim=True) + NORM_EPSILON).rsqrt()
        hidden = product(pad(z * spread, (0, 1), value=1.0), self.hidden)
        active = ACTIVATIONS[self.activation](hidden)
        stream = torch.baddbmm(
            self.times(active, self.down), z, _with_bias(self.stream, self.down_bias)
        )
        return (standardised(stream) @ self.read_out + self.offset)[..., 0]

    def _after_attention(self, tokens: Tensor) -> Tensor:
        """The last token's coordinates in `stream`: (repeats, m, rows)."""
        x = tokens.permute(0, 3, 2, 1)  # (repeats, d + 1, t + 1, m)
        features, gram = x.shape[1], self.first_gram
        projected = (gram[:, :features, :features] @ x.flatten(2)).view_as(x)
        variance = (x * (projected + 2 * gram[:, :features, features:, None])).sum(1)
        variance = variance + gram.diagonal(dim1=1, dim2=2)[:, features:, None]
        spread = (variance + NORM_EPSILON).rsqrt()  # (repeats, t + 1, m)

        one = torch.ones_like(spread[:, -1:])
        last = torch.cat([x[:, :, -1], one], 1)
        query = torch.cat([last * spread[:, -1:], one], 1)
        if self.scores.ndim == 4:
            match = torch.einsum("stkq,sqm->sktm", self.scores, query)
            logits = ((x * match[:, :features]).sum(1) + match[:, features]) * spread + match[:, -1]
        else:
            # The constant coordinate adds the same to every logit.
            match = self.scores[:, :-1] @ query
            logits = ((x * match[:, :features, None]).sum(1) + match[:, features:]) * spread
        weights = logits.softmax(1) * spread
        places = weights if self.has_positions else weights.sum(1, keepdim=True)
        return torch.cat([last, (x * weights[:, None]).sum(2), places, one], 1).mT


def compress(model: Block, t: int, times: Product = product) -> LowRankBlock:
    """The form for prompts of t examples. `times` makes each product with a large weight."""
    places = model.read_in_bias + (0 if model.positions is None else model.positions)
    first = _normed(
        torch.cat([model.read_in, places], 1), model.attention_gain, model.attention_shift
    )
    features = model.read_in.shape[1]
    of_query = torch.cat([first.basis[:, :features], first.basis[:, -2:]], 1)
    queries = _with_bias(times(of_query, model.query), model.query_bias) / model.width**0.5
    if model.rotary:
        keys = _with_bias(times(first.basis, model.key), model.key_bias)
        scores = scores_by_offset(keys, queries, t)
    else:
        # The query has fewer rows than the basis, so it is the one to go through W_K.
        unbiased = first.basis @ times(queries, model.key, transposed=True).mT
        scores = _with_bias(unbiased, model.key_bias @ queries.mT)
    values = _with_bias(times(first.basis, model.value), model.value_bias)
    attended = _with_bias(times(values, model.mix), model.mix_bias)
    stream = torch.cat([model.read_in, places[:, -1:], attended], 1)
    second = _normed(stream, model.mlp_gain, model.mlp_shift)
    hidden = _with_bias(times(second.basis, model.up), model.up_bias)
    return LowRankBlock(
        first_gram=first.gram,
        scores=scores,
        stream=stream,
        second_gram=second.gram,
        hidden=hidden,
        down=model.down,
        down_bias=model.down_bias,
        read_out=model.final_gain.mT * model.read_out,
        offset=model.final_shift @ model.read_out + model.read_out_bias,
        activation=model.activation,
        has_positions=model.positions is not None,
        times=times,
    )
