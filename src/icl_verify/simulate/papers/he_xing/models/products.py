"""Rows times a large weight: the products that a low-rank step spends its time on."""

from typing import Protocol

import torch
from torch import Tensor

from icl_verify.simulate.papers.he_xing.models import onednn

_BAND_ROWS = 256


class Product(Protocol):
    def __call__(self, rows: Tensor, weight: Tensor, transposed: bool = False) -> Tensor: ...


def product(rows: Tensor, weight: Tensor, transposed: bool = False) -> Tensor:
    right = weight.mT if transposed else weight
    result: Tensor = (
        onednn.Product.apply(rows, right) if onednn.suits(rows, right) else rows @ right
    )
    return result


def coarse_product(rows: Tensor, weight: Tensor, transposed: bool = False) -> Tensor:
    """For training one model, in bfloat16. The weight itself keeps all its digits."""
    weight.grad = None
    right = weight.mT if transposed else weight
    return (rows[0].bfloat16() @ right[0].bfloat16())[None].to(rows.dtype)


def training_product(rows: Tensor, weight: Tensor, transposed: bool = False) -> Tensor:
    """The same product. Its backward pass overwrites weight.grad, reusing the buffer.

    With few rows it waits on memory, not arithmetic. Then the weight is cut into bands of rows, as
    Adam's update cuts it, so that each thread finds its own band in its own cache at every pass.
    """
    height, is_thin = weight.shape[1], rows.shape[1] < _BAND_ROWS
    is_shared = is_thin and torch.get_num_threads() > 1 and height % _BAND_ROWS == 0
    bands = height // _BAND_ROWS if is_shared else 1

    def row_bands(matrix: Tensor) -> Tensor:
        return torch.unflatten(matrix, 1, (bands, -1))

    def column_bands(matrix: Tensor) -> Tensor:
        return torch.unflatten(matrix, 2, (bands, -1)).transpose(1, 2)

    def write_gradient(upstream: Tensor) -> None:
        left, right = (upstream, rows.detach()) if transposed else (rows.detach(), upstream)
        if bands == 1 and onednn.suits(left.mT, right):
            weight.grad = None  # so that its memory can be taken again
            weight.grad = onednn.multiply(left.mT, right)
            return
        if weight.grad is None:
            weight.grad = torch.empty_like(weight, memory_format=torch.contiguous_format)
        torch.matmul(column_bands(left).mT, right[:, None], out=row_bands(weight.grad))

    if bands == 1:
        result = product(rows, weight.detach(), transposed)
    elif transposed:
        result = (rows[:, None] @ row_bands(weight.detach()).mT).transpose(1, 2).flatten(2)
    else:
        result = (column_bands(rows) @ row_bands(weight.detach())).sum(1)
    result.register_hook(write_gradient)
    return result
