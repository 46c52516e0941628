"""The second stage of pretraining: ridge regression on the attention matrix Gamma.

A task's prediction is q' Gamma h, for its query's features q and its context's summary h. So the
design matrix has the rows q ⊗ h, and a product with it costs two small matrix products.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

_TOLERANCE = 3e-3  # of the residual, relative to its start, in the preconditioner's norm
_MOST_ITERATIONS = 2000
# Along an axis whose curvature is below this share of the ridge, Gamma moves no prediction.
_UNSEEN = 0.03
# With fewer tasks than this, a direct solve in the dual is cheaper than iterating.
_FEW_TASKS = 1200
_CACHED = 2**16  # numbers in a block of rows that stays in a core's cache


def fit_gamma(queries: Tensor, summaries: Tensor, y: Tensor, ridge: float) -> Tensor:
    """Minimises mean (y - q' Gamma h)^2 + ridge |Gamma|^2. NaN if it does not converge."""
    solve = _in_the_dual if len(y) < _FEW_TASKS else _by_conjugate_gradients
    return solve(queries, summaries, y, ridge).to(queries.dtype)


def textbook_fit(queries: Tensor, summaries: Tensor, y: Tensor, ridge: float) -> Tensor:
    """The plain twin: the normal equations of the tasks-by-m^2 design matrix."""
    design = (queries.double()[:, :, None] * summaries.double()[:, None, :]).flatten(1)
    gram = design.T @ design / len(y)
    gram.diagonal().add_(ridge)
    moments = design.T @ y.double() / len(y)
    solution = torch.cholesky_solve(moments[:, None], torch.linalg.cholesky(gram))
    return solution.view(queries.shape[1], -1).to(queries.dtype)


def _in_the_dual(queries: Tensor, summaries: Tensor, y: Tensor, ridge: float) -> Tensor:
    queries, summaries, y = queries.double(), summaries.double(), y.double()
    kernel = (queries @ queries.T) * (summaries @ summaries.T)
    kernel.diagonal().add_(ridge * len(y))
    weights: Tensor = torch.linalg.solve(kernel, y)
    return queries.T @ (weights[:, None] * summaries)


def _blocks(rows: Tensor, width: int) -> tuple[Tensor, ...]:
    return tuple(rows.float().split(max(256, _CACHED // width) if rows.is_cpu else len(rows)))


def _principal_axes(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Second moments, the least first, and their axes."""
    gram = sum((block.T @ block).double() for block in _blocks(rows, rows.shape[1]))
    moments, axes = torch.linalg.eigh(gram / len(rows))
    return moments.clamp(min=0), axes


def _by_conjugate_gradients(queries: Tensor, summaries: Tensor, y: Tensor, ridge: float) -> Tensor:
    (q_moments, q_axes), (h_moments, h_axes) = map(_principal_axes, (queries, summaries))
    q_kept = ~(q_moments * h_moments[-1] < _UNSEEN * ridge)
    h_kept = ~(h_moments * q_moments[-1] < _UNSEEN * ridge)
    q_moments, q_axes = q_moments[q_kept], q_axes[:, q_kept]
    h_moments, h_axes = h_moments[h_kept], h_axes[:, h_kept]
    # In those axes, float32 keeps every scale.
    q_blocks, h_blocks = (
        [block @ axes for block in _blocks(rows, len(axes))]
        for rows, axes in ((queries, q_axes.float()), (summaries, h_axes.float()))
    )
    # A query is independent of its context, so the Hessian is close to a Kronecker product.
    preconditioner = torch.outer(q_moments, h_moments) + ridge

    def correlate(values: Iterable[Tensor]) -> Tensor:
        total = torch.zeros_like(preconditioner, dtype=torch.float32)
        for q, h, own in zip(q_blocks, h_blocks, values, strict=True):
            total.addmm_((q * own[:, None]).T, h)
        return total.double() / len(y)

    def predict(gamma: Tensor) -> Iterable[Tensor]:
        """Lazily, so that a block is still in the cache when it is correlated."""
        turned = gamma.float().T
        return ((h @ turned).mul_(q).sum(1) for q, h in zip(q_blocks, h_blocks, strict=True))

    residual = correlate(_blocks(y, queries.shape[1]))
    gamma, heading = torch.zeros_like(residual), residual / preconditioner
    first = size = (residual * heading).sum()
    for _ in range(_MOST_ITERATIONS):
        if size <= _TOLERANCE**2 * first:
            return q_axes @ gamma @ h_axes.T
        curved = correlate(predict(heading)) + ridge * heading
        step = size / (heading * curved).sum()
        gamma, residual = gamma + step * heading, residual - step * curved
        previous, size = size, (residual.square() / preconditioner).sum()
        heading = residual / preconditioner + size / previous * heading
    return gamma.new_full((len(q_axes), len(h_axes)), torch.nan)
