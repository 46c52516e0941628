"""What a user's own check is written with. The built-in papers' checks use the same."""

from icl_verify.simulate.lab import Lab
from icl_verify.verify.check import Setup
from icl_verify.verify.sweep import Sweep, sweep_trial
from icl_verify.verify.tails import tail_trial

__all__ = ["Lab", "Setup", "Sweep", "sweep_trial", "tail_trial"]
