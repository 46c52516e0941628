"""The two calls that a user's check is written with. Each hands its numbers to the one judge."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sympy import Expr, Symbol

from icl_verify.errors import InputError
from icl_verify.theory.maths.evaluation import Point
from icl_verify.theory.statement import Statement
from icl_verify.theory.typeset.formulas import as_text
from icl_verify.verify.check import Setup, Supplied
from icl_verify.verify.judge import tests_of
from icl_verify.verify.reading import definitions_in
from icl_verify.verify.results.finding import Finding, Method, Role, Verdict
from icl_verify.verify.results.rules import Trial, doubt, settle
from icl_verify.verify.source import Source
from icl_verify.verify.sources.experiments import Draws, along
from icl_verify.verify.sources.sweep import Sweep

_Repeats = ArrayLike | Mapping[Expr, ArrayLike]


def sweep_trial(
    statement: Statement, sweep: Sweep, measure: Callable[[Point], _Repeats], *, subject: str = ""
) -> Trial:
    """Supplies what `measure` gives at each point of the sweep that meets the hypotheses.

    That is the independent repeats of the one symbol that the sweep does not set, or a dictionary
    from symbols to their repeats.
    """
    if not len(sweep.grid):
        raise InputError(
            f"The sweep {sweep.name!r} has an empty grid. Give it three values or more."
        )
    results: dict[Expr, _Repeats] = {}

    def measured(point: Point) -> _Repeats:
        if (x := point[sweep.variable]) not in results:
            results[x] = _copied(measure(point))
            if (
                len({frozenset(x) if isinstance(x, Mapping) else None for x in results.values()})
                > 1
            ):
                raise InputError(
                    f"The sweep {sweep.name!r} must give the same symbols at each point."
                )
        return results[x]

    def source(quantity: Expr) -> Source:
        def repeats(points: Sequence[Point]) -> list[Mapping[Expr, ArrayLike]]:
            found = map(measured, points)
            return [x if isinstance(x, Mapping) else {quantity: x} for x in found]

        names = list(first) if isinstance(first, Mapping) else [quantity]
        return along(sweep, names, repeats, subject=subject)

    points = (sweep.point(x) for x in sweep.grid)
    first = next((measured(at) for at in points if not statement.broken_hypotheses(at)), None)
    quantity, claim = _unset(statement, sweep), statement.formula
    side = claim.lhs if claim.lhs.has(quantity) else claim.rhs
    if isinstance(first, Mapping) or quantity == side:
        return _supplied(statement, source(quantity))
    # Its side is more than the quantity, and the repeats could be meant as either.
    chosen, name = source(quantity), as_text(quantity)
    (whole,) = settle([_supplied(statement, source(side))])
    if whole.verdict is not Verdict.FAIL:
        remedy = f"if the repeats are of {name} alone, say so by returning {{{name}: repeats}}"
        chosen = replace(chosen, excuse=f"not if they are of the whole side; {remedy}")
    note = Method(subject, f"The repeats are read as values of {name}, not of {as_text(side)}.")
    return _supplied(statement, chosen, note)


def tail_trial(
    statement: Statement,
    point: Mapping[Symbol, float],
    draws: Mapping[Symbol, ArrayLike],
    *,
    label: str = "",
    subject: str = "",
    role: Role = Role.DECIDING,
) -> Trial:
    """Supplies independent `draws` of some symbols, made with the others at `point`."""
    if not draws:
        raise InputError("tail_trial needs the draws of at least one symbol.")
    source = Draws(label, point=dict(point), draws=_copied(draws), subject=subject, role=role)
    return _supplied(statement, source)


def _copied(repeats: Any) -> Any:
    """In case the caller writes each result into one array."""
    if isinstance(repeats, Mapping):
        if strays := [name for name in repeats if not isinstance(name, Expr)]:
            raise InputError(f"Name each measurement by its SymPy symbol, not by {strays[0]!r}.")
        arrays = {name: _copied(values) for name, values in repeats.items()}
        if not arrays or len({len(array) for array in arrays.values()} - {1}) > 1:
            raise InputError("Repeats are paired across the symbols, so give each as many.")
        return arrays
    if not (array := np.array(repeats, float).ravel()).size:
        raise InputError("A measurement has no repeats. Give it some, or leave that point out.")
    return array


def _unset(statement: Statement, sweep: Sweep) -> Expr:
    """What bare repeats are values of: the part of the claim that the sweep leaves without one."""
    claim = statement.formula
    known = {sweep.variable, *sweep.others, *statement.constants}
    defined = definitions_in(statement, known)
    known |= {name for name, meaning in defined.items() if meaning.free_symbols <= known}
    for side in (claim.lhs, claim.rhs):
        if unset := side.free_symbols - known:
            return unset.pop() if len(unset) == 1 else _smallest_with(side, unset)
    return claim.lhs


def _smallest_with(expression: Expr, symbols: set[Symbol]) -> Expr:
    having = [part for part in expression.args if part.free_symbols & symbols]
    return _smallest_with(having[0], symbols) if len(having) == 1 else expression


def _supplied(statement: Statement, source: Source, *notes: Method) -> Supplied:
    """As a trial, it is the first test of the statement that the caller named."""
    outcomes = tests_of(statement, source, Setup())
    tests = (test for test in outcomes if isinstance(test, Finding | Trial))
    test = next(tests, doubt("the statement has none of the symbols that were measured"))
    trial = test if isinstance(test, Trial) else Trial(1, test, test)
    return Supplied(trial.p_value, trial.if_refuted, trial.otherwise, statement, source, notes)
