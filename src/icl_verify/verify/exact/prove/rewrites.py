"""Steps that turn a goal into simpler ones, with little or no choice about how."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import sympy
from sympy import Add, Expr, Mul, S, Symbol, exp, log

from icl_verify.theory.conditions import Sign
from icl_verify.theory.functions import with_logs_of_primes
from icl_verify.verify.exact.algebra import factors, fraction, linear_in, nodes, put, rebuilt
from icl_verify.verify.exact.equations import one_solved
from icl_verify.verify.exact.prove.goal import Goal, Proof, Result
from icl_verify.verify.numeric.balls import sign_at

_MOST_VALUES = 40  # of a whole number, to be tried one by one
_TRANSCENDENTAL = ("exp", "log", "atan", "erf", "erfc")


def by_expanding(goal: Goal) -> Proof | None:
    if goal.region.clauses and not all(goal.region.clauses):
        return goal.because("since no point is in this case")
    if goal.gap.is_number and (sign := sign_at(goal.gap, {})) is not None:
        return goal.because("by exact arithmetic") if goal.claim.allows(sign) else None
    if not goal.claim.allows(0):
        return None
    whole = fraction(goal.gap)
    return goal.because("since everything cancels") if whole.written(whole.top) == 0 else None


def by_each_side(goal: Goal) -> Result:
    if goal.claim.relation == "==":
        return goal.because(
            "from both sides", parts=(goal.lemma(Sign(x * goal.gap, ">="), cost=0) for x in (1, -1))
        )
    if goal.claim.relation == "!=" and (found := goal.proved_sign(goal.gap, cost=0)):
        return found[1]
    return None


def by_solving(goal: Goal) -> Result:
    if not (solved := one_solved(goal.region)):
        return None
    ((variable, value),), within = solved[0].items(), solved[1]
    parts = [goal.instead(put(goal.gap, solved[0]), within)]
    return goal.because("by putting {} = {}", variable, value, parts=parts) or False


def by_pieces(goal: Goal) -> Result:
    """Takes an absolute value, a maximum or the like apart."""
    for node in nodes(goal.gap, "Abs", "Max", "Min", "sign", "log_or_zero")[:1]:
        cases = [(tests, put(goal.gap, {node: value})) for tests, value in _pieces(node)]
        for tests, gap in cases:
            if all(map(goal.region.plainly, tests)):
                return goal.instead(gap) or False
        return goal.by_cases(cases) or False
    return None


def _pieces(node: Expr) -> list[tuple[list[Sign], Expr]]:
    name, x = type(node).__name__, node.args[0]
    if name == "Abs":
        return [([Sign(x, ">=")], x), ([Sign(-x, ">=")], -x)]
    if name == "sign":
        return [([Sign(x, ">")], S.One), ([Sign(x, "==")], S.Zero), ([Sign(-x, ">")], -S.One)]
    if name == "log_or_zero":
        return [([Sign(x, ">")], log(x)), ([Sign(x, "==")], S.Zero)]
    side = 1 if name == "Max" else -1
    return [([Sign(side * (a - b), ">=") for b in node.args if b != a], a) for a in node.args]


def by_each_value(goal: Goal) -> Result:
    for variable in (x for x in goal.variables if x in goal.region.integers):
        low, high = goal.region.box[variable]
        if high - low < _MOST_VALUES and abs(low) < 2**50:
            parts = each_value(goal, variable, high)
            return goal.because("for each value of {}", variable, parts=parts)
    return None


def each_value(goal: Goal, variable: Symbol, last: float) -> Iterator[Proof | None]:
    """For a whole number, from its least value on."""
    for value in range(int(goal.region.box[variable][0]), int(last) + 1):
        values = {variable: S(value)}
        within = goal.region.putting(values)
        if all(within.clauses):
            proof = goal.instead(put(goal.gap, values), within)
            yield proof and Proof(None, "At {} = {}:", (variable, S(value)), (proof,))


def by_exponentials(goal: Goal) -> Result:
    """Writes a^b as e^(b log a), and the logarithm of a product as a sum."""
    for node in nodes(goal.gap, "Pow"):
        base, power = node.args
        if not power.is_Rational and not goal.lemma(Sign(base, ">"), cost=99):
            if not goal.lemma(Sign(base, ">="), cost=99):
                return None
            return _at_a_zero_base(goal, node) or False
    opened = rebuilt(goal.gap, lambda node: _opened(node, goal))
    if opened == goal.gap:
        return None
    return (
        goal.because("by the rules for powers and logarithms", parts=[goal.instead(opened)])
        or False
    )


def _at_a_zero_base(goal: Goal, node: Expr) -> Proof | None:
    base, power = node.args
    at_zero = Sign(base, "==")
    cases = [([at_zero, Sign(power, ">")], put(goal.gap, {node: S.Zero}))]
    if not goal.region.plainly(Sign(power, ">")):
        cases.append(([at_zero, Sign(power, "==")], put(goal.gap, {node: S.One})))
    return goal.by_cases([([Sign(base, ">")], goal.gap), *cases])


def _opened(node: Expr, goal: Goal) -> Expr:
    name, x = type(node).__name__, node.args[0] if node.args else node
    if node.is_Pow and not node.exp.is_Rational:
        return exp(node.exp * _opened(log(node.base), goal))
    is_a_root = node.is_Pow and not node.exp.is_Integer and node.base.is_Mul
    if is_a_root and all(goal.region.plainly(Sign(factor, ">=")) for factor in node.base.args):
        return Mul(*(_root(factor, node.exp, goal) for factor in node.base.args))
    if name == "tan":
        return sympy.sin(x) / sympy.cos(x)
    if name in ("floor", "ceiling") and goal.region.is_whole(x):
        return x
    if name == "binomial" and node.args[1].is_Integer and 0 <= node.args[1] < 20:
        return Mul(*((x - step) / (step + 1) for step in range(node.args[1])))
    return _opened_logarithm(x, goal) if name == "log" else node


def _root(base: Expr, power: Expr, goal: Goal) -> Expr:
    inner, own = base.as_base_exp()
    return inner ** (own * power) if goal.region.plainly(Sign(inner, ">=")) else base**power


def _opened_logarithm(x: Expr, goal: Goal) -> Expr:
    """`x` is positive."""
    if isinstance(x, exp):
        return x.exp
    if x.is_Rational:
        return with_logs_of_primes(log(x)).expand(log=False)
    if x.is_Pow and not x.exp.is_Integer and goal.region.plainly(Sign(x.base, ">=")):
        return x.exp * _opened_logarithm(x.base, goal)
    if x.is_Mul and all(goal.region.plainly(Sign(factor, ">=")) for factor in x.args):
        return Add(*(_opened_logarithm(factor, goal) for factor in x.args))
    number, parts = factors(x)
    signs = [goal.proved_sign(part, ">=") for part, _ in parts]
    if not all(signs) or (abs(number) == 1 and [power for _, power in parts] == [1]):
        return log(x)
    sides = (found[0] for found in signs if found)
    logs = (
        n * _opened_logarithm(side * part, goal)
        for side, (part, n) in zip(sides, parts, strict=True)
    )
    return _opened_logarithm(abs(number), goal) + Add(*logs)


def by_factors(goal: Goal) -> Result:
    """Clears the denominators, and drops each factor whose sign is known."""
    if ">" not in goal.claim.relation:
        return None
    number, parts = factors(goal.gap)
    if not parts:
        return None
    side, left, reasons = 1 if number > 0 else -1, [], []
    is_prime = len(parts) == 1 and parts[0][1] == 1
    for part, power in sorted(parts, key=lambda pair: sympy.count_ops(pair[0])):
        relation = ">" if goal.is_strict and power > 0 else ">="
        if power % 2 == 0:
            if relation == ">" and not goal.lemma(Sign(part, "!="), cost=0):
                return None
        elif not is_prime and (found := goal.proved_sign(part, relation)):
            side *= found[0]
            reasons.append(found[1])
        else:
            left.append((part, power))
    if len(left) > 1:
        return _by_the_sign_of(goal, left[0][0], left[0][1] < 0)
    rest = side * (left[0][0] if left else S.One)
    if is_prime and (rest / goal.gap).is_Rational:
        return None
    form = number * Mul(*(sympy.Pow(part, power) for part, power in parts), evaluate=False)
    parts_left = itertools.chain(reasons, (goal.instead(rest),))
    # Multiplying out is no step of its own.
    proof = (
        goal.instead(rest)
        if is_prime
        else goal.because("since the difference is {}", form, parts=parts_left)
    )
    # A fraction can have a simpler derivative than its numerator has.
    is_worth_keeping = min(power for _, power in parts) < 0 and nodes(goal.gap, *_TRANSCENDENTAL)
    has_equation = any(condition.relation == "==" for condition in goal.region.conditions)
    return proof or (None if is_worth_keeping and not has_equation else False)


def _by_the_sign_of(goal: Goal, part: Expr, is_nonzero: bool) -> Proof | None:
    if goal.region.plainly(Sign(part, ">=")) or goal.region.plainly(Sign(-part, ">=")):
        return None
    if found := goal.proved_sign(part, ">" if goal.is_strict else ">=", cost=0):
        rest = goal.instead(goal.gap, goal.region.where(found[1].shown or ()))
        return goal.because("in two steps", parts=[found[1], rest])
    is_nonzero |= goal.region.plainly(Sign(part, "!="))
    relation = ">" if goal.is_strict or is_nonzero else ">="
    tests = [Sign(part, relation), Sign(-part, relation)]
    tests += [Sign(part, "==")] * (goal.is_strict and not is_nonzero)
    return goal.by_cases([([test], goal.gap) for test in tests])


def by_squaring(goal: Goal) -> Proof | None:
    """Gets rid of one root: a + b r >= 0, where r is not negative, compares a with b r."""
    if ">" not in goal.claim.relation:
        return None
    whole = fraction(goal.gap)
    roots = [x for x in whole.parts if x.is_Pow and x.exp.is_Rational and not x.base.is_Symbol]
    if any(part.is_Function and part.free_symbols for part in whole.parts):
        roots = [root for root in roots if root.free_symbols]
    if not whole.bottom.is_constant():
        return None
    for root in sorted(roots, key=lambda x: -sympy.count_ops(x)):
        pair = linear_in(_reduced(goal.gap, root), _ROOT)
        if pair and pair[0] != 0:
            return _compared(goal, pair[1], pair[0], root)
    return None


_ROOT = Symbol("root ", real=True)


def _reduced(gap: Expr, root: Expr) -> Expr:
    """With all whole powers of its base taken out of each power of the root."""
    whole, order = fraction(gap), root.exp.q
    place, terms = whole.parts.index(root), []
    for powers, factor in whole.top.terms():
        own = int(powers[place])
        others = whole.top.context().from_dict({(*powers[:place], 0, *powers[place + 1 :]): factor})
        terms.append(whole.written(others) * root.base ** (own // order) * _ROOT ** (own % order))
    return Add(*terms)


def _compared(goal: Goal, plain: Expr, factor: Expr, root: Expr) -> Proof | None:
    order = root.exp.q
    if order % 2:
        return goal.because(
            "by raising {} to a whole power",
            root,
            parts=[goal.instead(plain**order + factor**order * root.base)],
        )
    if order != 2:
        return None
    squares = plain**2 - factor**2 * root.base
    for leader, gap in ((plain, squares), (factor, -squares)):
        if (
            not (goal.seen(leader) < 0).any()
            and replace(goal, claim=Sign(gap, ">=")).is_plausible()
        ):
            steps = (
                goal.lemma(Sign(leader, ">="), cost=0) if not at else goal.instead(gap)
                for at in (0, 1)
            )
            if proof := goal.because("by squaring away {}", root, parts=steps):
                return proof
    for unsure in (plain, factor):
        if not goal.likely_sign(unsure) and not any(
            goal.region.plainly(Sign(x * unsure, ">=")) for x in (1, -1)
        ):
            return goal.by_cases([([Sign(side * unsure, ">=")], goal.gap) for side in (1, -1)])
    signs = [Sign(plain, goal.claim.relation), Sign(factor, ">=")]
    return goal.because("term by term", parts=(goal.lemma(sign, cost=0) for sign in signs))
