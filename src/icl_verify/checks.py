"""What a user's own check is written with. The built-in papers' checks use the same."""

from icl_verify.simulate.execution.runner import Runner as Lab
from icl_verify.verify.check import Setup
from icl_verify.verify.measured.tails import tail_trial
from icl_verify.verify.sources.sweep import Sweep, sweep_trial

__all__ = ["Lab", "Setup", "Sweep", "sweep_trial", "tail_trial"]
