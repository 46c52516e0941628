"""The linear predictor that a transformer comes closest to on one context (He & Xing, Eq. 12)."""

import torch
from torch import Tensor

from icl_verify.simulate.common.attack import Predictor


def effective_weight(predict: Predictor, context: Tensor, queries: Tensor) -> Tensor:
    """Least squares of the predictions on the queries, (repeats, d).

    context (repeats, t, d + 1) is shared by the queries (repeats, m, d).
    """
    query_tokens = torch.nn.functional.pad(queries, (0, 1))[:, :, None]
    examples = context[:, None].expand(-1, queries.shape[1], -1, -1)
    predictions = predict(torch.cat([examples, query_tokens], dim=2))
    weight: Tensor = torch.linalg.solve(queries.mT @ queries, queries.mT @ predictions[..., None])
    return weight[..., 0]
