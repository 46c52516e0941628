"""What a user's own check is written with."""

from icl_verify.simulate.execution.runner import Runner as Lab
from icl_verify.verify.adapters import sweep_trial, tail_trial
from icl_verify.verify.check import Setup
from icl_verify.verify.sources.sweep import Sweep

__all__ = ["Lab", "Setup", "Sweep", "sweep_trial", "tail_trial"]
