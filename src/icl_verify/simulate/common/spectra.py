"""Singular values of random contexts."""

from dataclasses import dataclass

import torch
from torch import Tensor

from icl_verify.simulate.common.randomness import streams
from icl_verify.simulate.common.variation import AS_PRINTED, Variation
from icl_verify.simulate.execution.experiment import Result, batches, collect
from icl_verify.simulate.execution.runner import Runner


def singular_values(matrices: Tensor) -> Tensor:
    """Smallest first, one per column, so a wide matrix has zeros.

    Goes through the Gram matrix in float64, which is much faster than an SVD for tall matrices.
    """
    matrices = matrices.double()
    rows, columns = matrices.shape[-2:]
    values: Tensor = torch.linalg.eigvalsh(matrices.mT @ matrices).clamp(min=0).sqrt()
    values[..., : max(0, columns - rows)] = 0
    return values


def spectrum_bytes(rows: int, columns: int) -> int:
    """One matrix in float32, and again in float64."""
    return 12 * rows * columns


def after_worst_attack(spectra: Tensor, eps: float) -> Tensor:
    """The spectrum after the attack of Frobenius norm eps that lowers sigma_min the most.

    That attack has rank one, and takes exactly eps off the smallest singular value.
    """
    attacked = spectra.clone()
    attacked[..., 0] = (spectra[..., 0] - eps).clamp(min=0)
    return attacked


@dataclass(frozen=True, kw_only=True)
class ContextSpectrum:
    """Results, an entry per context: `sigma_min` and `sigma_max`."""

    stored = True

    t: int
    d: int = 5
    variation: Variation = AS_PRINTED
    contexts: int = 10_000
    seed: int = 0

    @property
    def least_bytes(self) -> int:
        return spectrum_bytes(self.t, self.d) + 16 * self.contexts

    def run(self, runner: Runner) -> Result:
        generators = streams([0], self.seed, "spectrum", self.t, self.d, self.variation.design)

        def extremes(count: int) -> dict[str, Tensor]:
            (contexts,) = self.variation.inputs(generators, count, self.t, self.d)
            spectra = singular_values(contexts.to(runner.device))
            return {"sigma_min": spectra[:, 0], "sigma_max": spectra[:, -1]}

        return collect(extremes(len(batch)) for batch in batches(self.contexts, self.t * self.d))
