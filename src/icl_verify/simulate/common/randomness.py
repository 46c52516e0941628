"""Named random streams.

Every draw is made on the CPU from a stream that is named by what it is for. So a repeat's data do
not depend on the device, on the other repeats in its batch, or on what ran before it, and two
experiments are paired exactly when they name the same stream.
"""

import hashlib
import math
from collections.abc import Iterable, Sequence
from typing import Literal, get_args

import torch
from torch import Generator, Tensor

Design = Literal["gaussian", "rademacher", "uniform"]
DESIGNS: tuple[Design, ...] = get_args(Design)


def stream(*name: object) -> Generator:
    digest = hashlib.blake2b(repr(name).encode(), digest_size=8).digest()
    return Generator().manual_seed(int.from_bytes(digest, "big"))


def streams(repeats: Iterable[int], *name: object) -> list[Generator]:
    """One independent stream for each repeat."""
    return [stream(*name, repeat) for repeat in repeats]


def normal(generators: Sequence[Generator], *shape: int) -> Tensor:
    """Standard normal draws, (repeats, *shape)."""
    return torch.stack([torch.randn(shape, generator=generator) for generator in generators])


def uniform(generators: Sequence[Generator], *shape: int) -> Tensor:
    """Uniform draws on [-1, 1), (repeats, *shape)."""
    return 2 * torch.stack([torch.rand(shape, generator=generator) for generator in generators]) - 1


def signs(generators: Sequence[Generator], *shape: int) -> Tensor:
    """Rademacher draws, (repeats, *shape)."""
    return torch.where(uniform(generators, *shape) < 0, -1.0, 1.0)


def isotropic(design: Design, generators: Sequence[Generator], *shape: int) -> Tensor:
    """Independent draws of mean 0 and variance 1, (repeats, *shape)."""
    if design == "uniform":
        return math.sqrt(3) * uniform(generators, *shape)
    return (normal if design == "gaussian" else signs)(generators, *shape)
