"""A few rows times a large square weight: the products that a low-rank step spends its time on."""

from typing import Protocol

import torch
from torch import Tensor

_BAND_ROWS = 256


class Product(Protocol):
    def __call__(self, rows: Tensor, weight: Tensor, transposed: bool = False) -> Tensor: ...


def product(rows: Tensor, weight: Tensor, transposed: bool = False) -> Tensor:
    return rows @ (weight.mT if transposed else weight)


def training_product(rows: Tensor, weight: Tensor, transposed: bool = False) -> Tensor:
    """The same product. Its backward pass overwrites weight.grad, reusing the buffer.

    These products wait on memory, not arithmetic. The weight is cut into bands of rows, as Adam's
    update cuts it, so that each thread finds its own band in its own cache at every pass.
    """
    width = weight.shape[-1]
    bands = width // _BAND_ROWS if width % _BAND_ROWS == 0 else 1

    def row_bands(matrix: Tensor) -> Tensor:
        return torch.unflatten(matrix, 1, (bands, -1))

    def column_bands(matrix: Tensor) -> Tensor:
        return torch.unflatten(matrix, 2, (bands, -1)).transpose(1, 2)

    def write_gradient(upstream: Tensor) -> None:
        left, right = (upstream, rows.detach()) if transposed else (rows.detach(), upstream)
        if weight.grad is None:
            weight.grad = torch.empty_like(weight, memory_format=torch.contiguous_format)
        torch.matmul(column_bands(left).mT, right[:, None], out=row_bands(weight.grad))

    if transposed:
        result = (rows[:, None] @ row_bands(weight.detach()).mT).transpose(1, 2).flatten(2)
    else:
        result = (column_bands(rows) @ row_bands(weight.detach())).sum(1)
    result.register_hook(write_gradient)
    return result
