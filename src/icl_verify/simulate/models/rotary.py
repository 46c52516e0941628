"""Rotary positional encoding (Su et al., 2021), in its half-split form."""

import torch
from torch import Tensor

_BASE = 10_000.0


def rotate(vectors: Tensor, positions: Tensor) -> Tensor:
    """Turns each pair (i, i + width/2) of `vectors` by an angle that grows with the position.

    `positions` broadcasts against every axis of `vectors` but the last.
    """
    half = vectors.shape[-1] // 2
    pairs = torch.arange(half, device=vectors.device, dtype=vectors.dtype)
    angles = positions[..., None] * _BASE ** (-pairs / half)
    cos, sin = angles.cos(), angles.sin()
    first, second = vectors[..., :half], vectors[..., half:]
    return torch.cat([first * cos - second * sin, first * sin + second * cos], dim=-1)
