"""Where to look for a counterexample: in floats, many points at a time."""

from collections.abc import Sequence

import numpy as np
from sympy import And, Expr, Or, S, Symbol
from sympy.logic.boolalg import Boolean

from icl_verify.verify.numeric.arithmetic import RELATIONS, Floats, approximate

_ROUND = (0, 1, 2, 3, 4, 5, 10, 100, 1000, 0.5, 0.25, 0.1, 0.01, 0.001)
_DRAWS = 1000  # of each kind
_PARENTS, _CHILDREN, _GENERATIONS = 24, 16, 40


class Landscape:
    """Scores points by how nearly they break lhs <= rhs while meeting the hypotheses."""

    def __init__(
        self,
        lhs: Expr,
        rhs: Expr,
        hypotheses: Sequence[Boolean],
        symbols: Sequence[Symbol],
        seed: int,
    ) -> None:
        self._sides, self._hypotheses, self._symbols = (lhs, rhs), hypotheses, symbols
        self._random = np.random.default_rng(seed % 2**64)

    def explore(self) -> tuple[Floats, Floats]:
        """Every point tried (points, symbols) and its score.

        A score lies in [-1, 1] where the hypotheses hold, and is positive where the claim seems
        broken. Elsewhere it is below -1, the more so the further the hypotheses are from holding.
        """
        points = self._first_points()
        scores = self._score(points)
        for _ in range(_GENERATIONS):
            parents = points[np.argpartition(-scores, _PARENTS)[:_PARENTS]]
            children = self._near(np.repeat(parents, _CHILDREN, axis=0))
            points = np.concatenate([points, children])
            scores = np.concatenate([scores, self._score(children)])
        return points, scores

    def far_breaches(self, points: Floats) -> Floats:
        """Those that seem to break the claim once one value is extreme, as a logarithm needs."""
        moved = [
            np.where(column, value, points[:_PARENTS])
            for value in (1e100, 1e-100, 1e300, 1e-300)
            for column in np.eye(len(self._symbols))
        ]
        far = self._in_domain(np.concatenate([points[:0], *moved]))
        return far[self._score(far) > 0]

    def _first_points(self) -> Floats:
        random, shape = self._random, (_DRAWS, len(self._symbols))
        kinds = np.stack(
            [
                random.integers(0, 4, shape).astype(float),
                random.choice(_ROUND, shape),
                random.uniform(0, 1, shape),
                np.abs(random.standard_normal(shape)),
                10 ** random.uniform(-3, 3, shape),
                10 ** random.uniform(-12, 12, shape),
            ]
        )
        mixed = np.take_along_axis(kinds, random.integers(len(kinds), size=(2, *shape)), axis=0)
        points = np.concatenate([*kinds, *mixed])
        points = self._in_domain(points * random.choice([-1, 1], points.shape))
        return np.concatenate([points, self._on_edges(points[::2])])

    def _on_edges(self, points: Floats) -> Floats:
        """Moves each symbol that a hypothesis bounds onto that bound, or next to it."""
        points = points.copy()
        for hypothesis in self._hypotheses:
            sides = hypothesis.args if hypothesis.is_Relational else ()
            for symbol, edge in zip(sides, sides[::-1], strict=True):
                if symbol in self._symbols:
                    nudge = self._random.choice(
                        [0, 0, 1, -1, 1e-3, -1e-3, 1e-9, -1e-9], len(points)
                    )
                    moved = (self._random.random(len(points)) < 0.6) | (hypothesis.rel_op == "==")
                    column = points[:, self._symbols.index(symbol)]
                    column[moved] = (self._values(edge, points) + nudge)[moved]
        return self._in_domain(np.nan_to_num(points, posinf=1, neginf=-1))

    def _near(self, points: Floats) -> Floats:
        size = 10 ** self._random.uniform(-4, 0.5, (len(points), 1))
        noise = size * self._random.standard_normal((2, *points.shape))
        noise *= self._random.random(noise.shape) < 0.5
        return self._in_domain(np.clip(points * np.exp(noise[0]) + noise[1], -1e100, 1e100))

    def _in_domain(self, points: Floats) -> Floats:
        for column, symbol in zip(points.T, self._symbols, strict=True):
            if symbol.is_integer:
                column[:] = np.round(column)
            if symbol.is_nonnegative:
                column[:] = np.abs(column)
            if symbol.is_positive:
                column[column == 0] = 1
        return points

    def _values(self, expression: Expr, points: Floats) -> Floats:
        values = approximate(expression, dict(zip(self._symbols, points.T, strict=True)))
        return np.broadcast_to(values, len(points))

    def _score(self, points: Floats) -> Floats:
        slack = _relative_difference(*(self._values(side, points) for side in self._sides))
        miss = self._miss(And(*self._hypotheses, evaluate=False), points)
        return np.where(miss > 0, -2 - miss, np.nan_to_num(slack, nan=-np.inf))

    def _miss(self, hypothesis: Boolean, points: Floats) -> Floats:
        """0 where `hypothesis` holds."""
        if isinstance(hypothesis, And | Or):
            parts = np.array([self._miss(part, points) for part in hypothesis.args])
            return np.asarray(parts.sum(0) if isinstance(hypothesis, And) else parts.min(0))
        if not hypothesis.is_Relational:
            return np.full(len(points), float(hypothesis != S.true))
        lhs, rhs = (self._values(side, points) for side in hypothesis.args)
        distance = np.nan_to_num(np.abs(_relative_difference(lhs, rhs)), nan=1)
        return np.where(RELATIONS[hypothesis.rel_op](lhs, rhs), 0, distance + 1e-9)


def _relative_difference(first: Floats, second: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return np.asarray((first - second) / (np.abs(first) + np.abs(second) + 1e-300))
