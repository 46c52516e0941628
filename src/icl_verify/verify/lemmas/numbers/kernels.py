"""The tensor operations of a lemma. What is undefined comes out as NaN, and never as an error.

Every value is (rows, batch, *shape). Either of the first two may be 1.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from icl_verify.simulate.common.decompositions import eigh, eigvalsh, svdvals
from icl_verify.verify.lemmas.numbers import special

_ASYMMETRY = 1e-9
_SOFTNESS = torch.tensor([0.03, 1e-9, 0.01, 0.1, 1e-9, 0.03, 0.003], dtype=torch.float64)


def padded(value: Tensor, rank: int) -> Tensor:
    """So that a number meets each entry of something of that rank."""
    missing = rank + 2 - value.ndim
    return value.reshape(*value.shape, *[1] * missing) if missing > 0 else value


def joined(values: Sequence[Tensor]) -> Tensor:
    batch = max(value.shape[1] for value in values)
    return torch.cat([value.expand(-1, batch, *value.shape[2:]) for value in values])


def taken(table: Tensor, places: Tensor) -> Tensor:
    """Rows of a table. `places` is (rows, batch), and is -1 where there is none."""
    if not len(table):
        return table.new_full((*places.shape, *table.shape[2:]), math.nan)
    batch = torch.arange(table.shape[1])
    return table[places, batch].masked_fill(padded(places < 0, table.ndim - 2), math.nan)


def power(base: Tensor, exponent: Tensor) -> Tensor:
    """At a base of 0 it has no slope, where the true one may be infinite."""
    if not (is_zero := base == 0).any():
        return base**exponent
    return torch.where(is_zero, (base**exponent).detach(), base.masked_fill(is_zero, 1) ** exponent)


def _xlog(factor: Tensor, inside: Tensor) -> Tensor:
    return factor * torch.where((factor == 0) & (inside == 0), 1, inside).log()


def _gamma(x: Tensor) -> Tensor:
    value = x.lgamma().exp() * torch.where((x < 0) & (x.floor() % 2 == 1), -1, 1)
    return torch.where(x == x.round(), value + (value.round() - value).detach(), value)


def _binomial(n: Tensor, k: Tensor) -> Tensor:
    signs = [torch.where((x < 0) & (x.floor() % 2 == 1), -1, 1) for x in (n + 1, k + 1, n - k + 1)]
    size = ((n + 1).lgamma() - (k + 1).lgamma() - (n - k + 1).lgamma()).exp()
    value = size * signs[0] * signs[1] * signs[2]
    return torch.where((n == n.round()) & (k == k.round()), value.round(), value)


def _log_to_base(x: Tensor, base: Tensor) -> Tensor:
    ratio = x.log() / base.log()
    return ratio + torch.where(base ** ratio.round() == x, ratio.round() - ratio, 0).detach()


_TORCHS = "exp log abs floor ceil sin cos tan atan sinh cosh tanh erf erfc"
BY_ENTRY: dict[str, Callable[..., Tensor]] = {
    **{name: getattr(torch, name) for name in _TORCHS.split()},
    "sqrt": lambda x: x.sqrt() if x.all() else x.masked_fill(x == 0, 1).sqrt() * (x != 0),
    "sign": lambda x: x.sign() + 0 * x,
    "Gamma": _gamma,
    "binomial": _binomial,
    "logb": _log_to_base,
    "xlog": _xlog,
    "max": torch.maximum,
    "min": torch.minimum,
    "softmax": lambda x: x.softmax(-1),
    "diag": torch.diag_embed,
    "indicator": lambda x: x,
    **special.BY_ENTRY,
}


def _leaking(chosen: Callable[..., Tensor], other: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def function(*values: Tensor) -> Tensor:
        value = chosen(*values)
        leak = (other(*values) - value).nan_to_num(0, 0, 0)
        return value + 0.1 * (leak - leak.detach())

    return function


# The same values, with a tenth of the slope taken from the branch that was not chosen. An equation
# that breaks only beyond a kink has no gap before it, and this leads the ascent there.
LEAKING = {
    "max": _leaking(torch.maximum, torch.minimum),
    "min": _leaking(torch.minimum, torch.maximum),
    "abs": _leaking(torch.abs, lambda x: -x.abs()),
}


def norm(x: Tensor, order: Tensor | None = None) -> Tensor:
    if order is None or not x.numel():
        return torch.linalg.vector_norm(x.flatten(2), dim=-1)  # type: ignore[no-any-return]
    largest = x.abs().amax(-1).detach().clamp_min(1e-300)
    total = power(x.abs() / largest[..., None], order[..., None]).sum(-1)
    return (largest * power(total, 1 / order)).masked_fill(order <= 0, math.nan)


class _Largest(torch.autograd.Function):
    """Along axis 1. For most starts its slope is shared among the terms that are nearly largest.

    The worst point often has many of them equal, and a slope in only one would zigzag there.
    """

    @staticmethod
    def forward(context: Any, terms: Tensor) -> Tensor:
        largest = terms.amax(1)
        context.save_for_backward(terms, largest)
        return largest

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Tensor:
        terms, largest = context.saved_tensors
        softness = _SOFTNESS.to(terms.device).repeat(terms.shape[2])[: terms.shape[2]]
        weights = (
            (terms - largest[:, None]) / (softness * largest.abs() + 1e-300)[:, None]
        ).softmax(1)
        return weights * gradients[0][:, None]  # type: ignore[no-any-return]


def extreme(terms: Tensor, side: int) -> Tensor:
    return _Largest.apply(terms) if side > 0 else -_Largest.apply(-terms)  # type: ignore[no-any-return]


def guarded(
    function: Callable[[Tensor], Tensor], *, must_be_symmetric: bool = False
) -> Callable[[Tensor], Tensor]:
    """LAPACK would raise an error for the whole batch."""

    def safe(matrix: Tensor) -> Tensor:
        largest = matrix.detach().abs().flatten(2).sum(-1)
        is_bad = ~(largest < 1e150)
        if must_be_symmetric:
            is_bad |= (matrix - matrix.mT).abs().flatten(2).sum(-1) > _ASYMMETRY * largest
        if not is_bad.any():
            return function(matrix)
        eye = torch.eye(*matrix.shape[2:], dtype=matrix.dtype)
        value = function(torch.where(padded(is_bad, 2), eye, matrix))
        return value.masked_fill(padded(is_bad, value.ndim - 2), math.nan)

    return safe


def _real_eigenvalues(matrix: Tensor) -> Tensor:
    values = torch.linalg.eigvals(matrix)
    is_complex = values.imag.abs().amax(-1, True) > _ASYMMETRY * values.abs().amax(-1, True)
    ordered: Tensor = values.real.sort(descending=True).values
    return ordered.masked_fill(is_complex, math.nan)


def _inverse(matrix: Tensor) -> Tensor:
    inverse, info = torch.linalg.inv_ex(matrix)
    return inverse.masked_fill(padded(info != 0, 2), math.nan)  # type: ignore[no-any-return]


def _exponential(matrix: Tensor) -> Tensor:
    is_huge = padded(matrix.detach().abs().flatten(2).sum(-1) > 1e4, 2)
    return torch.matrix_exp(matrix.masked_fill(is_huge, 0).contiguous()).masked_fill(
        is_huge, math.nan
    )


def _rank(matrix: Tensor) -> Tensor:
    """A singular value that is small but not lost in rounding leaves it open."""
    values = svdvals(matrix.detach())
    sure, possible = ((values > share * values[..., :1]).sum(-1) for share in (1e-7, 1e-15))
    return sure.double().masked_fill(sure != possible, math.nan)


class _Spectral(torch.autograd.Function):
    """Its slope is that of Daleckii and Krein, which stays finite at a repeated eigenvalue."""

    @staticmethod
    def forward(context: Any, matrix: Tensor, function: Callable[[Tensor], Tensor]) -> Tensor:
        values, vectors = eigh((matrix + matrix.mT) / 2)
        values = values.masked_fill((values < 0) & (values > -1e-13 * values[..., -1:]), 0)
        context.kept = values, vectors, function
        return vectors * function(values)[..., None, :] @ vectors.mT

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        values, vectors, function = context.kept
        moved = values + 1e-8 * values.abs() + 1e-14 * values.abs().amax(-1, True)
        rises = function(moved)[..., None] - function(values)[..., None, :]
        slopes = rises / (moved[..., None] - values[..., None, :])
        inner = vectors.mT @ (gradients[0] + gradients[0].mT) @ vectors / 2
        return vectors @ (inner * slopes) @ vectors.mT, None


def spectral(function: Callable[[Tensor], Tensor]) -> Callable[[Tensor], Tensor]:
    return guarded(lambda matrix: _Spectral.apply(matrix, function), must_be_symmetric=True)


def least_eigenvalue(matrix: Tensor) -> Tensor:
    return guarded(lambda x: eigvalsh((x + x.mT) / 2)[..., 0], must_be_symmetric=True)(matrix)


OF_MATRIX: dict[str, Callable[[Tensor], Tensor]] = {
    "det": guarded(torch.linalg.det),
    "inv": guarded(_inverse),
    "rank": guarded(_rank),
    "expm": guarded(_exponential),
    "symmetric expm": spectral(torch.exp),
    "logm": spectral(torch.log),
    "sqrtm": spectral(torch.sqrt),
    "singular_values": guarded(svdvals),
    "eigenvalues": guarded(_real_eigenvalues),
    "symmetric eigenvalues": guarded(lambda x: eigvalsh((x + x.mT) / 2).flip(-1)),
}


def real_power(matrix: Tensor, exponent: Tensor) -> Tensor:
    matrix = matrix.expand(*torch.broadcast_shapes(matrix.shape[:2], exponent.shape), -1, -1)
    fixed = exponent.detach()[..., None]
    value = spectral(lambda values: values**fixed)(matrix)
    if not exponent.requires_grad:
        return value
    slope = spectral(lambda values: (values**fixed).xlogy(values))(matrix.detach())
    return value + slope.nan_to_num(0, 0, 0) * padded(exponent - exponent.detach(), 2)


def whole_power(matrix: Tensor, exponent: Tensor) -> Tensor:
    """By repeated squaring, with an exponent for each row."""
    counts = exponent.detach().nan_to_num().round().long()
    if (counts < 0).any():
        matrix = torch.where(padded(counts < 0, 2), OF_MATRIX["inv"](matrix), matrix)
    if counts.numel() == 1:
        return torch.linalg.matrix_power(matrix, abs(int(counts)))  # type: ignore[no-any-return]
    result, counts = torch.eye(matrix.shape[-1], dtype=matrix.dtype) + 0 * matrix, counts.abs()
    while counts.any():
        result = torch.where(padded(counts % 2 == 1, 2), result @ matrix, result)
        matrix, counts = matrix @ matrix, counts // 2
    return result


def _scanned(factors: Tensor, shifts: Tensor) -> Tensor:
    """In a logarithmic number of steps. It overwrites both."""
    reach = 1
    while reach < len(shifts):
        later = factors[reach:]
        shifts[reach:].add_(later * shifts[:-reach])
        later.copy_(later * factors[:-reach])
        reach *= 2
    return shifts


class _Scan(torch.autograd.Function):
    """Its slope is the same kind of recursion, run backward."""

    @staticmethod
    def forward(context: Any, first: Tensor, factors: Tensor, shifts: Tensor) -> Tensor:
        terms = joined([first, shifts.expand(torch.broadcast_shapes(shifts.shape, factors.shape))])
        factors = factors.expand(len(terms) - 1, *factors.shape[1:])
        terms = _scanned(torch.cat([factors[:1], factors]), terms)
        context.save_for_backward(factors, terms)
        return terms

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        factors, terms = context.saved_tensors
        slopes = _scanned(torch.cat([factors, factors[:1]]).flip(0), gradients[0].flip(0)).flip(0)
        return slopes[:1], slopes[1:] * terms[:-1], slopes[1:]


def scan(first: Tensor, factors: Tensor, shifts: Tensor) -> Tensor:
    """All the terms of x[t] = factors[t] x[t-1] + shifts[t]."""
    return _Scan.apply(first, factors, shifts)  # type: ignore[no-any-return]


_STEP, _REACH = 1 / 16, 4.0
_NODES = torch.arange(-_REACH, _REACH + _STEP / 2, _STEP, dtype=torch.float64)[:, None]
NODE_COUNT = len(_NODES)


def nodes(low: Tensor, high: Tensor, *, weights: bool) -> Tensor:
    """The double exponential rule of Takahasi and Mori, as (rows, nodes, batch)."""
    low, high, steps = low[:, None], high[:, None], _NODES.to(low.device)
    inner, slope = math.pi / 2 * steps.sinh(), math.pi / 2 * steps.cosh() * _STEP
    is_open = [bool(end.isinf().all()) for end in (low, high)]
    if all(is_open):
        side = (high.sign() - low.sign()) / 2
        return side * (inner.cosh() * slope if weights else inner.sinh())
    if any(is_open):
        start, side = (high, low.sign()) if is_open[0] else (low, high.sign())
        turn = -side if is_open[0] else side
        return turn * inner.exp() * slope + 0 * start if weights else start + side * inner.exp()
    below, above = (2 * inner).sigmoid(), (-2 * inner).sigmoid()
    if weights:
        return (high - low) * 2 * below * above * slope
    return torch.where(inner < 0, low + (high - low) * below, high - (high - low) * above)


def quadrature(values: Tensor, weights: Tensor, *, is_rough: bool = False) -> Tensor:
    """It is NaN if the ends matter, as they do if it diverges, or if the nodes are too few."""
    is_far = _NODES.to(values.device).abs() > 2.9
    values = values.unflatten(0, (-1, NODE_COUNT))
    parts = values.masked_fill(is_far & ~values.isfinite(), 0) * weights
    sizes = parts.detach().abs()
    total, rough = parts.sum(1), 2 * parts[:, ::2].sum(1)
    fails = ((sizes * is_far).sum(1) > 1e-4 * sizes.sum(1)) | (
        (total - rough).abs() > 0.03 * sizes.sum(1)
    )
    fails |= sizes.amax(1) > 0.3 * sizes.sum(1)
    return (rough if is_rough else total).masked_fill(fails, math.nan)
