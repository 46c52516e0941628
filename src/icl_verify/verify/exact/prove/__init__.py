"""Proofs by SymPy and z3. Each function says True (or gives a result) only when it is sure."""

from icl_verify.verify.exact.prove.calculus import closed_form, identity, limit_of
from icl_verify.verify.exact.prove.inequalities import inequality, satisfiable
from icl_verify.verify.exact.prove.orders import dominated

__all__ = ["closed_form", "dominated", "identity", "inequality", "limit_of", "satisfiable"]
