"""Two ways to evaluate an expression: fast floats for searching, and intervals for certainty."""

import operator
from collections.abc import Callable, Mapping
from functools import cache, reduce
from typing import Any

import numpy as np
import scipy.special
import sympy
from flint import arb, ctx, fmpq, fmpq_mat
from numpy.typing import NDArray
from sympy import Expr, Function, Matrix, Rational, S, Symbol
from sympy.logic.boolalg import Boolean

Point = dict[Symbol, Rational]
Floats = NDArray[np.float64]

RELATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
_BITS = (128, 2048)


class SingularValue(Function):
    """Arguments: its rank from the largest (0), the number of rows, and the entries by row."""

    is_real = is_nonnegative = True

    @classmethod
    def all_of(cls, matrix: Matrix) -> list[Expr]:
        return [cls(index, matrix.rows, *matrix) for index in range(min(matrix.shape))]


def admits(symbol: Symbol, value: Rational) -> bool:
    """Does `value` have every property that `symbol` was declared with?"""
    return all(getattr(value, f"is_{fact}") == holds for fact, holds in symbol.assumptions0.items())


def _fold(combine: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    return lambda *arguments: reduce(combine, arguments)


# For each function: its value on arrays of floats, and on intervals.
_FUNCTIONS: dict[Any, tuple[Callable[..., Any], Callable[..., Any]]] = {
    sympy.Add: (_fold(operator.add), _fold(operator.add)),
    sympy.Mul: (_fold(operator.mul), _fold(operator.mul)),
    sympy.Max: (_fold(np.maximum), _fold(arb.max)),
    sympy.Min: (_fold(np.minimum), _fold(arb.min)),
    sympy.Pow: (np.power, operator.pow),
    sympy.Abs: (np.abs, abs),
    sympy.exp: (np.exp, arb.exp),
    sympy.log: (np.log, arb.log),
    sympy.erf: (scipy.special.erf, arb.erf),
    sympy.erfc: (scipy.special.erfc, arb.erfc),
    sympy.gamma: (scipy.special.gamma, arb.gamma),
    sympy.ceiling: (np.ceil, arb.ceil),
    sympy.floor: (np.floor, arb.floor),
    sympy.sin: (np.sin, arb.sin),
    sympy.cos: (np.cos, arb.cos),
    sympy.tan: (np.tan, arb.tan),
    sympy.cot: (lambda x: 1 / np.tan(x), arb.cot),
    sympy.atan: (np.arctan, arb.atan),
    sympy.sinh: (np.sinh, arb.sinh),
    sympy.cosh: (np.cosh, arb.cosh),
    sympy.tanh: (np.tanh, arb.tanh),
    sympy.factorial: (lambda n: scipy.special.gamma(n + 1), lambda n: (n + 1).gamma()),
    sympy.binomial: (
        scipy.special.binom,
        lambda n, k: (n + 1).gamma() * (k + 1).rgamma() * (n - k + 1).rgamma(),
    ),
}


def approximate(expression: Expr, columns: Mapping[Symbol, Any]) -> Floats:
    """The value at many points at once. NaN where it is undefined."""

    def walk(node: Expr) -> Any:
        if node.is_Symbol:
            return np.asarray(columns[node], float)
        if node.is_Atom:
            return np.float64(node if node.is_extended_real else np.nan)
        if isinstance(node, SingularValue):
            index, rows, *entries = node.args
            flat = np.stack(np.broadcast_arrays(*map(walk, entries)), axis=-1)
            matrices = np.nan_to_num(flat).reshape(*flat.shape[:-1], int(rows), -1)
            return np.linalg.svd(matrices, compute_uv=False)[..., int(index)]
        return _rule(node)[0](*map(walk, node.args))

    with np.errstate(all="ignore"):
        return np.asarray(walk(expression))


def numerically(expression: Expr, columns: Mapping[Symbol, Any]) -> Floats:
    """The same for any expression. What has no fast rule is left to SymPy, a point at a time."""
    try:
        return approximate(expression, columns)
    except NotImplementedError:
        symbols = list(expression.free_symbols)

    @cache
    def value_at(*point: float) -> float:
        # At a large whole number SymPy would add up, say, every term of a harmonic sum.
        numbers = (Rational(x) if abs(x) < 1e4 else sympy.Float(x, 30) for x in point)
        value = expression.subs(zip(symbols, numbers, strict=True)).evalf(30)
        return float(value) if value.is_extended_real and value.is_number else np.nan

    with np.errstate(all="ignore"):
        return np.asarray(np.vectorize(value_at, [float])(*(columns[name] for name in symbols)))


def _rule(node: Expr) -> tuple[Callable[..., Any], Callable[..., Any]]:
    if node.func not in _FUNCTIONS:
        raise NotImplementedError(f"No arithmetic for {node.func.__name__}.")
    return _FUNCTIONS[node.func]


def enclose(expression: Expr, point: Mapping[Symbol, Rational], bits: int = _BITS[0]) -> arb:
    """An interval that holds the true value. It is not finite where that is undefined."""

    def walk(node: Expr) -> arb:
        if node.is_Symbol:
            return walk(point[node])
        if node.is_Rational or node.is_Float:
            return arb(_fraction(Rational(node)))
        if node.is_Atom:
            return {S.Pi: arb.pi(), S.Exp1: arb.const_e()}.get(node, arb.nan())
        if isinstance(node, SingularValue):
            return _singular_value(*(argument.xreplace(point) for argument in node.args))
        if node.is_Pow and node.exp.is_Integer:
            # Exact, and defined for a base of either sign.
            base, power = walk(node.base), int(node.exp)
            return base * base if power == 2 else base**power
        arguments = [walk(argument) for argument in node.args]
        return (
            _rule(node)[1](*arguments)
            if all(argument.is_finite() for argument in arguments)
            else arb.nan()
        )

    with ctx.workprec(bits):
        return walk(expression)


def _fraction(value: Rational) -> fmpq:
    return fmpq(int(value.p), int(value.q))


def _singular_value(index: Rational, rows: Rational, *entries: Expr) -> arb:
    """From the isolated roots of the Gram matrix's exact characteristic polynomial."""
    if not all(entry.is_Rational for entry in entries):
        return arb.nan()
    matrix = fmpq_mat(int(rows), len(entries) // int(rows), [_fraction(entry) for entry in entries])
    roots: list[Any] = (matrix.transpose() * matrix).charpoly().complex_roots()
    squares = [root.real for root, multiplicity in roots for _ in range(multiplicity)]
    square: arb = sorted(squares, key=arb.mid, reverse=True)[int(index)]
    return square.nonnegative_part().sqrt()


def surely(relation: Boolean, point: Mapping[Symbol, Rational]) -> bool:
    """Is `relation` certainly true at `point`? A tie in rounding, or an undefined side, is not."""
    if isinstance(relation, sympy.And | sympy.Or):
        quantifier = all if isinstance(relation, sympy.And) else any
        return quantifier(surely(side, point) for side in relation.args)
    if not relation.is_Relational:
        return bool(relation == S.true)
    for bits in _BITS:
        lhs, rhs = (enclose(side, point, bits) for side in relation.args)
        if not (lhs.is_finite() and rhs.is_finite()):
            continue
        if not lhs.overlaps(rhs) or (lhs.is_exact() and rhs.is_exact()):
            return bool(RELATIONS[relation.rel_op](lhs, rhs))
        # Intervals can never show equality, but exact arithmetic can.
        if _is_tame(relation, point) and (relation.lhs - relation.rhs).xreplace(point) == 0:
            return relation.rel_op in ("<=", ">=", "==")
    return False


def _is_tame(relation: Boolean, point: Mapping[Symbol, Rational]) -> bool:
    """Is it safe to work out exactly? A huge power would be written out digit by digit."""
    is_extreme = any(value and not 1e-50 < abs(value) < 1e50 for value in point.values())
    if relation.has(SingularValue) or (is_extreme and relation.has(Function)):
        return False
    return all(abs(enclose(power.exp, point)) < 1000 for power in relation.atoms(sympy.Pow))
