"""The places where a search, which follows slopes in floats, could have missed a breach."""

import itertools
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from sympy import Add, Expr, Integer, S, Symbol, exp

from icl_verify.theory.conditions import Clause, Sign, pruned
from icl_verify.theory.typeset.formulas import as_text
from icl_verify.verify.exact.algebra import TooLargeError, is_real, nodes, ordered, put, put_in
from icl_verify.verify.exact.chart import chart_of
from icl_verify.verify.exact.refute.points import search
from icl_verify.verify.exact.refute.sampling import LATTICE
from icl_verify.verify.exact.region import Region, region
from icl_verify.verify.numeric import boxes
from icl_verify.verify.numeric.balls import enclose, surely

_STEPS, _WAVES = ("floor", "ceiling"), ("sin", "cos", "tan")
_FEW_TURNS = 100  # the size of an argument up to which random points meet every wave
_SHORT_PERIOD = 12
_KINKS = 6
_LOGARITHMS = [Integer(round(x)) for x in np.geomspace(500, 1e12, 100)]


def blind_spot(claim: Sign, within: Region, needs: Sequence[Clause], seed: int) -> str:
    """Why a search that found nothing shows nothing, if that is so."""
    with suppress(TooLargeError):
        if _rests_on_arithmetic(claim, within, needs, seed):
            return "it rests on whole numbers, rounding or phases, which a search cannot cover"
        if _breaks_beyond_floats(claim, within, needs, seed):
            return "it breaks where a variable is too large or too small for floats; bound them"
        return _trouble_at_a_kink(claim, within, needs, seed)
    return "a number in it grows too large to write out"


def _trouble_at_a_kink(claim: Sign, within: Region, needs: Sequence[Clause], seed: int) -> str:
    """Where the inside of an absolute value, a sign or a power is 0, a dip may have no width."""
    gaps = [claim.gap, *(sign.gap for clause in needs for sign in clause)]
    insides = (x.args[0] for gap in gaps for x in nodes(gap, "Abs", "sign", "Pow", "Whole"))
    for inside in [x for x in dict.fromkeys(insides) if x.args and 0 in within.signs(x)][:_KINKS]:
        there, zero = within.where(Sign(inside, "==")), {inside: S.Zero}
        defined, gap = pruned([put_in(clause, zero) for clause in needs]), put(claim.gap, zero)
        is_undefined = not (all(defined) and is_real(gap))
        sought = Sign(-S.One, ">") if is_undefined else claim._replace(gap=gap)
        found = search(sought, there, () if is_undefined else defined, seed=seed, is_brief=True)
        if found.witness is not None:
            return f"it {'is undefined' if is_undefined else 'breaks'} where {as_text(inside)} = 0"
    return ""


def _breaks_beyond_floats(claim: Sign, within: Region, needs: Sequence[Clause], seed: int) -> bool:
    """A logarithm, or a tiny power, may come into its own only at exp(1000) and beyond."""
    symbols = frozenset(claim.gap.free_symbols)
    inside = Sign(Add(*symbols) ** 2 + 1, "==")  # which every point breaks
    rest = search(inside, within, needs, seed=seed, is_brief=True).witness or {}
    for x, side, size in itertools.product(ordered(symbols & rest.keys()), (1, -1), _LOGARITHMS):
        if (
            within.box[x][1] == np.inf
            if side > 0
            else within.box[x][0] <= 0 and x not in within.integers
        ):
            point = rest | {x: exp(side * size)}
            if enclose(claim.gap, point) < 0 and all(
                surely(clause, point, 128) for clause in (*within.clauses, *needs)
            ):
                return True
    return False


def _rests_on_arithmetic(claim: Sign, within: Region, needs: Sequence[Clause], seed: int) -> bool:
    """Does it break once whole numbers, rounding and phases are let free, where none was tried?"""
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
    for node in (x for gap in gaps for x in nodes(gap, "Pow") if x.base.is_negative):
        freed[node] = (-node.base) ** node.exp * (swing := Symbol(f" {len(freed)}", real=True))
        ranges += [(Sign(1 - swing, ">="),), (Sign(1 + swing, ">="),)]
    steps, waves = ({x for gap in gaps for x in nodes(gap, *kind)} for kind in (_STEPS, _WAVES))
    # Steps repeat themselves only in a sum, and then not in time with any wave.
    repeats = not steps or (not waves and all(_is_a_sum_of(gap, steps) for gap in gaps))
    for node in dict.fromkeys(x for gap in gaps for x in nodes(gap, *_STEPS, *_WAVES)):
        (argument,), name = node.args, type(node).__name__
        is_tame = repeats and not node.free_symbols & within.integers and _is_periodic(argument)
        if node.free_symbols <= counted or is_tame:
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


def _is_a_sum_of(gap: Expr, steps: set[Expr]) -> bool:
    return all(term in steps or not term.has(*steps) for term in gap.as_coefficients_dict())


def _width(expression: Expr, within: Region) -> float:
    low, high = boxes.bounds(expression, within.box)
    return float(np.nan_to_num(float(high) - float(low), nan=np.inf))


def _is_periodic(argument: Expr) -> bool:
    """Linear, with small fractions, so that the first few steps or waves are like all the rest."""
    return all(
        (term.is_number or term.is_Symbol) and max(abs(size.p), size.q) <= _SHORT_PERIOD
        for term, size in argument.as_coefficients_dict().items()
    )
