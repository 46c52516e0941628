"""What is claimed, in SymPy. This package never imports torch."""

from icl_verify.theory.catalog import find, statements
from icl_verify.theory.claims import AtMost, AtMostOrder, Claim, Equal, InWords
from icl_verify.theory.statement import Statement

__all__ = ["AtMost", "AtMostOrder", "Claim", "Equal", "InWords", "Statement", "find", "statements"]
