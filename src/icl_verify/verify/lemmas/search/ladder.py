"""The sizes to try: the smallest first, and then along paths on which sizes double."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike

from icl_verify.theory.conditions import RELATIONS
from icl_verify.theory.objects.terms import Lemma, Term
from icl_verify.verify.lemmas.numbers.tape import Tape
from icl_verify.verify.lemmas.numbers.tensors import Tensors

Sizes = Mapping[str, int]
Filter = Callable[[np.ndarray], np.ndarray]  # of rows of sizes

_DOUBLINGS = 21
_POOL = 150_000
_AT_REST, RAISED = 2, 5  # a size that a path does not move, and one that is a constant too
_HIGHEST = 30
_NOTHING: Mapping[str, Any] = MappingProxyType({})
_NO_NUMBERS = ("set", "expect")


class Path(NamedTuple):
    """`lead` is a size that doubles along it. `raised` has the constants that it holds higher."""

    name: str
    lead: str
    rungs: list[Sizes]
    raised: Sizes = _NOTHING

    def delayed(self, knee: float) -> float:
        """A raised constant may be an exponent, and then a ratio turns that much later."""
        power = max([_AT_REST, *self.raised.values()]) / _AT_REST
        return math.exp(min(power * math.log(knee), 700))

    def ends_at(self, places: Sequence[float]) -> bool:
        """Whether every rung was reached, and it is the hypotheses that allow no more."""
        return len(places) == len(self.rungs) and places[-1] < 2**18


class Ladder(NamedTuple):
    small: list[Sizes]  # those on no path
    paths: list[Path]
    is_complete: bool  # the hypotheses allow no others
    odd: Sequence[Sizes] = ()  # between the rungs
    named: Sequence[Sizes] = ()  # beside the numbers in the claim


def constant_parts(lemma: Lemma, held: Mapping[str, float] = _NOTHING) -> list[float]:
    """The value of each part that is a plain number, such as 1/3, or 10^k where k is `held`."""
    terms, tape = [x for y in (*lemma.conclusions, *lemma.hypotheses) for x in y.terms], Tape()
    sizes = {name: int(x) for name, x in held.items() if name in lemma.sizes}
    numbers = {name: tape.constant(x) for name, x in held.items() if name not in sizes}
    tensors = Tensors(lemma, sizes, tape, numbers)
    parts = (
        x for x in lemma.parts(*terms) if x.names <= held.keys() and not (x.indices or x.shape)
    )
    plain = (
        x for x in parts if not any(y.shape or y.ranges or y.op in _NO_NUMBERS for y in x.parts())
    )
    values = (tensors.tape.known(tensors.slot(part)) for part in plain)
    return [x for value in values if value is not None and math.isfinite(x := float(value))]


def largest_literal(lemma: Lemma) -> float:
    """How far from 1, as a factor, the lemma's own numbers reach."""
    sizes = [abs(x) for x in constant_parts(lemma) if x]
    return max([1.0, *sizes, *(1 / x for x in sizes)])


def volume(sizes: Sizes) -> int:
    return math.prod(abs(size) + 1 for size in sizes.values())


def ladder(
    lemma: Lemma, *, held: frozenset[str] = frozenset(), has_room: Filter | None = None
) -> Ladder:
    """No path leads along the sizes that are `held`, or through those that `has_room` rules out."""
    names = list(lemma.sizes)
    if not names:
        return Ladder([{}], [], True)
    pool = _allowed(lemma)
    if has_room and len(pool) and (roomy := has_room(pool)).any():
        pool = pool[roomy]
    if not len(pool):
        return Ladder([], [], False)
    places = np.arcsinh(2.0 * np.ascontiguousarray(pool.T))

    def nearest(wanted: ArrayLike, weights: list[float] | None = None) -> Sizes:
        targets = np.arcsinh(2.0 * np.array(wanted))
        parts = zip(places, targets, weights or [1] * len(names), strict=True)
        distance = sum(weight * np.abs(column - target) for column, target, weight in parts)
        return dict(zip(names, pool[np.argmin(distance)].tolist(), strict=True))

    def rungs_of(lead: str, powers: Mapping[str, float], resting: Sizes) -> list[Sizes]:
        rungs = list[Sizes]()
        for step in range(0, _DOUBLINGS, round(1 / min(powers.values()))):
            wanted = [2 ** (step * powers[x]) if x in powers else resting[x] for x in names]
            rung = nearest(wanted, [3 if x in powers else 1 for x in names])
            if not rungs or rung[lead] >= 1.5 * rungs[-1][lead] > 0:
                rungs.append(rung)
        return rungs

    least, paths = pool.min(0).clip(1), []
    resting = {
        x: max(8 if x in lemma.limits else _AT_REST, y) for x, y in zip(names, least, strict=True)
    }
    # An exponent overtakes a number in the claim only once it is the larger of the two.
    beyond = (math.floor(x) + 1 for x in map(abs, constant_parts(lemma) if held else ()))
    levels = sorted({RAISED, max([RAISED, *(x for x in beyond if x <= _HIGHEST)])})
    for name, powers in _directions([x for x in names if x not in held]):
        lead = max(powers, key=lambda x: powers[x])
        paths.append(Path(name, lead, rungs := rungs_of(lead, powers, resting)))
        if len(powers) == 1 and rungs[2:] and _has_jumps(lemma):
            odd_ones = (nearest([y - (x == lead) for x, y in z.items()]) for z in rungs[2:])
            paths.append(Path(f"{name}, one below each power of 2,", lead, list(odd_ones)))
        for level in levels:
            higher = {x: level for x in names if x in held and resting[x] < level}
            if higher and (others := rungs_of(lead, powers, resting | higher)) != rungs:
                paths.append(Path(name, lead, rungs := others, {x: rungs[-1][x] for x in higher}))
    is_complete = len(pool) <= 40 and np.abs(pool).max() < 2 ** (_DOUBLINGS - 2)
    wanted_small = pool.tolist() if is_complete else _small(lemma, names)
    small = {tuple(rung.values()): rung for rung in map(nearest, wanted_small)}

    def each_at(levels: Iterable[int]) -> list[Sizes]:
        """One size is there while the others rest, or else all are."""
        found = (
            nearest(np.where(moves, level, np.maximum(least, 2)), [*np.where(moves, 30, 1)])
            for level in levels
            for moves in (*np.eye(len(names), dtype=bool), np.ones(len(names), bool))
        )
        return list({tuple(sizes.values()): sizes for sizes in found}.values())

    odd = {int(low) + step for low in least for step in (1, 2, 3)} | _between_doublings()
    named = (x for x in sorted(_literals(lemma)) if x > 6)
    return Ladder(
        list(small.values()), paths, bool(is_complete), each_at(sorted(odd)), each_at(named)
    )


