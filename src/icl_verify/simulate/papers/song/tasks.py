"""Prompts whose labels are a polynomial of one direction in a subspace."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import torch
from numpy.polynomial.hermite_e import herme2poly
from torch import Generator, Tensor

from icl_verify.errors import InputError
from icl_verify.simulate.common.attack import direction
from icl_verify.simulate.common.randomness import isotropic, many_signs, normal, stream
from icl_verify.simulate.common.variation import AS_PRINTED, Variation

# A chunk's size depends on neither d nor the learner, so all of them meet the same tasks.
_CHUNK_INPUTS, _CHUNK_LABELS = 2**14, 2**19


class Prompts(NamedTuple):
    """The tasks of a group share their context inputs, and nothing else."""

    inputs: Tensor  # (groups, N, d)
    labels: Tensor  # (groups, tasks, N)
    queries: Tensor  # (groups, tasks, queries, d)
    truth: Tensor  # (groups, tasks, queries)
    responses: Tensor  # the truth with its noise
    beta: Tensor  # (groups, tasks, r)
    coefficients: Tensor  # (groups, tasks, P - 1), of the unit-variance He_2..He_P

    def to(self, device: torch.device) -> "Prompts":
        return Prompts(*(tensor.to(device) for tensor in self))

    def first(self, groups: int) -> "Prompts":
        return Prompts(*(tensor[:groups] for tensor in self))


@cache
def _in_powers(degree: int) -> list[list[float]]:
    """The unit-variance He_2..He_degree, each as its factors on 1, z, z^2 and so on."""
    rows = (herme2poly([0] * p + [math.factorial(p) ** -0.5]) for p in range(2, degree + 1))
    return [[*row, *[0.0] * (degree + 1 - len(row))] for row in rows]


@dataclass(frozen=True, kw_only=True)
class Family:
    """f(x) = sum of c_p He_p(<beta, x>) over p = 2..P, and labels f(x) ± tau.

    beta is uniform on the sphere of the first r coordinates. The degrees share a variance of 1
    equally. c_2 is positive, and each other coefficient has a random sign.
    """

    r: int = 2
    P: int = 2
    d: int = 16
    tau: float = 0.1
    variation: Variation = AS_PRINTED  # its noise is on the context's labels, beside tau

    def __post_init__(self) -> None:
        if self.r > self.d:
            raise InputError(
                f"A subspace of rank r={self.r} does not fit in d={self.d} dimensions. "
                "Lower r or raise d."
            )

    def mean_square(self, p: int) -> float:
        """E c_p^2."""
        return 1 / (math.factorial(p) * (self.P - 1))

    def link(self, coefficients: Tensor, z: Tensor) -> Tensor:
        """Each task's polynomial: (..., P - 1) and (..., points) give (..., points)."""
        factors = coefficients @ z.new_tensor(_in_powers(self.P))
        values = z * factors[..., -1:]
        for power in reversed(range(1, self.P)):
            values.add_(factors[..., power, None]).mul_(z)
        return values.add_(factors[..., :1])

    def prompts(
        self, *name: object, groups: int, length: int, tasks: int = 1, queries: int = 1
    ) -> Iterator[Prompts]:
        """`groups` groups of `tasks` prompts each, in chunks. `name` names the random stream."""
        inside, outside = (stream(*name, part) for part in ("subspace", "complement"))
        fitting = min(
            _CHUNK_INPUTS // (length + tasks * queries), _CHUNK_LABELS // (length * tasks)
        )
        size = max(1, fitting)
        for start in range(0, groups, size):
            yield self._draw(inside, outside, min(size, groups - start), tasks, length, queries)

    def _draw(
        self, inside: Generator, outside: Generator, groups: int, tasks: int, *counts: int
    ) -> Prompts:
        def points(*shape: int) -> Tensor:
            parts, design = ((inside, self.r), (outside, self.d - self.r)), self.variation.design
            drawn = [isotropic(design, [generator], *shape, size)[0] for generator, size in parts]
            return self.variation.mixed(torch.cat(drawn, -1))

        def noisy(values: Tensor) -> Tensor:
            return values.add_(many_signs(inside, *values.shape), alpha=self.tau)

        beta = direction(torch.randn(groups, tasks, self.r, generator=inside), (-1,))
        coefficients = many_signs(inside, groups, tasks, self.P - 1) / math.sqrt(self.P - 1)
        coefficients[..., 0].abs_()
        inputs, queries = points(groups, counts[0]), points(groups, tasks, counts[1])
        labels = noisy(self.link(coefficients, beta @ inputs[..., : self.r].mT.contiguous()))
        if self.variation.noise:
            labels.add_(normal([inside], *labels.shape)[0], alpha=self.variation.noise)
        truth = self.link(coefficients, (queries[..., : self.r] * beta[:, :, None]).sum(-1))
        return Prompts(inputs, labels, queries, truth, noisy(truth.clone()), beta, coefficients)
