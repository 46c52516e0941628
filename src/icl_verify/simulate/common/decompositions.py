"""Decompositions of a batch of matrices, in chunks. CUDA's solvers fail on a very large batch."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

_MOST_MATRICES = 2**13


def _in_chunks(function: Callable[[Tensor], Sequence[Tensor]], matrices: Tensor) -> list[Tensor]:
    batch = matrices.shape[:-2]
    if matrices.is_cpu or batch.numel() <= _MOST_MATRICES:
        return list(function(matrices))
    chunks = map(function, matrices.flatten(0, -3).split(_MOST_MATRICES))
    return [torch.cat(parts).unflatten(0, batch) for parts in zip(*chunks, strict=True)]


def eigvalsh(matrices: Tensor) -> Tensor:
    return _in_chunks(lambda chunk: [torch.linalg.eigvalsh(chunk)], matrices)[0]


def eigh(matrices: Tensor) -> list[Tensor]:
    """The eigenvalues, and the eigenvectors as columns."""
    return _in_chunks(torch.linalg.eigh, matrices)


def svdvals(matrices: Tensor) -> Tensor:
    return _in_chunks(lambda chunk: [torch.linalg.svdvals(chunk)], matrices)[0]