def _between_doublings() -> set[int]:
    return {x for step in range(2, _DOUBLINGS) for x in (2**step - 1, 3 * 2**step // 2 + 1)} | {
        9,
        10,
    }


def _literals(lemma: Lemma) -> set[int]:
    numbers = (round(x) for x in constant_parts(lemma) if abs(x) < 2**_DOUBLINGS)
    return {number + step for number in numbers for step in range(-1, 4)}


def _has_jumps(lemma: Lemma) -> bool:
    """Such as floor(n/2) or (-1)^n, which a power of 2 could hide."""
    parts = lemma.parts(*(term for x in lemma.conclusions for term in x.terms))
    return any(
        x.is_call("floor", "ceil", "sin", "cos") or (x.op == "power" and (x.args[0].value or 0) < 0)
        for x in parts
    )


def _directions(names: list[str]) -> Iterator[tuple[str, dict[str, float]]]:
    yield from ((name, {name: 1.0}) for name in names)
    if names[1:]:
        yield " = ".join(names), dict.fromkeys(names, 1)
    if len(names) == 2:
        yield from ((f"{a} = {b}²", {a: 1, b: 0.5}) for a, b in (names, names[::-1]))


def _small(lemma: Lemma, names: list[str]) -> Iterator[list[int]]:
    """With no object to search, a size costs next to nothing."""
    count, is_cheap = len(names), not lemma.unknowns
    most = {1: 64, 2: 12, 3: 5}.get(count, 3) if is_cheap else {1: 3, 2: 3}.get(count, 2)
    lows = [-2 if least is None else min(least, 1) for least in lemma.sizes.values()]
    grid = itertools.product(*(range(max(low, -3), most + 1) for low in lows))
    yield from ([*sizes] for sizes in itertools.islice(grid, 400 if is_cheap else 24))
    for level in (3, 5, 6, 12, 24) if count == 1 else (3, 5, 6):
        yield [level] * count
    for level, place in itertools.product((8, 64), range(count if count > 1 else 0)):
        yield [level if at == place else 1 for at in range(count)]
    for place in (at for at, least in enumerate(lemma.sizes.values()) if least is None):
        yield from (
            [-level if at == place else 2 for at in range(count)] for level in (5, 16, 1000)
        )


def _allowed(lemma: Lemma) -> np.ndarray:
    """Many sizes that meet the hypotheses on sizes alone, one set to a row."""
    powers = {
        2**step + shift for step in range(_DOUBLINGS) for shift in (0, 1)
    } | _between_doublings()
    many = (
        {1: 2000, 2: 64}.get(len(lemma.sizes), 10)
        if lemma.hypotheses
        else {1: 64, 2: 12}.get(len(lemma.sizes), 6)
    )
    values = {*range(-3, many + 1), 12, 24, -5, -16, -1000, *powers, *_literals(lemma)}
    columns = [
        sorted(x for x in values if least is None or x >= least) for least in lemma.sizes.values()
    ]
    if math.prod(map(len, columns)) <= _POOL:
        pool = np.stack(np.meshgrid(*columns, indexing="ij"), -1).reshape(-1, len(columns))
    else:
        random = np.random.default_rng(0)
        draws = [np.array(x)[(len(x) * random.random(_POOL) ** 3).astype(int)] for x in columns]
        levels = [2**step for step in range(_DOUBLINGS)]
        axes = [
            [x if i in (j, -1) else 2 for j in range(len(columns))]
            for i in range(-1, len(columns))
            for x in levels
        ]
        pool = np.unique(np.concatenate([np.stack(draws, 1), axes]), axis=0)
        pool = pool[(pool >= [column[0] for column in columns]).all(1)]
    return np.compress(are_allowed(lemma, pool), pool, axis=0)


def are_allowed(lemma: Lemma, pool: np.ndarray) -> np.ndarray:
    """For each row of sizes: does it meet the hypotheses on sizes alone?"""
    tape = Tape()
    slots = {
        name: tape.constant(torch.tensor(x[None], dtype=torch.float64))
        for name, x in zip(lemma.sizes, pool.T, strict=True)
    }
    tensors, is_allowed = Tensors(lemma, {}, tape, slots), np.ones(len(pool), bool)

    def values_of(term: Term) -> np.ndarray:
        known = tape.known(tensors.slot(term))
        assert known is not None
        return known[0].numpy()

    for hypothesis in filter(lemma.is_about_sizes, lemma.hypotheses):
        is_allowed &= RELATIONS[hypothesis.relation](
            values_of(hypothesis.lhs), values_of(hypothesis.rhs)
        )
    return is_allowed
