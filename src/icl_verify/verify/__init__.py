"""The comparison of what is claimed with what happens. Importing it does not import torch."""

from icl_verify.verify.referee import Referee
from icl_verify.verify.results.finding import Basis, Finding, Report, Role, Verdict

__all__ = ["Basis", "Finding", "Referee", "Report", "Role", "Verdict"]
