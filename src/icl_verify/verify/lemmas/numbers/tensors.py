"""Writes a term onto a tape, as float64 tensors for a whole batch of points.

All the values of the indices around a term are the rows of one table, so a sum is a few operations
however long it is. `entries.py` is the plain twin.
"""

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import torch
from torch import Tensor

from icl_verify.simulate.replay.recording import in_numpy
from icl_verify.theory.conditions import RELATIONS
from icl_verify.theory.objects.affine import affine_step
from icl_verify.theory.objects.extent import MOST_NUMBERS
from icl_verify.theory.objects.symbolic import length_of
from icl_verify.theory.objects.symmetry import is_symmetric
from icl_verify.theory.objects.terms import Lemma, Piece, Range, Term
from icl_verify.verify.lemmas.numbers import kernels
from icl_verify.verify.lemmas.numbers.entries import UndefinedError
from icl_verify.verify.lemmas.numbers.kernels import joined, padded, taken
from icl_verify.verify.lemmas.numbers.tape import Slot, Tape, TooLargeError

_MOST_STEPS = 40_000
_BY_AN_OBJECT = "a condition on the objects chooses a line of let, where only indicator can"
_TAILS = ("gamma_above", "gamma_below", "beta_below")
_UNDERFLOW = ("exp", "erfc", "softmax", *_TAILS)
_CONSTANTS = {"e": math.e, "pi": math.pi, "inf": math.inf}
_NEUTRAL = {"sum": 0, "mean": 0, "prod": 1, "max": -math.inf, "min": math.inf}
_REDUCERS: dict[str, Callable[[Tensor], Tensor]] = {
    **dict.fromkeys(("sum", "mean"), partial(torch.sum, dim=1)),
    "prod": partial(torch.prod, dim=1),
    "max": partial(kernels.extreme, side=1),
    "min": partial(kernels.extreme, side=-1),
}


@dataclass(eq=False)
class Rows:
    """Values of the indices. Each row extends the row `above` of its parent."""

    above: Tensor
    parent: "Rows | None" = None
    slots: dict[Term, Slot] = field(default_factory=dict)
    bound: frozenset[Term] = frozenset()
    kept: Slot | None = None  # 1 where the conditions hold, if they depend on the objects

    def __len__(self) -> int:
        return len(self.above)

    def places_in(self, ancestor: "Rows") -> Tensor:
        if self is ancestor or self.parent is None:
            return torch.arange(len(self))
        return self.parent.places_in(ancestor)[self.above]


