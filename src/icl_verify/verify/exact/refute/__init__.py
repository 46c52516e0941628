"""Searches for counterexamples. What it returns is certified; what it does not find may exist."""

from icl_verify.verify.exact.refute.families import diverging_family
from icl_verify.verify.exact.refute.points import Search, matrix, point_where, search

__all__ = ["Search", "diverging_family", "matrix", "point_where", "search"]
