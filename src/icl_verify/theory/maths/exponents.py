"""The exponents that a statement claims."""

from sympy import Expr, Symbol, log

from icl_verify.theory.maths.asymptotics import limiting_exponent
from icl_verify.theory.statement import Statement
from icl_verify.theory.typeset.formulas import as_text


def rates(statement: Statement) -> dict[str, dict[str, str]]:
    """Each term's exponent in each variable, in the statement's limits."""
    if not statement.limits:
        return {}
    return {
        name: {
            f"{variable} → {as_text(toward)}": _rate(term, variable, toward)
            for variable, toward in statement.limits.items()
        }
        for name, term in statement.terms.items()
    }


def _rate(term: Expr, variable: Symbol, toward: Expr) -> str:
    has_log = any(logarithm.has(variable) for logarithm in term.atoms(log))
    return as_text(limiting_exponent(term, variable, toward)) + (", with a log" if has_log else "")
