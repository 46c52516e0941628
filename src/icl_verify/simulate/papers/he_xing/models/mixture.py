"""What the query attends to, with its gradient written out.

Autograd would make several temporaries of the prompts' size, and those set the pace.
"""

from typing import Any

import torch
from torch import Tensor


def _by_token(content: Tensor, rows: Tensor) -> Tensor:
    """Each token's product with `rows` (repeats, rank, m). Any further rows are its position's."""
    features = content.shape[1]
    total = content[:, 0] * rows[:, :1]
    for feature in range(1, features):
        total.addcmul_(content[:, feature], rows[:, feature, None])
    return total.add_(rows[:, features:]) if rows.shape[1] > features else total


def _by_row(content: Tensor, weights: Tensor, has_positions: bool) -> Tensor:
    """The tokens' sum, with `weights` (repeats, t + 1, m), in the basis's coordinates."""
    total = (content * weights[:, None]).sum(2)
    return torch.cat([total, weights], 1) if has_positions else total


class Mixture(torch.autograd.Function):
    """Of scores (repeats, rank, query rank) and content (repeats, d + 1, t + 1, m)."""

    @staticmethod
    def forward(context: Any, scores: Tensor, content: Tensor) -> Tensor:
        query, has_positions = content[:, :, -1], scores.shape[1] > content.shape[1]
        if has_positions:
            query = torch.cat([query, torch.ones_like(query[:, :1])], 1)
        match = scores @ query
        attention = _by_token(content, match).softmax(1)
        context.save_for_backward(scores, content, query, match, attention)
        return _by_row(content, attention, has_positions)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, upstream: Tensor) -> tuple[Tensor | None, Tensor | None]:
        scores, content, query, match, attention = context.saved_tensors
        features, (needs_scores, needs_content) = content.shape[1], context.needs_input_grad
        by_logit = _by_token(content, upstream).mul_(attention)
        by_logit.addcmul_(attention, by_logit.sum(1, keepdim=True), value=-1)
        by_match, by_content = _by_row(content, by_logit, scores.shape[1] > features), None
        if needs_content:
            by_content = attention[:, None] * upstream[:, :features, None]
            by_content.addcmul_(by_logit[:, None], match[:, :features, None])
            by_content[:, :, -1] += scores[:, :, :features].mT @ by_match
        return by_match @ query.mT if needs_scores else None, by_content
