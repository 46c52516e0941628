"""The one old import path that is kept: icl_verify.theory.positional.symbols."""

import sys

from icl_verify.theory.papers.he_xing import PAPER, STATEMENTS, symbols

__all__ = ["PAPER", "STATEMENTS", "symbols"]

sys.modules[f"{__name__}.symbols"] = symbols
