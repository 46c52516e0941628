"""Puts what was found about a lemma into the words of a finding."""

import math
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
from flint import arb, ctx

from icl_verify.theory.objects.terms import Lemma, Relation
from icl_verify.verify.lemmas.certify.points import Breach, Hole
from icl_verify.verify.lemmas.numbers import spectra
from icl_verify.verify.lemmas.numbers.enclosures import BITS, is_exact
from icl_verify.verify.lemmas.numbers.entries import Value, flat
from icl_verify.verify.lemmas.numbers.exact import Point
from icl_verify.verify.lemmas.search.climber import Climber
from icl_verify.verify.results.finding import Basis, Finding, Verdict, Witness
from icl_verify.verify.results.rules import doubt

_LONGEST_POINT = 240  # in a headline


def number_text(value: Value, digits: int = 40) -> str:
    """A root of an equation is cut short, and marked so."""
    if not is_exact(value):
        return f"{value.str(digits, radius=False)}…"
    places = next((x for x in range(400) if 10**x % int(value.q) == 0), None)
    if places is None:
        return str(value)
    decimal = Decimal(f"{int(value.p) * 10**places // int(value.q)}e-{places}")
    plain = f"{decimal:f}"
    whole, zeros = str(int(value.p) * 10**places // int(value.q)), 0
    if not places and value != 0:
        zeros = len(whole) - len(whole.rstrip("0"))
    short = f"{whole[: len(whole) - zeros]}e{zeros - places}"
    return short if len(plain) > len(short) + 3 else plain


def text_of(value: Value, digits: int = 40) -> str:
    if isinstance(value, np.ndarray):
        return f"[{', '.join(text_of(item, digits) for item in value)}]"
    return number_text(value, digits)


def in_floats(value: Value, *, keeps_whole: bool = True) -> Any:
    if isinstance(value, np.ndarray):
        return [in_floats(item, keeps_whole=keeps_whole) for item in value]
    is_whole = keeps_whole and is_exact(value) and value.q == 1 and abs(value) < 2**53
    return int(value) if is_whole else _float(value)


def _float(value: Value) -> float:
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def _figure(value: Value) -> str:
    is_plain = not abs(value) > 0 or 1e-300 < abs(value) * arb(1) < 1e300
    return f"{_float(value):.6g}" if is_plain else str(arb(value).str(6, radius=False))


def sizes_text(sizes: Mapping[str, int]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in sizes.items())


def place_of(point: Point) -> str:
    """A long object is only named. The finding lists its entries."""
    texts = {name: text_of(value, 8) for name, value in point.objects.items()}
    long: list[str] = []
    while sum(map(len, texts.values())) > _LONGEST_POINT:
        long.append(longest := max(texts, key=lambda name: len(texts[name])))
        del texts[longest]
    parts = [sizes_text(point.sizes), *(f"{name} = {text}" for name, text in texts.items())]
    parts += [f"and the {' and '.join(long)} of the witness,"] * bool(long)
    return ", ".join(filter(None, parts)) or "every point"


def undefined(hole: Hole) -> Finding:
    return doubt(f"a side is undefined at {place_of(hole.point)}: {hole.cause}; add a hypothesis")


def refuted(
    lemma: Lemma, goal: Relation, breach: Breach, is_mirrored: bool, remarks: str = ""
) -> Finding:
    """`is_mirrored` says that the goal has the claim's sides the other way round."""
    point, instance = breach
    indices = {index.data: int(value) for index, value in instance.scope.items()}
    place = place_of(Point({**point.sizes, **indices}, point.objects))
    lhs, rhs = instance.lhs, instance.rhs
    with ctx.workprec(BITS):
        if goal.relation == "<<":
            least = spectra.eigenvalues(rhs - lhs, True)[-1]
            larger, smaller = ("left", "right") if is_mirrored else ("right", "left")
            found = f"the {larger} side less the {smaller} has the eigenvalue {_float(least):.6g}"
            lhs, rhs = (least, 0) if is_mirrored else (0, least)
        else:
            lhs, rhs = (rhs, lhs) if is_mirrored else (lhs, rhs)
            left, right = (_figure(side) for side in (lhs, rhs))
            entry = f"entry {', '.join(map(str, instance.entry))} of " * bool(instance.entry)
            found = f"{entry}{lemma.sides[0]} is {left} and {lemma.sides[1]} {right}"
            if left == right:
                found += (
                    ", a tie" if lhs == rhs else f", and they differ by {_figure(abs(lhs - rhs))}"
                )
    if any(not is_exact(x) for value in point.objects.values() for x in flat(value)):
        remarks = f"; a number that ends in … is the root of a hypothesis{remarks}"
    whole = {**point.sizes, **indices}
    return Finding(
        name="",
        verdict=Verdict.FAIL,
        basis=Basis.COUNTEREXAMPLE,
        detail=f"at {place} {found}{remarks}",
        evidence=Witness(
            witness=whole | {name: in_floats(point.objects[name]) for name in lemma.unknowns},
            lhs=_float(lhs),
            rhs=_float(rhs),
            exact={name: str(x) for name, x in whole.items()}
            | {name: text_of(point.objects[name]) for name in lemma.unknowns},
        ),
    )


def coverage(ranges: Mapping[str, tuple[int, int]]) -> str:
    spans = [
        f"{name} from {low:,} to {high:,}" if high > low else f"{name} = {low:,}"
        for name, (low, high) in ranges.items()
    ]
    return f", with {' and '.join(spans)}" * bool(spans)


def held(pins: Mapping[str, float]) -> str:
    return f", with {', '.join(f'{name} = {x:.3g}' for name, x in pins.items())}" * bool(pins)


def followed(climber: Climber) -> str:
    """A whole number among the constants is held at only a few values while a size grows."""
    paths, names = climber.ladder.paths, sorted(climber.pinned & climber.lemma.sizes.keys())
    values = ((name, sorted({path.rungs[-1][name] for path in paths})) for name in names)
    words = [f"{name} = {', '.join(map(str, own))}" for name, own in values if own]
    return f"; growth was followed only at {' and '.join(words)}" * bool(words)


def coverage_of(sizes: Sequence[Mapping[str, int]]) -> str:
    return coverage({name: (min(own := [x[name] for x in sizes]), max(own)) for name in sizes[0]})
