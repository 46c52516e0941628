"""Singular values of Gaussian contexts."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Generator, Tensor

from icl_verify.simulate.lab import Lab, Result, batches, collect
from icl_verify.simulate.randomness import normal, streams


def singular_values(matrices: Tensor) -> Tensor:
    """Smallest first, one per column, so a wide matrix has zeros.

    Goes through the Gram matrix in float64, which is much faster than an SVD for tall matrices.
    """
    matrices = matrices.double()
    rows, columns = matrices.shape[-2:]
    values: Tensor = torch.linalg.eigvalsh(matrices.mT @ matrices).clamp(min=0).sqrt()
    values[..., : max(0, columns - rows)] = 0
    return values


def draw_spectra(
    generators: Sequence[Generator], *, contexts: int, t: int, d: int, device: torch.device
) -> Tensor:
    """Singular values of t x d Gaussian matrices, (repeats, contexts, d)."""
    parts = [
        singular_values(normal(generators, len(batch), t, d).to(device))
        for batch in batches(contexts, t * d)
    ]
    return torch.cat(parts, dim=1)


def after_worst_attack(spectra: Tensor, eps: float) -> Tensor:
    """The spectrum after the attack of Frobenius norm eps that lowers sigma_min the most.

    That attack has rank one, and takes exactly eps off the smallest singular value.
    """
    attacked = spectra.clone()
    attacked[..., 0] = (spectra[..., 0] - eps).clamp(min=0)
    return attacked


@dataclass(frozen=True, kw_only=True)
class ContextSpectrum:
    """Result, an entry per context: `sigma_min` after the worst attack of size eps."""

    t: int
    d: int = 5
    eps: float = 0.0
    contexts: int = 10_000
    seed: int = 0

    def run(self, lab: Lab) -> Result:
        generators = streams([0], self.seed, "spectrum", self.t, self.d)
        (spectra,) = draw_spectra(
            generators, contexts=self.contexts, t=self.t, d=self.d, device=lab.device
        )
        return collect([{"sigma_min": after_worst_attack(spectra, self.eps)[:, 0]}])