class Tensors:
    """`objects` has a slot for each unknown. Without `scans`, every recursion goes step by step."""

    def __init__(
        self,
        lemma: Lemma,
        sizes: Mapping[str, int],
        tape: Tape,
        objects: Mapping[str, Slot],
        *,
        scans: bool = True,
    ) -> None:
        self.lemma, self.sizes, self.tape, self.objects = lemma, sizes, tape, objects
        self.root = Rows(torch.zeros(1, dtype=torch.long))
        self._scans, self.by_entry = scans, kernels.BY_ENTRY
        self._tables: dict[str, tuple[dict[int, int], Slot]] = {}
        self._lines: dict[str, dict[int, tuple[Piece, int]]] = {}
        self._members: dict[tuple[str, int], Slot | None] = {}

    def shape(self, term: Term) -> list[int]:
        return [max(length_of(size, self.sizes), 0) for size in term.shape]

    def slot(self, term: Term, rows: Rows | None = None) -> Slot:
        rows = rows if rows is not None and term.indices else self.root
        if term not in rows.slots:
            if (
                len(rows) * math.prod(self.shape(term)) > MOST_NUMBERS
                or len(self.tape) > _MOST_STEPS
            ):
                raise TooLargeError
            shared = self._shared(term, rows)
            rows.slots[term] = self._slot(term, rows) if shared is None else shared
        return rows.slots[term]

    def _shared(self, term: Term, rows: Rows) -> Slot | None:
        """A costly part that lacks some of the indices is worked out once for each of its own."""
        is_costly = term.op in ("matmul", "matrix_power", "over", "expect") or term.is_call(
            *kernels.OF_MATRIX, "norm"
        )
        if not (is_costly and term.indices < rows.bound and all(x.is_whole for x in term.indices)):
            return None
        fewer, places = self._own_rows(term, rows, self)
        return self._lifted(self.slot(term, fewer), places)

    def _own_rows(self, term: Term, rows: Rows, home: "Tensors") -> tuple[Rows, Tensor]:
        """The values of its indices, each once, on the tape of `home`; and where each went."""
        indices = sorted(term.indices, key=lambda index: index.data)
        columns = torch.stack([self._static(index, rows) for index in indices], 1)
        own, places = columns.unique(dim=0, return_inverse=True)
        slots = {x: home.tape.constant(own[:, [at]].double()) for at, x in enumerate(indices)}
        return Rows(torch.zeros(len(own), dtype=torch.long), home.root, slots, term.indices), places

    def spread(self, slot: Slot, rows: Rows) -> Slot:
        """With a value for each row."""
        count = len(rows)
        if count == 1:
            return slot
        return self._moved(lambda x: x if len(x) == count else x.expand(count, *x.shape[1:]), slot)

    def _moved(self, function: Callable[..., Tensor], *slots: Slot) -> Slot:
        return self.tape.add(function, *slots, is_exact=True)

    def _static(self, term: Term, rows: Rows) -> Tensor:
        value = self.tape.known(self.slot(term, rows))
        if value is None or not (value.abs() < 2**53).all():
            raise TooLargeError
        return value.expand(len(rows), 1)[:, 0].round().long()

    def rows(self, ranges: Sequence[Range], outer: Rows | None = None) -> Rows:
        rows = self.root if outer is None else outer
        for span in ranges:
            low = self._static(span.low, rows)
            counts = (self._static(span.high, rows) - low + 1).clamp(0, MOST_NUMBERS + 1)
            if counts.sum() > MOST_NUMBERS:
                raise TooLargeError
            above = torch.repeat_interleave(counts)
            values = torch.arange(len(above)) + (low - counts.cumsum(0) + counts)[above]
            rows = self._extended(
                rows,
                above,
                span.index,
                self.tape.constant(values.double()[:, None]),
                rows is not outer,
            )
            if span.event and len(rows):
                rows = self._chosen(rows, self.spread(self.slot(span.event, rows), rows))
        return rows

    def _extended(
        self, rows: Rows, above: Tensor, index: Term, slot: Slot, inherits: bool = False
    ) -> Rows:
        kept = self._lifted(rows.kept, above) if inherits and rows.kept is not None else None
        return Rows(above, rows, {index: slot}, rows.bound | {index}, kept)

    def _chosen(self, rows: Rows, event: Slot) -> Rows:
        if (known := self.tape.known(event)) is None:
            rows.kept = event if rows.kept is None else self._moved(torch.mul, rows.kept, event)
            return rows
        above = known[:, 0].nonzero()[:, 0]
        kept = None if rows.kept is None else self._lifted(rows.kept, above)
        return Rows(above, rows, {}, rows.bound, kept)

    def _lifted(self, slot: Slot, above: Tensor) -> Slot:
        return self._moved(lambda x: x if len(x) == 1 else x.index_select(0, above), slot)

    def _slot(self, term: Term, rows: Rows) -> Slot:
        tape, rank = self.tape, len(term.shape)
        match term.op:
            case "number":
                return tape.constant(float(term.data))
            case "constant":
                return tape.constant(_CONSTANTS[term.data])
            case "name" if term.data in self.sizes:
                return tape.constant(float(self.sizes[term.data]))
            case "name":
                return self.objects[term.data]
            case "bound":
                return self._lifted(self.slot(term, rows.parent), rows.above)
            case "member":
                return self._member(term, rows)
            case "entry":
                return self._entry(term, rows)
            case "over":
                return (
                    self._integral(term, rows)
                    if term.data == "integral"
                    else self._over(term, rows)
                )
            case "call" if term.data in ("zeros", "ones", "eye"):
                shape = self.shape(term)
                filled = getattr(torch, term.data)(*shape, dtype=torch.float64)
                return tape.constant(filled[None, None])
        slots = [self.slot(argument, rows) for argument in term.args]
        match term.op:
            case "alias":
                return slots[0]
            case "add":
                total = slots[0] if term.data[0] > 0 else self._moved(torch.neg, slots[0])
                for sign, slot in zip(term.data[1:], slots[1:], strict=True):
                    total = tape.add(torch.add if sign > 0 else torch.sub, total, slot)
                return total
            case "times" | "divide":
                function = operator.mul if term.op == "times" else operator.truediv
                widened = lambda x, y: function(padded(x, rank), padded(y, rank))  # noqa: E731
                return tape.add(widened if rank else function, *slots)
            case "power" if (value := term.args[1].value) is not None and value >= 1:
                return tape.add(partial(torch.pow, exponent=float(value)), slots[0], weight=2)
            case "power":
                return tape.add(
                    kernels.power, *slots, weight=20, rough=_lifted_off_zero(kernels.power)
                )
            case "matmul":
                return tape.add(
                    _product(*term.args), *slots, weight=2 + self.shape(term.args[0])[-1] / 16
                )
            case "matrix_power":
                is_whole = term.args[1].is_whole
                return self._of_matrix(
                    kernels.whole_power if is_whole else kernels.real_power, term, slots
                )
            case "transpose":
                return self._moved(lambda x: x.mT, *slots) if rank == 2 else slots[0]
            case "list":
                return self._moved(
                    lambda *items: torch.stack(torch.broadcast_tensors(*items), 2), *slots
                )
            case "not":
                return self._moved(lambda x: 1 - x, *slots)
            case "compare":
                return self._moved(lambda x, y: RELATIONS[term.data](x, y).double(), *slots)
            case "all" | "any":
                pick = torch.amin if term.op == "all" else torch.amax
                return self._moved(
                    lambda *x: pick(torch.stack(torch.broadcast_tensors(*x)), 0), *slots
                )
        return self._call(term, slots)

    def _call(self, term: Term, slots: Sequence[Slot]) -> Slot:
        name = term.data
        if name == "norm":
            return self.tape.add(kernels.norm, *slots, weight=3 * len(slots) ** 2)
        if name in kernels.BY_ENTRY:
            is_exact = name in ("floor", "ceil", "up", "sign", "indicator", "abs", "max", "min")
            function = self.by_entry[name]
            rough = _lifted_off_zero(function) if name in _UNDERFLOW else None
            return self.tape.add(
                function,
                *slots,
                weight=200 if name in _TAILS else 4,
                count=8 if name in _TAILS else 1,
                is_exact=is_exact,
                rough=rough,
            )
        if name in ("eigenvalues", "expm") and is_symmetric(term.args[0], self.lemma):
            name = f"symmetric {name}"
        return self._of_matrix(kernels.OF_MATRIX[name], term, slots)

    def _of_matrix(
        self, function: Callable[..., Tensor], term: Term, slots: Sequence[Slot]
    ) -> Slot:
        if not (size := min(self.shape(term.args[0]))):
            raise UndefinedError
        is_light = term.is_call("inv", "det") or term.args[-1].is_whole
        weight = (1 if is_light else 4) * (10 + size / 8 + 80 / size**2)
        weight *= (
            3 if function in (kernels.OF_MATRIX["expm"], kernels.OF_MATRIX["eigenvalues"]) else 1
        )
        rough = _lifted_off_zero(function) if term.is_call("expm", "det") else None
        # Noise in the result would not show that a small eigenvalue is lost beside a large one.
        matrix = self.tape.add(torch.clone, slots[0])
        return self.tape.add(function, matrix, *slots[1:], weight=weight, count=12, rough=rough)

    def _rows_of(self, table: Slot, places: Slot) -> Slot:
        known = self.tape.known(places)
        if known is None or (known < 0).any():
            return self._moved(taken, table, places)
        chosen = known[:, 0]
        start, stop = int(chosen[0]), int(chosen[0]) + len(chosen)
        if chosen.equal(torch.arange(start, stop)):
            return self._moved(lambda x: x if len(x) == stop - start else x[start:stop], table)
        return self._moved(lambda x: x.index_select(0, chosen), table)

    def _entry(self, term: Term, rows: Rows) -> Slot:
        (base, *indices), home = term.args, rows
        while home.parent is not None and base.indices <= home.parent.bound:
            home = home.parent
        count, lengths = len(indices), self.shape(base)
        firsts = [self.lemma.first_index(base, axis) for axis in range(count)]
        starts = rows.places_in(home)[:, None]

        def places(*values: Tensor) -> Tensor:
            place, is_inside = starts, torch.ones(1, dtype=torch.bool)
            for value, first, length in zip(values, firsts, lengths, strict=False):
                at = value.detach().nan_to_num(-1e9).round().long() - first
                place, is_inside = place * length + at, is_inside & (at >= 0) & (at < length)
            return torch.where(is_inside, place, -1)

        whole = self.spread(self.slot(base, home), home)
        table = self._moved(lambda x: x.movedim(1, count + 1).flatten(0, count), whole)
        return self._rows_of(table, self._moved(places, *(self.slot(x, rows) for x in indices)))

    def _over(self, term: Term, rows: Rows) -> Slot:
        name, inner, shape = term.data, self.rows(term.ranges, rows), self.shape(term)
        empty = {"sum": 0, "prod": 1}.get(name, math.nan)
        if not len(inner):
            return self.tape.constant(torch.full((1, 1, *shape), empty, dtype=torch.float64))
        if (product := self._as_one_product(term, rows, inner)) is not None:
            return product
        body, count = self.spread(self.slot(term.args[0], inner), inner), len(rows)
        if name == "list":
            lengths = (count, *shape[: len(term.ranges)])
            return self._moved(lambda x: x.unflatten(0, lengths).movedim(len(lengths), 1), body)
        if inner.kept is not None:
            keep = lambda x, kept: torch.where(padded(kept, len(shape)) > 0, x, _NEUTRAL[name])  # noqa: E731
            body = self._moved(keep, body, inner.kept)
        reduced = _reduction(name, inner.places_in(rows), count)
        # Noise in each term, too: a sum may cancel, even of entries that are themselves exact.
        total = self.tape.add(
            reduced, body, rough=lambda x: reduced(x * (1 + 1e-14 * x.detach().mul(1e9).sin()))
        )
        if name != "mean":
            return total
        ones = self.tape.constant(1.0) if inner.kept is None else inner.kept
        counts = self._moved(reduced, self.spread(ones, inner))
        return self.tape.add(lambda x, n: x / padded(n, len(shape)), total, counts)

    def _as_one_product(self, term: Term, rows: Rows, inner: Rows) -> Slot | None:
        """A sum of the matrices x y' needs none of them."""
        body, count = term.args[0].meaning, len(inner)
        is_outer = body.op == "matmul" and len(body.shape) == 2 and len(body.args[0].shape) == 1
        if (
            not (is_outer and term.data in ("sum", "mean"))
            or len(rows) > 1
            or inner.kept is not None
        ):
            return None
        left, right = (self.spread(self.slot(x, inner), inner) for x in body.args)
        scale = 1 / count if term.data == "mean" else 1
        product = lambda x, y: (x.permute(1, 2, 0) @ y.permute(1, 0, 2))[None] * scale  # noqa: E731
        return self.tape.add(product, left, right, weight=2 + self.shape(body)[0] / 16)

    def _integral(self, term: Term, rows: Rows) -> Slot:
        span = term.ranges[0]
        if len(rows) * kernels.NODE_COUNT > MOST_NUMBERS:
            raise TooLargeError
        ends = [self.spread(self.slot(end, rows), rows) for end in (span.low, span.high)]
        places = self._moved(lambda *x: kernels.nodes(*x, weights=False).flatten(0, 1), *ends)
        weights = self._moved(partial(kernels.nodes, weights=True), *ends)
        above = torch.arange(len(rows)).repeat_interleave(kernels.NODE_COUNT)
        inner = self._extended(rows, above, span.index, places)
        body = self.spread(self.slot(term.args[0], inner), inner)
        rough = partial(kernels.quadrature, is_rough=True)
        return self.tape.add(kernels.quadrature, body, weights, weight=5, rough=rough)

    def _member(self, term: Term, rows: Rows) -> Slot:
        name, index = term.data, self.slot(term.args[0], rows)
        known = self.tape.known(index)
        if self._is_stepwise(name):
            wanted = (
                self._lines_of(name) if known is None else known.round().long().unique().tolist()
            )
            slots = {at: slot for at in wanted if (slot := self._step(name, at)) is not None}
            if len(slots) == len(wanted) == 1 and known is not None:
                return next(iter(slots.values()))
            where = {at: place for place, at in enumerate(slots)}
            table = self._moved(lambda *x: joined(x), *slots.values()) if slots else None
        else:
            where, table = self._table(name)
        if table is None or not where:
            return self.tape.constant(torch.full((1, 1, *self.shape(term)), math.nan).double())

        def places(values: Tensor) -> Tensor:
            look_up = np.vectorize(lambda x: where.get(x, -1), otypes=[np.int64])
            return in_numpy(look_up, values.detach().nan_to_num().round().long())

        return self._rows_of(table, self._moved(places, index))

    def _is_stepwise(self, name: str) -> bool:
        return bool(self.lemma.circle(name)) and not (self._scans and affine_step(self.lemma, name))

    def _table(self, name: str) -> tuple[dict[int, int], Slot]:
        """All the terms of a sequence, and the row of each."""
        if name in self._tables:
            return self._tables[name]
        step = affine_step(self.lemma, name)
        pieces = self.lemma.sequences[name]
        blocks = [
            (x, self.rows([x.span] if x.span else [])) for x in (step[:2] if step else pieces)
        ]
        blocks = [(piece, rows) for piece, rows in blocks if len(rows)]
        indices = [at for piece, rows in blocks for at in self._static(piece.at, rows).tolist()]
        if len(set(indices)) < len(indices):
            raise UndefinedError(f"two lines of let define one term of {name}")
        if any(rows.kept is not None for _, rows in blocks):
            raise UndefinedError(_BY_AN_OBJECT)
        if step and blocks[1:]:
            rows, rank = blocks[1][1], len(step.first.body.shape)
            first, shifts = (
                self.slot(step.first.body),
                self.spread(self.slot(step.shift, rows), rows),
            )
            if step.factor.value == 1:
                table = self.tape.add(lambda *x: joined(x).cumsum(0), first, shifts, weight=3)
            else:
                scan = lambda x, a, b: kernels.scan(x, padded(a, rank), b)  # noqa: E731
                factors, depth = self.slot(step.factor, rows), len(rows).bit_length()
                table = self.tape.add(
                    scan, first, factors, shifts, weight=3 * depth, count=8 + 2 * depth
                )
        else:
            slots = [self.spread(self.slot(piece.body, rows), rows) for piece, rows in blocks]
            table = self._moved(lambda *x: joined(x), *slots) if slots[1:] else next(iter(slots), 0)
        self._tables[name] = {at: place for place, at in enumerate(indices)}, table
        return self._tables[name]

    def _lines_of(self, name: str) -> dict[int, tuple[Piece, int]]:
        """For each index, the piece that defines it and the value of that piece's own index."""
        if name not in self._lines:
            lines = self._lines[name] = {}
            for piece in self.lemma.sequences[name]:
                rows = self.rows([piece.span] if piece.span else [])
                if len(rows) > _MOST_STEPS:
                    raise TooLargeError
                own = self._static(piece.span.index if piece.span else piece.at, rows).tolist()
                for at, value in zip(self._static(piece.at, rows).tolist(), own, strict=True):
                    if at in lines or rows.kept is not None:
                        twice = f"two lines of let define {name}[{at}]"
                        raise UndefinedError(twice if at in lines else _BY_AN_OBJECT)
                    lines[at] = piece, value
            if not any(other in self._lines for other in self.lemma.circle(name) - {name}):
                for at in sorted(lines, reverse=self.lemma.runs_backward(name)):
                    self._step(name, at)
        return self._lines[name]

    def _step(self, name: str, at: int) -> Slot | None:
        """None if nothing defines it, or if it needs itself."""
        lines = self._lines_of(name)
        if (name, at) not in self._members and at in lines:
            self._members[name, at] = None
            (piece, value), rows = lines[at], self.root
            if piece.span:
                rows = self._extended(
                    rows, rows.above, piece.span.index, self.tape.constant(float(value))
                )
            self._members[name, at] = self.slot(piece.body, rows)
        return self._members.get((name, at))


