"""Each law as a function of standard normal numbers, which a move can change and keep normal."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from scipy import special
from torch import Tensor

from icl_verify.simulate.replay.recording import in_numpy


def noise_shape(law: str, shape: Sequence[int], cells: int, trials: int) -> list[int]:
    """`cells` counts the axes along which draws are independent."""
    if law in ("atoms", "multinomial"):
        return [*shape[:cells], *[trials] * (law == "multinomial")]
    return [*shape[:-1], shape[-1] + 2] if law == "ball" else [*shape]


def _below(z: Tensor) -> Tensor:
    return (z * -math.sqrt(0.5)).erfc_().mul_(0.5)


def _where(is_valid: Tensor, parameter: Tensor) -> Tensor:
    return parameter.masked_fill(~is_valid, math.nan)


def _chance(p: Tensor) -> Tensor:
    return _where((p >= 0) & (p <= 1), p)


def _with_slope(value: Tensor, guide: Tensor) -> Tensor:
    """A count has no slope in its parameters, so the ascent is given that of its mean."""
    return value + (guide - guide.detach()) if guide.requires_grad else value + 0 * guide


def _count(z: Tensor, beyond: Callable[..., Any], *parameters: Tensor) -> Tensor:
    """`beyond` gives the chance of more than a count. The mean is the product of the parameters."""
    mean = math.prod(parameters[1:], start=parameters[0])
    return _with_slope(in_numpy(partial(_least_count, beyond), mean, _below(-z), *parameters), mean)


def _least_count(beyond: Callable[..., Any], centre: Any, share: Any, *values: Any) -> Any:
    reach = 10 * np.sqrt(np.nan_to_num(centre)) + 25
    low, high = np.floor(np.maximum(centre - reach, 0)), np.floor(centre + reach)
    if centre.size == 1 and high - low < share.size:  # one table serves every draw
        counts = np.arange(low.item(), high.item() + 1)
        return low + np.searchsorted(-beyond(counts, *(x.item() for x in values)), -share)
    for _ in range(int(min(2 * reach.max(initial=1), 2**60)).bit_length()):
        middle = np.floor((low + high) / 2)
        is_higher = beyond(middle, *values) > share
        low, high = np.where(is_higher, middle + 1, low), np.where(is_higher, high, middle)
    return high


def _place(rising: Tensor, share: Tensor) -> Tensor:
    """How many of each row's entries are below the share, by bisection."""
    if (length := rising.shape[-1]) == rising.numel():
        return torch.searchsorted(rising.flatten(), share.contiguous()).clamp_max(length - 1)
    rising = rising.expand(*share.shape, length)
    low, high = torch.zeros_like(share).long(), torch.full_like(share, length).long()
    for _ in range(length.bit_length()):
        middle = (low + high) // 2
        is_below = rising.gather(-1, middle.clamp_max(length - 1)[..., None])[..., 0] < share
        low, high = torch.where(is_below, middle + 1, low), torch.where(is_below, high, middle)
    return low.clamp_max(length - 1)


def _more_successes(k: Any, n: Any, p: Any) -> Any:
    return np.where(k < n, special.betainc(k + 1, np.maximum(n - k, 1), p), 0)


def _gamma(z: Tensor, shape: Tensor, rate: Tensor | float) -> Tensor:
    return in_numpy(special.gammainccinv, shape, _below(-z)) / rate


def _category(z: Tensor, chances: Tensor) -> Tensor:
    return _place(chances.detach().cumsum(-1), _below(z))


def _multinomial(z: Tensor, _: Tensor, chances: Tensor) -> Tensor:
    places = _category(z, chances[..., None, :])
    counts = z.new_zeros(*z.shape[:-1], chances.shape[-1])
    return counts.scatter_add_(-1, places, torch.ones_like(z))


def _atoms(z: Tensor, values: Tensor, chances: Tensor) -> Tensor:
    places = _category(z, chances)
    if values.ndim == chances.ndim:
        return values.take_along_dim(places[..., None], -1)[..., 0]
    return values.take_along_dim(places[..., None, None], -2)[..., 0, :]


def _on_a_sphere(z: Tensor, radius: Tensor) -> Tensor:
    return z * (radius[..., None] / z.norm(dim=-1, keepdim=True))  # type: ignore[no-any-return]


def _normal_vector(z: Tensor, mean: Tensor, root: Tensor) -> Tensor:
    if root.shape[2:-2].numel() > 1 or z.ndim < 4:
        return mean + (z[..., None, :] @ root)[..., 0, :]
    return mean + (z.flatten(2, -2) @ root.flatten(2, -2)).reshape(z.shape)


# The variance of a normal law is given as its root.
DRAWS: dict[str, Callable[..., Tensor]] = {
    "normal": lambda z, mean, root: torch.addcmul(mean, root, z),
    "normal vector": _normal_vector,
    "uniform": lambda z, a, b: torch.addcmul(a, _where(b >= a, b - a), _below(z)),
    "rademacher": torch.sign,
    "bernoulli": lambda z, p: _with_slope(
        (z > -torch.special.ndtri(p.detach())).double(), _chance(p)
    ),
    "binomial": lambda z, n, p: _count(z, _more_successes, n, _chance(p)),
    "poisson": lambda z, rate: _count(z, special.pdtrc, _where(rate >= 0, rate)),
    "exponential": lambda z, rate: _below(-z).log_() / -_where(rate > 0, rate),
    "laplace": lambda z, mean, scale: mean - scale * z.sign() * (2 * _below(-z.abs())).log_(),
    "chi2": lambda z, k: _gamma(z, k / 2, 0.5),
    "gamma": _gamma,
    "categorical": lambda z, chances: _category(z, chances) + 1.0 + 0 * chances[..., 0],
    "multinomial": _multinomial,
    "atoms": _atoms,
    "sphere": _on_a_sphere,
    "ball": lambda z, radius: _on_a_sphere(z, radius)[..., :-2],
}
WEIGHTS = {"normal": 1, "rademacher": 1, "chi2": 200, "gamma": 200, "binomial": 60, "poisson": 60}


def rarest(law: str, *parameters: Tensor) -> float:
    """The least chance that a discrete draw has to give one of its values, or to leave it."""
    if law in ("bernoulli", "binomial"):
        chances = torch.minimum(parameters[-1], 1 - parameters[-1])
        chances = chances * parameters[0] if law == "binomial" else chances
    elif law in ("poisson", "categorical", "multinomial", "atoms"):
        chances = parameters[-1] * (parameters[0][..., None] if law == "multinomial" else 1)
    else:
        return math.inf
    chances = chances.detach().mean(1)
    return (
        float(chances.masked_fill(~(chances > 0), math.inf).min()) if chances.numel() else math.inf
    )
