"""Tells whether a claim rests on whole numbers, rounding or phases, out where no search can go.

A search follows slopes, and these have none. So each is let free, in the part of the region that
was not tried point by point. If the claim then breaks, finding no breach of it shows nothing.
"""

from collections.abc import Sequence

import numpy as np
from sympy import Expr, S, Symbol

from icl_verify.theory.conditions import Clause, Sign
from icl_verify.verify.exact.algebra import nodes, put, put_in
from icl_verify.verify.exact.chart import chart_of
from icl_verify.verify.exact.refute.points import search
from icl_verify.verify.exact.refute.sampling import LATTICE
from icl_verify.verify.exact.region import Region, region
from icl_verify.verify.numeric import boxes

_STEPS, _WAVES = ("floor", "ceiling"), ("sin", "cos", "tan")
_FEW_TURNS = 100  # the size of an argument up to which random points meet every wave
_SHORT_PERIOD = 12


def is_beyond_a_search(claim: Sign, within: Region, needs: Sequence[Clause], seed: int) -> bool:
    chart = chart_of(within, frozenset(claim.gap.free_symbols))
    reach = chart.reach(LATTICE)
    counted = {x for x in within.integers if _width(x, within) < reach}
    untried = [
        Sign(side * x - (reach if within.box[x][0] >= 0 else reach // 2), ">=")
        for x in chart.symbols
        if x in within.integers - counted
        for side in (1, -1)
    ]
    gaps = [claim.gap, *(sign.gap for clause in within.clauses for sign in clause)]
    freed: dict[Expr, Expr] = {}
    phases: dict[Expr, Symbol] = {}
    ranges: list[Clause] = []
    for node in dict.fromkeys(x for gap in gaps for x in nodes(gap, *_STEPS, *_WAVES)):
        (argument,), name = node.args, type(node).__name__
        is_real = not node.free_symbols & within.integers
        if node.free_symbols <= counted or (is_real and _is_periodic(argument)):
            continue
        inside, free = put(argument, freed), Symbol(f" {len(freed)}", real=True)
        if name in _STEPS:
            freed[node] = inside + (free if name == "ceiling" else -free)
            ranges += [(Sign(free, ">="),), (Sign(1 - free, ">"),)]
            untried += [Sign(S.One, ">")] * (not node.free_symbols <= within.integers)
        elif _width(argument, within) > 2 * _FEW_TURNS:
            freed[node] = node.func(phases.setdefault(inside, free))
            untried += [Sign(side * inside - _FEW_TURNS, ">=") for side in (1, -1)]
    if not untried:
        return False
    kept = [put_in(clause, freed) for clause in within.clauses]
    beyond = region([*kept, *ranges, tuple(untried)], counted)
    smooth = claim._replace(gap=put(claim.gap, freed))
    defined = [put_in(clause, freed) for clause in needs]
    return search(smooth, beyond, defined, seed=seed).witness is not None


def _width(expression: Expr, within: Region) -> float:
    low, high = boxes.bounds(expression, within.box)
    return float(np.nan_to_num(float(high) - float(low), nan=np.inf))


def _is_periodic(argument: Expr) -> bool:
    """Linear, with small fractions, so that the first few steps or waves are like all the rest."""
    return all(
        (term.is_number or term.is_Symbol) and max(abs(size.p), size.q) <= _SHORT_PERIOD
        for term, size in argument.as_coefficients_dict().items()
    )