def _lifted_off_zero(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """So that a noisy run shows where an underflow matters."""
    return lambda *values: function(*values) + 1e-305


def _product(left: Term, right: Term) -> Callable[[Tensor, Tensor], Tensor]:
    match len(left.shape), len(right.shape):
        case 1, 1 if left.is_row:
            return lambda x, y: (x * y).sum(-1)
        case 1, 1:
            return lambda x, y: x[..., None] * y[..., None, :]
        case 1, 2:
            return lambda x, y: _applied(y.mT, x)
        case 2, 1:
            return _applied
    return torch.matmul


def _applied(matrix: Tensor, vector: Tensor) -> Tensor:
    if matrix.shape[:2] == (1, 1):  # one product serves the whole batch
        return vector @ matrix[0, 0].mT
    if matrix.shape[-1] > 16:
        return torch.einsum("abij,abj->abi", matrix, vector)
    return (matrix * vector[..., None, :]).sum(-1)


def _reduction(name: str, above: Tensor, count: int) -> Callable[[Tensor], Tensor]:
    """Of the rows that extend each of `count` rows."""
    lengths, reducer = torch.bincount(above, minlength=count), _REDUCERS[name]
    longest = int(lengths.max())
    if lengths.min() == longest:
        return lambda x: reducer(x.unflatten(0, (count, longest)))
    if name in ("sum", "mean"):
        return lambda x: x.new_zeros(count, *x.shape[1:]).index_add(0, above, x)
    if count * longest > MOST_NUMBERS:
        raise TooLargeError
    steps = torch.arange(longest)
    places = torch.where(
        steps < lengths[:, None], (lengths.cumsum(0) - lengths)[:, None] + steps, -1
    )
    return lambda x: reducer(torch.cat([x, torch.full_like(x[:1], _NEUTRAL[name])])[places])
