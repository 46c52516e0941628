"""For each recorded operation, the quickest call that writes its result where it stood."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from icl_verify.simulate.replay.recording import Operation

Call = Callable[[], Any]

# These take `out` under the same name in `torch`.
_NAMES_WITH_OUT = """
    abs add addcdiv addcmul all amax amin any argmax bitwise_and bitwise_not bitwise_or bmm cat
    ceil clamp clamp_max clamp_min cos cosh cumsum div eq erf erfc exp expm1 floor gather ge gt
    index_add index_select le lerp log log1p logical_and logical_not logical_or lt maximum mean
    minimum mm mul nan_to_num ne neg pow reciprocal round sgn sigmoid sign sin sinh sqrt stack
    sub sum tanh where
"""
_WITH_OUT = frozenset(_NAMES_WITH_OUT.split())
# NumPy starts sooner. Beyond this size, it is the slower one.
_SMALL = 3000
_BY_ENTRY: dict[str, Any] = {
    **{"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide},
    **{"maximum": np.maximum, "minimum": np.minimum, "sqrt": np.sqrt},
    **{"neg": np.negative, "abs": np.abs, "reciprocal": np.reciprocal},
    **{"eq": np.equal, "ne": np.not_equal, "gt": np.greater, "ge": np.greater_equal},
    **{"lt": np.less, "le": np.less_equal},
    **{"bitwise_and": np.bitwise_and, "bitwise_or": np.bitwise_or, "bitwise_not": np.invert},
}
_PLAIN = (torch.float64, torch.bool)


class BranchedError(Exception):
    """The recorded operations are not those that these numbers call for."""


def prepared(operation: Operation) -> Call:
    kind, function, arguments, options, result, _ = operation
    if call := _on_arrays(operation):
        return call
    if kind.is_in_place:
        return partial(getattr(Tensor, kind.name, function), *arguments, **options)
    if kind.name in _WITH_OUT and (kind.name not in ("sum", "mean") or arguments[1:]):
        return partial(getattr(torch, kind.name), *arguments, **options, out=result)
    if kind.name in ("clone", "_to_copy"):
        return partial(result.copy_, arguments[0])
    if kind.name == "masked_fill":
        source, mask, value = arguments
        filler = torch.as_tensor(value, dtype=result.dtype)
        return partial(torch.where, mask, filler, source, out=result)
    if kind.name == "slice_backward" and not operation.is_overwritten:  # its zeros stay
        gradient, _, axis, *span = arguments
        return partial(
            result[(*[slice(None)] * (axis % result.ndim), slice(*span))].copy_, gradient
        )
    return partial(_through_a_copy, partial(function, *arguments, **options), result)


def _through_a_copy(call: Call, before: Any) -> None:
    now = call()
    for old, new in zip(before, now, strict=True) if isinstance(now, tuple) else [(before, now)]:
        if isinstance(old, Tensor) and old.shape == new.shape:
            old.copy_(new)
        elif isinstance(old, Tensor) or old != new:
            raise BranchedError


def _on_arrays(operation: Operation) -> Call | None:
    kind, _, arguments, options, result, _ = operation
    name, tensors = kind.name.removesuffix("_"), [x for x in arguments if isinstance(x, Tensor)]
    if options or name not in _ON_ARRAYS or not all(x.dtype in _PLAIN for x in tensors):
        return None
    if name == "_local_scalar_dense":
        return partial(_require, tensors[0].numpy(), result)
    if result.dtype not in _PLAIN or result.numel() > _SMALL:
        return None
    given = (x.numpy() if isinstance(x, Tensor) else x for x in arguments)
    return _ON_ARRAYS[name](result.numpy(), *given)


def _require(array: Any, value: Any) -> None:
    if array.item() != value:
        raise BranchedError


def _by_entry(function: Any, out: Any, *given: Any) -> Call | None:
    if len(given) != function.nin:  # a further argument changes the meaning
        return None
    kind = np.result_type(*given)
    arrays = (x if isinstance(x, np.ndarray) else np.array(x, kind) for x in given)
    return partial(function, *arrays, out=out)


def _chosen(out: Any, mask: Any, chosen: Any, other: Any) -> Call:
    def call() -> None:
        out[...] = np.where(mask, chosen, other)

    return call


def _power(out: Any, base: Any, exponent: Any) -> Call | None:
    if not isinstance(base, np.ndarray) or isinstance(exponent, np.ndarray):
        return None
    return {1: partial(np.copyto, out, base), 2: partial(np.square, base, out)}.get(exponent)


def _any(out: Any, array: Any, *axes: Any) -> Call | None:
    return None if axes else lambda: out.fill(np.count_nonzero(array) > 0)


def _reduced(
    function: Any, out: Any, array: Any, axes: Any = (), keeps: bool = False
) -> Call | None:
    if not axes or array.dtype != out.dtype or array.size > _SMALL:
        return None
    return partial(function.reduce, array, tuple(axes), None, out, keeps)


def _finite(out: Any, array: Any, *fillers: Any) -> Call | None:
    def call() -> None:
        out[...] = np.where(np.isfinite(array), array, 0.0)

    return call if fillers == (0, 0, 0) else None


_ON_ARRAYS: dict[str, Callable[..., Call | None]] = {
    **{name: partial(_by_entry, function) for name, function in _BY_ENTRY.items()},
    "where": _chosen,
    "masked_fill": lambda out, source, mask, value: _chosen(out, mask, value, source),
    "clone": lambda out, source: partial(np.copyto, out, source),
    "pow": _power,
    "sum": partial(_reduced, np.add),
    "amax": partial(_reduced, np.maximum),
    "nan_to_num": _finite,
    "any": _any,
    "_local_scalar_dense": lambda *given: None,
}
