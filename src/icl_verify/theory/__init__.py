"""What is claimed, in SymPy. This package never imports torch."""

from icl_verify.theory.catalog import find, statements
from icl_verify.theory.claims import (
    Above,
    AtLeast,
    AtLeastOrder,
    AtMost,
    AtMostOrder,
    Below,
    Claim,
    Equal,
    InWords,
    SameOrder,
)
from icl_verify.theory.statement import Glossary, Paper, Statement

__all__ = [
    "Above",
    "AtLeast",
    "AtLeastOrder",
    "AtMost",
    "AtMostOrder",
    "Below",
    "Claim",
    "Equal",
    "Glossary",
    "InWords",
    "Paper",
    "SameOrder",
    "Statement",
    "find",
    "statements",
]
