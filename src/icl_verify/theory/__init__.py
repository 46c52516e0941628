"""What is claimed, in SymPy. This package never imports torch."""

from icl_verify.theory.catalog import find, statements
from icl_verify.theory.claims import (
    AtLeast,
    AtLeastOrder,
    AtMost,
    AtMostOrder,
    Claim,
    Equal,
    InWords,
    SameOrder,
)
from icl_verify.theory.statement import Statement

__all__ = [
    "AtLeast",
    "AtLeastOrder",
    "AtMost",
    "AtMostOrder",
    "Claim",
    "Equal",
    "InWords",
    "SameOrder",
    "Statement",
    "find",
    "statements",
]
