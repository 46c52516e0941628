"""Lower bounds on the moments of a tensor, judged on their exact values."""

from collections.abc import Iterator

from sympy import Expr, S

from icl_verify.theory.papers.song import gradient
from icl_verify.theory.papers.song import symbols as paper
from icl_verify.theory.papers.song.symbols import N_1, T_1, d, i, k, r
from icl_verify.theory.papers.song.tensors import contraction, harmonic_degrees
from icl_verify.theory.statement import Statement
from icl_verify.verify.check import Evidence, Setup
from icl_verify.verify.exact.cases import Bracket
from icl_verify.verify.papers.song.cases import LOW_RANK, exactly
from icl_verify.verify.results.finding import Method

_ORDERS = (1, 2)


def _tensors() -> Iterator[tuple[int, int, str]]:
    for order in _ORDERS:
        for harmonic in harmonic_degrees(order):
            shape = "" if order == 1 else ", traceless" if harmonic else ", the identity"
            yield order, harmonic, f"k = {order}{shape}"


def _ratios(scale: Expr) -> Evidence:
    for order, harmonic, name in _tensors():
        for left_open in range(1, order + 1):
            values = {
                quantity: contraction(order, harmonic, pairs) * scale ** (2 * (order - pairs))
                for quantity, pairs in (
                    (paper.full_contraction, 0),
                    (paper.partial_contraction, left_open),
                )
            }
            title, sizes = f"{name}, i = {left_open}", {k: order, i: left_open}
            example = exactly(title, values, LOW_RANK | sizes, covers="example")
            yield Bracket(cases=[example, exactly(title, values, sizes)])


_EXTREMES = (
    "The moments are exact in r and d. The tensors that are named are the extreme cases of their "
    f"order, so they stand for all of order up to {_ORDERS[-1]}."
)


def unscaled(statement: Statement, setup: Setup) -> Evidence:
    yield from _ratios(S.One)
    yield Method("", _EXTREMES)


def scaled(statement: Statement, setup: Setup) -> Evidence:
    yield from _ratios(1 / (r * (r + 2)))
    yield Method("", _EXTREMES)


def of_the_gradient(statement: Statement, setup: Setup) -> Evidence:
    scale = gradient.main_term(3).inside / gradient.SHARE

    for order, harmonic, name in _tensors():
        main = contraction(order, harmonic, 0) * scale ** (2 * order)
        # So many tasks that sampling adds less than the main term.
        sizes = {k: order, T_1: LOW_RANK[d] ** 5, N_1: LOW_RANK[d] ** 2}
        most, least = ({paper.full_contraction: size} for size in (2 * main, main / 4**order))
        example = exactly(name, most, LOW_RANK | sizes, estimate="upper", covers="example")
        yield Bracket(cases=[example, exactly(name, least, {k: order}, estimate="lower")])
    yield Method(
        "",
        "For P = 3, the mean gradient within S is its main term times a number from 1/2 to 1. "
        "Under the hypotheses, the sampling noise there is smaller by √(r/d), and is left out. "
        f"{_EXTREMES}",
    )
