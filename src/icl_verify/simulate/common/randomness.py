"""Named random streams.

Every draw is made on the CPU from a stream that is named by what it is for. So a repeat's data do
not depend on the device, on the other repeats in its batch, or on what ran before it, and two
experiments are paired exactly when they name the same stream.
"""

import hashlib
import math
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
import torch
from torch import Generator, Tensor

Design = Literal["gaussian", "rademacher", "uniform", "student", "sparse"]
# Those that are sub-Gaussian with the Gaussian's own norm.
DESIGNS: tuple[Design, ...] = ("gaussian", "rademacher", "uniform")
SPARSE_SIZE = 10  # of a sparse draw that is not 0
_STUDENT_FREEDOM = 5
_EIGHT_SIGNS = 2 * np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], 1).astype(np.float32) - 1
# A K for which P(|x| > k) <= 2 exp(-k^2/K^2). Student's t has none.
SUB_GAUSSIAN_NORMS = dict.fromkeys(DESIGNS, math.sqrt(2)) | {
    "sparse": SPARSE_SIZE / math.sqrt(math.log(2 * SPARSE_SIZE**2))
}


def stream(*name: object) -> Generator:
    digest = hashlib.blake2b(repr(name).encode(), digest_size=8).digest()
    return Generator().manual_seed(int.from_bytes(digest, "big"))


def streams(repeats: Iterable[int], *name: object) -> list[Generator]:
    """One independent stream for each repeat."""
    return [stream(*name, repeat) for repeat in repeats]


def normal(generators: Sequence[Generator], *shape: int) -> Tensor:
    """Standard normal draws, (repeats, *shape)."""
    draws = torch.empty(len(generators), *shape)
    for place, generator in zip(draws, generators, strict=True):
        place.normal_(generator=generator)
    return draws


def uniform(generators: Sequence[Generator], *shape: int) -> Tensor:
    """Uniform draws on [-1, 1), (repeats, *shape)."""
    return 2 * torch.stack([torch.rand(shape, generator=generator) for generator in generators]) - 1


def signs(generators: Sequence[Generator], *shape: int) -> Tensor:
    """Rademacher draws, (repeats, *shape)."""
    return torch.where(uniform(generators, *shape) < 0, -1.0, 1.0)


def many_signs(generator: Generator, *shape: int) -> Tensor:
    """Eight to a random byte, which is ten times as fast as a draw for each."""
    count = math.prod(shape)
    octets = torch.randint(256, (-(-count // 8),), generator=generator, dtype=torch.uint8)
    return torch.from_numpy(_EIGHT_SIGNS.take(octets.numpy(), 0).ravel()[:count]).view(shape)


def isotropic(design: Design, generators: Sequence[Generator], *shape: int) -> Tensor:
    """Independent draws of mean 0 and variance 1, (repeats, *shape)."""
    if design == "uniform":
        return math.sqrt(3) * uniform(generators, *shape)
    if design == "sparse":
        draws = uniform(generators, *shape)
        return SPARSE_SIZE * draws.sign() * (draws.abs() < SPARSE_SIZE**-2)
    if design == "student":
        squares = normal(generators, _STUDENT_FREEDOM, *shape).square().sum(1)
        return normal(generators, *shape) * torch.sqrt((_STUDENT_FREEDOM - 2) / squares)
    return (normal if design == "gaussian" else signs)(generators, *shape)
