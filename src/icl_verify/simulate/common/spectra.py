"""Singular values of random contexts."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Generator, Tensor

from icl_verify.simulate.common.decompositions import eigvalsh
from icl_verify.simulate.common.randomness import normal, streams
from icl_verify.simulate.common.variation import AS_PRINTED, Variation
from icl_verify.simulate.execution.experiment import Result, batches, collect
from icl_verify.simulate.execution.runner import Runner


def singular_values(matrices: Tensor) -> Tensor:
    """Smallest first, one per column, so a wide matrix has zeros.

    Goes through the Gram matrix in float64, which is much faster than an SVD for tall matrices.
    """
    matrices = matrices.double()
    rows, columns = matrices.shape[-2:]
    values = eigvalsh(matrices.mT @ matrices).clamp(min=0).sqrt()
    values[..., : max(0, columns - rows)] = 0
    return values


def _is_shortened(variation: Variation, t: int, d: int) -> bool:
    return variation.design == "gaussian" and t > 4 * d


def gram_root(variation: Variation, generator: Generator, count: int, t: int, d: int) -> Tensor:
    """Matrices R, (count, rows, d), whose R'R has the law of X'X for a context X of t inputs.

    For a long Gaussian context it is Bartlett's triangle (1933), so that the cost is free of t.
    """
    if not _is_shortened(variation, t, d):
        return variation.inputs([generator], count, t, d)[0]
    random = np.random.default_rng(int(torch.randint(2**62, (), generator=generator)))
    diagonal = torch.from_numpy(random.chisquare(t - np.arange(d), (count, d))).sqrt()
    return variation.mixed(normal([generator], count, d, d)[0].triu(1) + diagonal.diag_embed())


def root_size(variation: Variation, t: int, d: int) -> int:
    return d * (d if _is_shortened(variation, t, d) else t)


def spectrum_bytes(variation: Variation, t: int, d: int) -> int:
    """One root in float32, and again in float64."""
    return 12 * root_size(variation, t, d)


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
        return spectrum_bytes(self.variation, self.t, self.d) + 16 * self.contexts

    def run(self, runner: Runner) -> Result:
        (generator,) = streams([0], self.seed, "spectrum", self.t, self.d, self.variation.design)

        def extremes(count: int) -> dict[str, Tensor]:
            roots = gram_root(self.variation, generator, count, self.t, self.d)
            spectra = singular_values(roots.to(runner.device))
            return {"sigma_min": spectra[:, 0], "sigma_max": spectra[:, -1]}

        size = root_size(self.variation, self.t, self.d)
        return collect(extremes(len(batch)) for batch in batches(self.contexts, size))
