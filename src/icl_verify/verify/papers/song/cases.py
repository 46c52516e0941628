"""Cases that put an exact formula in the place of a measured quantity."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from sympy import Expr, Rational, sympify

from icl_verify.theory.papers.song.symbols import d, r, tau
from icl_verify.verify.exact.cases import Bracket, Case

# A counterexample has to respect P ≪ r ≪ d, so in it r grows too, and d far faster.
LOW_RANK = {d: r**4}


def exactly(
    name: str, values: Mapping[Expr, Any], path: Mapping[Expr, Any] | None = None, **fields: Any
) -> Case:
    """`path` ties symbols to each other, in `values` as well. The noise is a constant."""
    tied = {symbol: sympify(formula, strict=True) for symbol, formula in (path or {}).items()}
    fixed = tied | {tau: Rational(1, 10)}
    formulas = {
        key: sympify(formula, strict=True).xreplace(fixed) for key, formula in values.items()
    }
    return Case(name, formulas, setting=tied, **fields)


def between(
    example: Case | None, envelope: Case | None, probability: Expr | None = None
) -> Bracket:
    """The quantity is at least `example` on one family, and at most `envelope` on a wider one."""
    cases = [replace(example, estimate="lower", covers="example")] if example else []
    cases += [replace(envelope, estimate="upper")] if envelope else []
    return Bracket(cases=[replace(case, probability=probability) for case in cases])
