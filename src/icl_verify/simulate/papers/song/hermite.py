"""Hermite polynomials, scaled to unit variance under the standard Gaussian."""

import itertools
import math
from functools import reduce

import torch
from torch import Tensor


def hermite(z: Tensor, degree: int) -> list[Tensor]:
    """He_p(z)/sqrt(p!) for p = 0..degree."""
    values = [torch.ones_like(z), z]
    for p in range(1, degree):
        values.append((z * values[p] - math.sqrt(p) * values[p - 1]) / math.sqrt(p + 1))
    return values[: degree + 1]


def powers(r: int, degree: int) -> Tensor:
    """The degree in each of r coordinates of every product of total degree 2..degree."""
    return torch.tensor(
        [
            [chosen.count(coordinate) for coordinate in range(r)]
            for total in range(2, degree + 1)
            for chosen in itertools.combinations_with_replacement(range(r), total)
        ]
    )


def basis(x: Tensor, degree: int) -> Tensor:
    """An orthonormal basis of the tasks' span: (..., r) gives (..., basis size)."""
    tables = [hermite(coordinate.contiguous(), degree) for coordinate in x.unbind(-1)]
    columns = [
        reduce(torch.mul, (table[p] for table, p in zip(tables, row, strict=True) if p))
        for row in powers(x.shape[-1], degree).tolist()
    ]
    return torch.stack(columns, -1)
