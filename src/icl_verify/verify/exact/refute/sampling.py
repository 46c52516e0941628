"""Where to look for a counterexample: in floats, many points at a time."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from icl_verify.theory.conditions import Sign
from icl_verify.verify.exact.chart import Chart
from icl_verify.verify.numeric import boxes
from icl_verify.verify.numeric.floats import Floats, approximate
from icl_verify.verify.numeric.program import program

_DRAWS = 8000
LATTICE = 20_000  # points
_PARENTS, _CHILDREN, _GENERATIONS = 24, 16, 20
_STARTS = 48
_MOST_WORK = 20_000_000  # operations on single numbers, for each of the two nudges
_NUDGE = 1e-5
_STRIDES = np.array([3, 1, 0.4, 0.1, 1e-2, 1e-3])


class Landscape:
    """The points that were tried against a claim, and what floats can tell of each."""

    def __init__(self, claim: Sign, chart: Chart, seed: int) -> None:
        self.claim, self.chart = claim, chart
        self.random = np.random.default_rng(seed % 2**64)
        self.points = np.empty((0, len(chart.symbols)))
        self.signs = np.empty(0, np.int64)  # of the gap; 0 where rounding could have made it
        self.room = self.miss = np.empty(0)
        self._order: NDArray[np.intp] = np.empty(0, np.intp)

    @property
    def is_inside(self) -> NDArray[np.bool_]:
        return np.asarray(self.miss == 0)

    def _room(self, points: Floats) -> Floats:
        """By how much the claim holds, between -1 and 1."""
        room = self.chart.relative(self.claim.gap, points)
        return -np.abs(room) if self.claim.relation == "==" else room

    def _add(self, points: Floats) -> None:
        box = {symbol: (values, values) for symbol, values in self.chart.columns(points).items()}
        low, high = boxes.bounds(self.claim.gap, box)
        signs = np.broadcast_to((low > 0).astype(np.int64) - (high < 0), len(points))
        room = self._room(points)
        self.points = np.concatenate([self.points, points])
        self.signs = np.concatenate([self.signs, np.where(np.isnan(room), 0, signs)])
        self.room = np.concatenate([self.room, room])
        self.miss = np.concatenate([self.miss, self.chart.miss(points)])

    def ranked(self) -> NDArray[np.intp]:
        """The most promising first. A point that floats cannot judge promises little."""
        room = np.where(self.signs == 0, 1, self.room)
        # The last order is nearly right, and a stable sort is quick on such a one.
        order = np.concatenate([self._order, np.arange(len(self._order), len(room))])
        self._order = order[
            np.where(self.is_inside, room, 2 + self.miss)[order].argsort(stable=True)
        ]
        return np.asarray(self._order)

    def sample(self) -> None:
        self._add(self.chart.draw(_DRAWS // (6 if self.chart.equations else 1), self.random))

    def count_up(self) -> None:
        """A claim about whole numbers may break at just one of them, with no slope to it."""
        if self.chart.is_whole.any():
            self._add(distinct(self.chart.lattice(LATTICE, self.random)))

    def breed(self) -> None:
        """Small random changes to the best points. This copes with jumps and whole numbers."""
        for _ in range(_GENERATIONS // (2 if self.chart.equations else 1)):
            best = self.points[self.ranked()[: 4 * _PARENTS]]
            parents = np.repeat(self.random.permutation(best)[:_PARENTS], _CHILDREN, axis=0)
            size = 10 ** self.random.uniform(-4, 0.7, (len(parents), 1))
            noise = size * self.random.standard_normal(parents.shape)
            noise *= self.random.random(parents.shape) < 0.6
            moved = self.chart.settled(self.chart.coordinates(parents) + noise, 6)
            self._add(self.chart.points(moved))

    def descend(self) -> None:
        """Downhill from the best points and from random ones, in the relative room and the gap."""
        chart, order = self.chart, self.ranked()
        inside = order[: np.count_nonzero(self.is_inside)]
        if not len(inside):
            return
        starts = _STARTS * (1 + (len(chart.symbols) > 6))
        coordinates = chart.coordinates(self.points[inside])
        tame = coordinates[np.argsort(np.abs(coordinates).max(1) > 6, kind="stable")[:1000]]
        chosen = [
            coordinates[:4],
            tame[: starts // 4],
            self.random.choice(tame, starts - starts // 4),
        ]
        start = np.concatenate(chosen)
        start += 1e-3 * self.random.standard_normal(start.shape)
        is_relative = (np.arange(len(start)) % 3 > 0) | (self.claim.relation == "==")

        def height(coordinates: Floats) -> Floats:
            """Of an array (any, starts, symbols), which it moves onto the equations."""
            flat = chart.settled(coordinates.reshape(-1, len(chart.symbols)), 2)
            coordinates[:] = flat.reshape(coordinates.shape)
            points = chart.points(flat, rounded=False)
            gap = np.broadcast_to(approximate(self.claim.gap, chart.columns(points)), len(points))
            heights = np.where(
                np.resize(is_relative, len(points)), self._room(points), np.arcsinh(gap)
            )
            is_usable = (chart.miss(points) < (1e-4 if chart.equations else 1e-300)) & np.isfinite(
                heights
            )
            return np.where(is_usable, heights, np.inf).reshape(coordinates.shape[:-1])

        rounds = min(200, 20 + 8 * len(chart.symbols)) // (2 if chart.equations else 1)
        cost = len(program(self.claim.gap))
        rounds = min(rounds, _MOST_WORK // (cost * start.size))
        path = _quasi_newton(height, start, rounds)
        self._add(chart.points(chart.settled(np.concatenate(path[:: -max(1, len(path) // 6)]), 8)))


def distinct(rows: Floats) -> Floats:
    return rows[np.sort(np.unique(rows, axis=0, return_index=True)[1])]


def _quasi_newton(height: Callable[[Floats], Floats], at: Floats, rounds: int) -> list[Floats]:
    """The method of Broyden, Fletcher, Goldfarb and Shanno, from many starts at once."""
    count, size = at.shape
    nudges, rows = _NUDGE * np.eye(size)[:, None], np.arange(count)

    def slopes(at: Floats) -> Floats:
        up, down = np.split(height(np.concatenate([at + nudges, at - nudges])), 2)
        return np.nan_to_num((up - down).T / (2 * _NUDGE), nan=0, posinf=0, neginf=0)

    with np.errstate(all="ignore"):
        level, slope, path = height(at[None].copy())[0], slopes(at), [at]
        inverse = np.eye(size) / (np.abs(slope).max(1) + 1e-30)[:, None, None]
        for _ in range(rounds):
            step = -np.einsum("sij,sj->si", inverse, slope)
            step /= np.maximum(1, np.abs(step).max(1, keepdims=True) / 2)
            trials = at + _STRIDES[:, None, None] * np.nan_to_num(step)
            heights = height(trials)
            best = heights.argmin(0)
            is_lower = heights[best, rows] < level
            if not is_lower.any():
                break
            moved = np.where(is_lower[:, None], trials[best, rows], at)
            level, new_slope = np.minimum(level, heights[best, rows]), slopes(moved)
            s, y = moved - at, new_slope - slope
            bend = (s * y).sum(1)[:, None, None]
            turn = np.eye(size) - s[:, :, None] * y[:, None, :] / bend
            updated = (
                turn @ inverse @ turn.transpose(0, 2, 1) + s[:, :, None] * s[:, None, :] / bend
            )
            rescaled = inverse * np.where(is_lower, 3, 0.01)[:, None, None]
            inverse = np.where(
                (bend > 0) & np.isfinite(updated).all((1, 2), keepdims=True), updated, rescaled
            )
            at, slope = moved, new_slope
            path.append(at)
    return path
