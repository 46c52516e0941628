"""Steps that involve a choice: logarithms, a known bound, or setting small cases aside."""

from collections.abc import Iterator

import numpy as np
from sympy import Add, Expr, S, exp, factorial, log, pi, sqrt

from icl_verify.theory.conditions import Sign
from icl_verify.verify.exact.algebra import linear_in, nodes, put, rebuilt
from icl_verify.verify.exact.prove.goal import Goal, Proof
from icl_verify.verify.exact.prove.rewrites import each_value

_Bound = tuple[Expr, list[Sign]]  # and where it holds


def by_logarithms(goal: Goal) -> Proof | None:
    """Compares the logarithms of the terms that have some exponential, and of the others."""
    if ">" not in goal.claim.relation or not goal.gap.is_Add:
        return None
    for node in reversed([x for x in nodes(goal.gap, "exp") if x.free_symbols][-3:]):
        having = Add(*(term for term in goal.gap.args if term.has(node)))
        sides = having, goal.gap - having
        for large, small in (sides, sides[::-1]):
            if small == 0 or not (positive := goal.lemma(Sign(large, ">"))):
                continue
            gap, within = log(large) - log(-small), goal.region
            if not within.plainly(Sign(-small, ">")):
                within = within.where(Sign(-small, ">"))
            if proof := goal.because(
                "by taking logarithms", parts=[positive, goal.instead(gap, within, 1)]
            ):
                return proof
    return None


def _stirling(n: Expr, correction: Expr) -> _Bound:
    """Robbins's bounds, which hold for real n too."""
    return exp((n + S.Half) * log(n) - n + log(2 * pi) / 2 + correction), [Sign(n, ">")]


def _known(node: Expr, goal: Goal, side: int) -> Iterator[_Bound]:
    """Bounds from below if `side` is 1, and otherwise from above."""
    name, x = type(node).__name__, node.args[0]
    is_lower, nonnegative = side > 0, [Sign(x, ">=")]
    if name == "log":
        yield (1 - 1 / x if is_lower else x - 1), []
        yield (2 * (x - 1) / (x + 1) if is_lower else (x - 1) / sqrt(x)), [Sign(x - 1, ">=")]
    elif name == "exp":
        yield (1 + x, []) if is_lower else (1 / (1 - x), [Sign(1 - x, ">")])
    elif name in ("floor", "ceiling"):
        yield x - side * (is_lower == (name == "floor")), []
    elif name in ("sin", "cos", "tanh", "erf"):
        yield S(-side), []
    elif name == "erfc" and not is_lower:
        yield exp(-(x**2)), nonnegative
    elif name in ("factorial", "gamma"):
        n = x if name == "factorial" else x - 1
        for correction in (
            (S.Zero, 1 / (12 * n) - 1 / (360 * n**3)) if is_lower else (1 / (12 * n),)
        ):
            yield _stirling(n, correction)
    elif name == "binomial" and all(map(goal.region.is_whole, node.args)):
        k = node.args[1]
        inside = [Sign(k, ">"), Sign(x - k, ">=")]
        yield ((x / k) ** k if is_lower else (S.Exp1 * x / k) ** k), inside
        yield (S.One if is_lower else 2**x), [Sign(k, ">="), Sign(x - k, ">=")]
        yield factorial(x) / (factorial(k) * factorial(x - k)), [Sign(k, ">="), Sign(x - k, ">=")]


def by_known_bounds(goal: Goal) -> Proof | None:
    if ">" not in goal.claim.relation:
        return None
    kinds = "log exp floor ceiling sin cos tanh erf erfc factorial gamma binomial"
    for node in reversed([x for x in nodes(goal.gap, *kinds.split()) if x.free_symbols][-6:]):
        for side, rising in _directions(goal, node):
            for bound, conditions in _known(node, goal, side):
                gap = put(goal.gap, {node: bound})
                if (goal.seen(gap) < 0).any() or not goal.meets((x,) for x in conditions):
                    continue
                if not goal.is_defined(gap):
                    continue
                parts = (
                    goal.lemma(rising) if not at else goal.instead(gap, cost=1) for at in (0, 1)
                )
                words = "by the known bound {} ≥ {}" if side > 0 else "by the known bound {} ≤ {}"
                if proof := goal.because(words, node, bound, parts=parts):
                    return proof
    return None


def _directions(goal: Goal, node: Expr) -> Iterator[tuple[int, Sign]]:
    """Whether the gap seems to rise or fall with the node, and what would prove that."""
    pair = linear_in(goal.gap, node)
    if not pair:
        # Through one exponential or logarithm, both of which rise.
        for wrapper in (x for x in nodes(goal.gap, "exp", "log") if x != node and x.has(node)):
            around, within = linear_in(goal.gap, wrapper), linear_in(wrapper.args[0], node)
            if around and within and not (around[0].has(node) or around[1].has(node)):
                pair = around[0] * within[0], S.Zero
    if pair and (side := goal.likely_sign(pair[0])):
        yield side, Sign(side * pair[0], ">=")


def by_small_cases(goal: Goal) -> Proof | None:
    """The first values of a whole number one by one. The rest may hold for real numbers too."""
    if not goal.is_main or goal.depth < 2:
        return None
    for variable in (x for x in goal.variables if x in goal.region.integers):
        least = goal.region.box[variable][0]
        if not np.abs(least) < 20:
            continue
        for last in (int(least), int(least) + 5, int(least) + 30):
            beyond = Sign(variable - last - 1, ">=")
            if rest := goal.lemma(goal.claim, goal.region.where(beyond), cost=0):
                parts = [
                    *each_value(goal, variable, last),
                    Proof(None, "Where {}:", (beyond,), (rest,)),
                ]
                return goal.because("by cases", parts=parts)
    return None


def by_hyperbolic_functions(goal: Goal) -> Proof | None:
    hyperbolic = nodes(goal.gap, "sinh", "cosh", "tanh")
    if not hyperbolic:
        return None
    gap = rebuilt(
        goal.gap, lambda node: node.rewrite(exp, deep=False) if node in hyperbolic else node
    )
    return goal.because("in exponentials", parts=[goal.instead(gap)])
