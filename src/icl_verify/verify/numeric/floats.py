"""An expression's value at many points at once, in plain floats."""

import operator
from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from typing import Any

import numpy as np
import scipy.special
from numpy.typing import NDArray
from sympy import Expr, Float, Rational, Symbol

from icl_verify.verify.numeric.program import fold, run

Floats = NDArray[np.float64]


@lru_cache(4096)
def _number(node: Expr) -> Any:
    return np.float64(node if node.is_extended_real else np.nan)


_NUMPYS = "exp log floor sin cos tan sinh cosh tanh sign"
_RULES: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in _NUMPYS.split()},
    **{name: getattr(scipy.special, name) for name in ("erf", "erfc", "gamma")},
    "Number": _number,
    "Add": fold(operator.add),
    "Mul": fold(operator.mul),
    "Max": fold(np.maximum),
    "Min": fold(np.minimum),
    "Whole": lambda node, base: base ** _number(node.exp),
    "Pow": np.power,
    "Abs": np.abs,
    "ceiling": np.ceil,
    "cot": lambda x: 1 / np.tan(x),
    "atan": np.arctan,
    "log_or_zero": lambda x: np.log(np.where(x == 0, 1, x)),
    "factorial": lambda n: scipy.special.gamma(n + 1),
    "binomial": scipy.special.binom,
}


def every_part(expression: Expr, columns: Mapping[Symbol, Any]) -> list[Floats]:
    with np.errstate(all="ignore"):
        return run(expression, _RULES, lambda symbol: np.asarray(columns[symbol], float))


def approximate(expression: Expr, columns: Mapping[Symbol, Any]) -> Floats:
    """NaN where it is undefined."""
    return np.asarray(every_part(expression, columns)[-1])


def numerically(expression: Expr, columns: Mapping[Symbol, Any]) -> Floats:
    """The same for any expression. What has no fast rule is left to SymPy, a point at a time."""
    try:
        return approximate(expression, columns)
    except NotImplementedError:
        symbols = list(expression.free_symbols)

    @cache
    def value_at(*point: float) -> float:
        # At a large whole number SymPy would add up, say, every term of a harmonic sum.
        numbers = (Rational(x) if abs(x) < 1e4 else Float(x, 30) for x in point)
        value = expression.subs(zip(symbols, numbers, strict=True)).evalf(17)
        return float(value) if value.is_extended_real and value.is_number else np.nan

    with np.errstate(all="ignore"):
        return np.asarray(np.vectorize(value_at, [float])(*(columns[name] for name in symbols)))
