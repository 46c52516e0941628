"""Refutes a claim by a family of points, along which it is provably broken from some point on."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from flint import arb
from sympy import Expr, Rational, S, Symbol, exp

from icl_verify.theory.conditions import Clause, Sign
from icl_verify.verify.exact.algebra import TooLargeError, is_real, ordered, put
from icl_verify.verify.exact.prove import Budget, prover
from icl_verify.verify.exact.prove.goal import Goal
from icl_verify.verify.exact.region import Region, region
from icl_verify.verify.exact.series import ONE, Expansion, eventually
from icl_verify.verify.numeric.balls import Point, enclose

PARAMETER = Symbol("s", positive=True, integer=True)
_ANY_CONSTANT = Symbol("C ", real=True)
_SAMPLED_AT = (S(10) ** 16, S(10) ** 64)
_MOST_MOVING = 3

Family = dict[Symbol, Expr]


@dataclass(frozen=True, kw_only=True)
class Hunt:
    """For a family in the region on which small > large, or small > C large for every C.

    rest        a point of the region, at which the symbols that do not move stay
    parameters  positive symbols that it has to work for every value of
    fixed       symbols that may not move
    limits      symbols that have to move there
    """

    small: Expr
    large: Expr
    is_order: bool
    within: Region
    needs: Sequence[Clause]
    rest: Point
    parameters: Sequence[Symbol] = ()
    fixed: Sequence[Symbol] = ()
    limits: Mapping[Symbol, Expr]

    def families(self, most: int) -> Iterator[Family]:
        """Among the first `most` that are tried."""
        attempts = 0
        for count, family in itertools.islice(self._candidates(), most):
            if (
                self._seems_to_work(family, needs_a_sign=count > 1)
                and (attempts := attempts + 1) < 40
            ):
                with suppress(TooLargeError):
                    if self.works(resolved := _resolved(family)):
                        yield resolved

    def _candidates(self) -> Iterator[tuple[int, Family]]:
        """One symbol moves, then two, then three, then all as powers."""
        free = [
            x for x in ordered(self.rest) if x not in (*self.parameters, *self.fixed, *self.limits)
        ]
        rest = {x: value for x, value in self.rest.items() if x not in self.parameters}
        for count in range(0 if self.limits or self.parameters else 1, _MOST_MOVING + 1):
            if count == _MOST_MOVING:
                yield from ((count, rest | x) for x in itertools.islice(self._powers(free), 400))
            for chosen in itertools.combinations(free, count):
                moving = [*self.limits, *chosen]
                for paths in itertools.product(*map(self._paths, moving)):
                    family = rest | dict(zip(moving, paths, strict=True))
                    tied = [
                        x for x in moving if family[x].free_symbols - {PARAMETER, *self.parameters}
                    ]
                    if not any(family[x].has(*tied) for x in tied):
                        yield len(moving) if chosen else 1, family

    def _powers(self, free: Sequence[Symbol]) -> Iterator[Family]:
        choices = {x: (1, 2) if end != 0 else (-1, -2) for x, end in self.limits.items()}
        choices |= {x: (1, 0, 2) if x in self.within.integers else (1, 0, -1, 2) for x in free}
        for powers in itertools.product(*choices.values()):
            yield {x: self.rest[x] * PARAMETER**n for x, n in zip(choices, powers, strict=True)}

    def _paths(self, symbol: Symbol) -> list[Expr]:
        """To infinity, to zero, and along or toward each edge."""
        s, rest, (low, high) = PARAMETER, self.rest[symbol], self.within.box[symbol]
        is_whole, limit = symbol in self.within.integers, self.limits.get(symbol)
        scale = rest if rest.is_Rational and rest and not Rational(1, 10) < abs(rest) < 10 else 1
        up = [abs(scale) * s if abs(scale) > 1 else s, s**2, 2**s if is_whole else exp(s)] * bool(
            high == float("inf")
        )
        down = [1 / s, s**-2, exp(-s)] * bool(low <= 0 < high) + [-1 / s] * bool(low < 0 <= high)
        edges = []
        for edge in self.within.edges(symbol):
            side, value = 1 if edge.is_lower else -1, edge.value
            near = [value] * (not edge.is_strict) + [value + side * (1 if is_whole else 1 / s)]
            if value.free_symbols:
                edges += [*near, value * S(2) ** side, value + side]
            elif value != 0 or not edge.is_strict:
                edges += near[: 1 if value == 0 or is_whole else 2]
        if limit is not None:
            paths = [*(up if limit != 0 else down), *(x for x in edges if x.free_symbols - {s})]
        else:
            paths = [*up[:2], *down, *edges, *up[2:], *[-s] * bool(low == -float("inf"))]
        whole = {x: Symbol(x.name, integer=True) for x in self.within.integers}
        return [x for x in dict.fromkeys(paths) if not is_whole or x.xreplace(whole).is_integer]

    def _seems_to_work(self, family: Family, *, needs_a_sign: bool) -> bool:
        """Slow growth cannot be seen, so the simplest families need only not be ruled out."""
        usual = dict.fromkeys(self.parameters, S.One)
        if self._on_parameters:
            usual |= {x: self.rest[x] for x in self.parameters if x in self.rest}
        points = [family | usual | {PARAMETER: s} for s in _SAMPLED_AT]
        for condition in self.within.conditions:
            if ">" in condition.relation and enclose(condition.gap, points[1], 1024) < 0:
                return False
        (small, large), (far_small, far_large) = (
            [enclose(x, at, 1024) for x in (self.small, self.large)] for at in points
        )
        if not self.is_order:
            return not needs_a_sign or bool(far_small > far_large)
        if far_small > 0 > far_large or far_large == 0:
            return bool(far_small > 0)
        growth = far_small / far_large / (small / large)
        growth = 1 / growth if far_large < 0 else growth
        return bool(growth > arb(1.02)) or not (needs_a_sign or growth <= arb(1.000001))

    @cached_property
    def _on_parameters(self) -> list[Clause]:
        """Hypotheses that only narrow the parameters' range. `rest` shows that some is left."""
        known = {x for x in self.parameters if self.rest.get(x, 0) > 0}
        return [
            clause
            for clause in self.within.clauses
            if all(sign.gap.free_symbols <= known for sign in clause)
        ]

    def works(self, family: Family) -> bool:
        declared = ((Sign(x, ">"),) for x in (*self.parameters, _ANY_CONSTANT))
        positive = region([*declared, *self._on_parameters])
        to_meet = [x for x in self.within.clauses if x not in self._on_parameters]
        signs = Goal(prover(Budget()), Sign(S.One, ">"), positive, 0)

        def sign_of(constant: Expr) -> int | None:
            return signs.sign_in(constant, positive)

        def sign(expression: Expr) -> int | None:
            along = put(expression, family)
            if not is_real(along):
                return None
            found: int | None = eventually(lambda x: x.sign(x.of(along)), PARAMETER, sign_of)
            return found

        def holds(clause: Clause) -> bool:
            return any((found := sign(x.gap)) is not None and x.allows(found) for x in clause)

        def is_headed_there(expansion: Expansion) -> bool:
            paths = ((expansion.of(family[x]), end) for x, end in self.limits.items())
            return all(
                path.size is not None
                and expansion.sign(path) * (end != 0) >= 0
                and expansion.compare(path.size, ONE) == (-1 if end == 0 else 1)
                for path, end in paths
            )

        large = self.large * _ANY_CONSTANT if self.is_order else self.large
        whole = (family[x] for x in self.within.integers & family.keys())
        return (
            all(path.is_integer for path in whole)
            and bool(eventually(is_headed_there, PARAMETER, sign_of))
            and all(map(holds, [*to_meet, *self.needs]))
            and sign(self.small - large) == 1
        )


def _resolved(family: Family) -> Family:
    """With each path that follows another symbol written in the parameter."""
    return {symbol: put(path, family) for symbol, path in family.items()}
