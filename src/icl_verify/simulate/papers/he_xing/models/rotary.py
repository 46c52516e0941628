"""Rotary positional encoding (Su et al., 2021), in its half-split form."""

import torch
from torch import Tensor

_BASE = 10_000.0


def rotate(vectors: Tensor, positions: Tensor) -> Tensor:
    """Turns each pair (i, i + width/2) of `vectors` by an angle that grows with the position.

    `positions` broadcasts against every axis of `vectors` but the last.
    """
    angles = _angles(positions, vectors)
    (first, second), cos, sin = vectors.chunk(2, -1), angles.cos(), angles.sin()
    return torch.cat([first * cos - second * sin, first * sin + second * cos], dim=-1)


def scores_by_offset(keys: Tensor, queries: Tensor, t: int) -> Tensor:
    """Key rows that stand t to 0 places before the query rows: (repeats, t + 1, keys, queries).

    A score depends only on that offset. The rows are multiplied first, so none is turned t times.
    """
    angles = _angles(torch.arange(-t, 1, device=keys.device), keys)
    first, second = queries.chunk(2, -1)
    both = torch.stack([queries, torch.cat([second, -first], -1)], 2)
    waves = torch.cat([angles.cos()] * 2 + [angles.sin()] * 2, -1)
    products = (keys[:, :, None, None] * both[:, None]).flatten(3)
    return (products @ waves.T).permute(0, 3, 1, 2)


def _angles(positions: Tensor, vectors: Tensor) -> Tensor:
    half = vectors.shape[-1] // 2
    pairs = torch.arange(half, device=vectors.device, dtype=vectors.dtype)
    angles: Tensor = positions[..., None] * _BASE ** (-pairs / half)
    return angles
