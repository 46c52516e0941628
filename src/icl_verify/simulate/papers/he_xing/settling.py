"""Tells when further training would hardly move the gap.

Once the training prompts are nearly fitted, the weights still have a way to go that is in
proportion to the root of the training loss, and so has the loss on fresh prompts. The slope between
two looks therefore tells how far the gap will yet move before that root is 0.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import SupportsFloat

_STEPS_BETWEEN_LOOKS = 25
_REMAINDER = 0.025  # of the gap
_NEARLY_FITTED = 0.01  # the training loss, as a share of the loss of predicting 0
_LEAST_SLOPE = 0.5  # or a gap that is only turning would seem to have settled


@dataclass
class Settling:
    """`fresh_loss` measures the model as it stands, on prompts that serve for nothing else."""

    fresh_loss: Callable[[], float]
    zero_loss: float
    _last_root: float = math.nan
    _last_gap: float = math.nan

    def is_over(self, step: int, training_loss: SupportsFloat) -> bool:
        """The loss is read only at a look, since reading it waits for a GPU."""
        if step % _STEPS_BETWEEN_LOOKS:
            return False
        if not (loss := float(training_loss)) <= _NEARLY_FITTED * self.zero_loss:
            self._last_root = math.nan
            return False
        root, gap = math.sqrt(loss), self.fresh_loss() - loss
        fall, change = self._last_root - root, abs(gap - self._last_gap)
        self._last_root, self._last_gap = root, gap
        return fall > 0 and max(change / fall, _LEAST_SLOPE) * root <= _REMAINDER * gap
