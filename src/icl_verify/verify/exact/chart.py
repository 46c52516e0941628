"""Coordinates for a region, in which its linear bounds and its equations hold by construction."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from scipy.special import expit, logit
from sympy import Expr, Symbol

from icl_verify.theory.conditions import RELATIONS, Sign
from icl_verify.verify.exact.algebra import linear_in, ordered
from icl_verify.verify.exact.region import Region
from icl_verify.verify.numeric.floats import Floats, approximate, every_part
from icl_verify.verify.numeric.program import program

_ROUND = (0, 1, 2, 3, 4, 5, 10, 100, 1000, 0.5, 0.25, 0.1, 0.01, 0.001)
_FURTHEST = 690  # the logarithm of a large float
_STEP = 1e-6
ON_THE_CURVE = 1e-11

_Fill = Callable[[int, Floats, Floats], Floats]


class Chart:
    """Points are arrays (count, symbols). Each symbol's range follows from those before it."""

    def __init__(self, region: Region, symbols: Sequence[Symbol]) -> None:
        self.region, self.symbols = region, list(symbols)
        self.equations = [x for x in region.conditions if x.relation == "==" and x.gap.free_symbols]
        self._bounds: list[list[tuple[Expr, Expr]]] = [[] for _ in symbols]
        self.is_whole = np.array([symbol in region.integers for symbol in symbols], bool)
        for condition in region.conditions:
            if ">" in condition.relation and condition.gap.free_symbols:
                last = max(map(self.symbols.index, condition.gap.free_symbols))
                if pair := linear_in(condition.gap, self.symbols[last]):
                    self._bounds[last].append(pair)

    def columns(self, points: Floats) -> dict[Symbol, Floats]:
        return dict(zip(self.symbols, points.T, strict=True))

    def _walk(self, count: int, fill: _Fill) -> Floats:
        points = np.zeros((len(self.symbols), count)).T
        columns = self.columns(points)
        with np.errstate(all="ignore"):
            for place, symbol in enumerate(self.symbols):
                low, high = (np.full(count, end) for end in self.region.box[symbol])
                for pair in self._bounds[place]:
                    factor, rest = (approximate(part, columns) for part in pair)
                    low = np.fmax(low, np.where(factor > 0, -rest / factor, np.nan))
                    high = np.fmin(high, np.where(factor < 0, -rest / factor, np.nan))
                points[:, place] = fill(place, low, high)
        return points

    def points(self, coordinates: Floats, *, rounded: bool = True) -> Floats:
        def fill(place: int, low: Floats, high: Floats) -> Floats:
            values = _placed(coordinates[:, place], low, high)
            return _rounded(values, low, high) if rounded and self.is_whole[place] else values

        return self._walk(len(coordinates), fill)

    def coordinates(self, points: Floats) -> Floats:
        """Of the points, or of ones just inside them if they lie on an edge."""
        found = np.zeros_like(points)

        def fill(place: int, low: Floats, high: Floats) -> Floats:
            x = points[:, place]
            one_sided = np.log(np.where(np.isfinite(low), x - low, high - x))
            bounded = np.where(np.isfinite(high - low), logit((x - low) / (high - low)), one_sided)
            found[:, place] = np.where(np.isinf(low) & np.isinf(high), np.arcsinh(x), bounded)
            return x

        self._walk(len(points), fill)
        return np.nan_to_num(found, nan=0, posinf=20, neginf=-20)

    def draw(self, count: int, random: np.random.Generator) -> Floats:
        """Round numbers, values of every size, and points on the edges and beside them."""
        shape = count, len(self.symbols)
        kinds = np.stack(
            [
                random.integers(0, 4, shape).astype(float),
                random.choice(_ROUND, shape),
                random.uniform(0, 1, shape),
                np.abs(random.standard_normal(shape)) * 2,
                10 ** random.uniform(-3, 3, shape),
                10 ** random.uniform(-12, 12, shape),
            ]
        )
        # The first points are the roundest, and the last mix the kinds.
        own = np.arange(count)[:, None] * (len(kinds) + 2) // count
        chosen = np.where(own < len(kinds), own, random.integers(len(kinds), size=shape))
        sizes = np.take_along_axis(kinds, chosen[None], axis=0)[0]
        # Many claims are tight where all variables are equal, so some points lie near there.
        blur = np.exp(10 ** random.uniform(-4, 0, (count, 1)) * random.standard_normal(shape))
        sizes = np.where(
            (own >= 2) & (random.random((count, 1)) < 0.15), sizes[:, :1] * blur, sizes
        )

        def fill(place: int, low: Floats, high: Floats) -> Floats:
            size, side, luck = sizes[:, place], random.choice([-1, 1], count), random.random(count)
            values = _placed(side * np.log(size), low, high)
            values = np.where(
                np.isfinite(high - low) & (luck < 0.3),
                low + (high - low) * random.random(count),
                values,
            )
            for wanted in (-side * size, side * size):
                values = np.where((low <= wanted) & (wanted <= high) & (luck > 0.5), wanted, values)
            values = np.where(np.isinf(low) & np.isinf(high), side * size, values)
            return _rounded(values, low, high) if self.is_whole[place] else values

        return self.on_the_curve(self._walk(count, fill))

    def reach(self, count: int) -> int:
        """How many values of each whole variable a lattice of so many points can take."""
        return int(count ** (1 / max(1, self.is_whole.sum())))

    def lattice(self, count: int, random: np.random.Generator) -> Floats:
        """Every mix of the smallest values of the whole variables. The others are drawn."""
        axes, reach = int(self.is_whole.sum()), self.reach(count)
        steps = iter(np.indices([reach] * axes).reshape(axes, -1))
        others = 3 * random.standard_normal((len(self.symbols), reach**axes))

        def fill(place: int, low: Floats, high: Floats) -> Floats:
            if not self.is_whole[place]:
                return _placed(others[place], low, high)
            first = np.fmax(np.ceil(low), np.fmin(-(reach // 2), np.floor(high) + 1 - reach))
            return _rounded(first + next(steps), low, high)

        return self.on_the_curve(self._walk(reach**axes, fill))

    def on_the_curve(self, points: Floats) -> Floats:
        if not self.equations:
            return points
        moved = self.points(self.settled(self.coordinates(points), 25))
        return np.where((self._residuals(points) == 0).all(1, keepdims=True), points, moved)

    def settled(self, coordinates: Floats, rounds: int) -> Floats:
        """Moved onto the equations by Newton's method. Whole numbers stay where they are."""
        movable, count = np.eye(len(self.symbols))[~self.is_whole], len(coordinates)
        for _ in range(rounds if self.equations and len(movable) else 0):
            probes = np.concatenate([coordinates, *(coordinates + _STEP * x for x in movable)])
            misses = self._residuals(self.points(probes)).reshape(len(movable) + 1, count, -1)
            misses = np.nan_to_num(misses)
            slopes = ((misses[1:] - misses[0]) / _STEP).transpose(1, 2, 0)
            normal = slopes @ slopes.transpose(0, 2, 1) + 1e-12 * np.eye(len(self.equations))
            normal += 1e-12 * normal * np.eye(len(self.equations))
            step = (np.linalg.solve(normal, misses[0][..., None]) * slopes).sum(1) @ movable
            coordinates = coordinates - step / np.maximum(1, np.abs(step).max(1, keepdims=True) / 2)
        return coordinates

    def _residuals(self, points: Floats) -> Floats:
        return np.stack([self.relative(x.gap, points, floor=1e-6) for x in self.equations], 1)

    def relative(self, expression: Expr, points: Floats, floor: float = 1e-300) -> Floats:
        """Its value over the size of its terms, and so between -1 and 1."""
        parts = every_part(expression, self.columns(points))
        terms = program(expression)[-1].inputs if expression.is_Add else ()
        with np.errstate(all="ignore"):
            size = sum(np.abs(parts[place]) for place in terms) if terms else 1 + np.abs(parts[-1])
            return np.broadcast_to(parts[-1] / (size + floor), len(points))

    def miss(self, points: Floats) -> Floats:
        """0 inside the region, and the larger the further a point is from it."""
        total = np.where(np.isfinite(points).all(1), 0.0, 9.0)
        for clause in self.region.clauses:
            total = total + np.min(
                [np.ones(len(points)) * 2, *(self._miss(x, points) for x in clause)], 0
            )
        return total

    def _miss(self, condition: Sign, points: Floats) -> Floats:
        value = self.relative(condition.gap, points)
        holds = RELATIONS[condition.relation](value, 0) & ~np.isnan(value)
        if condition in self.equations and not condition.gap.free_symbols <= self.region.integers:
            holds = np.abs(self.relative(condition.gap, points, floor=1e-6)) < ON_THE_CURVE
        return np.where(holds, 0, np.nan_to_num(np.abs(value), nan=1) + 1e-9)


def _placed(coordinates: Floats, low: Floats, high: Floats) -> Floats:
    z = np.minimum(coordinates, _FURTHEST)
    is_bounded = np.isfinite(high - low)
    placed = np.where(np.isfinite(low), low + (grown := np.exp(z)), high - grown)
    if is_bounded.any():
        near = (high - low) * expit(-np.abs(z))
        placed = np.where(is_bounded, np.where(z < 0, low + near, high - near), placed)
    if (is_free := np.isinf(low) & np.isinf(high)).any():
        placed = np.where(is_free, np.sinh(np.maximum(z, -_FURTHEST)), placed)
    return placed


def _rounded(values: Floats, low: Floats, high: Floats) -> Floats:
    return np.asarray(np.clip(np.round(values), np.ceil(low), np.floor(high)))


@lru_cache(1024)
def chart_of(region: Region, extra: frozenset[Symbol] = frozenset()) -> Chart:
    """A variable comes last if the conditions that tie it to others can be solved for it."""
    left, order = ordered(region.symbols | extra), []
    ties = [x.gap for x in region.conditions if ">" in x.relation and len(x.gap.free_symbols) > 1]
    while left:
        ties = [gap for gap in ties if gap.free_symbols <= set(left)]
        unsolved = {x: sum(gap.has(x) and not linear_in(gap, x) for gap in ties) for x in left}
        order.append(min(reversed(left), key=lambda x: (unsolved[x], x in region.integers)))
        left.remove(order[-1])
    return Chart(region, order[::-1])
