"""What a log-log plot of an exponent draws, whatever it is drawn with."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from icl_verify.verify.results.finding import Exponent

if TYPE_CHECKING:
    from icl_verify.verify.measured.estimates import Array


@dataclass(frozen=True)
class Lines:
    """In the order of x. Points that have no logarithm are left out."""

    x: "Array"
    measured: "Array"
    errors: "Array"
    bound: "Array"  # NaN where nothing is claimed
    held_out: "Array"

    @classmethod
    def of(cls, fit: Exponent) -> "Lines":
        rows = sorted(
            (point.x, point.measured, point.standard_error, point.bound, point.held_out)
            for point in fit.points
            if point.x > 0 and point.measured > 0
        )
        return cls(*np.array(rows, float).T)

    def at_slope(self, slope: float, x: "Array") -> "Array":
        """The line through the centre of the points."""
        logs = np.log(self.measured).mean() + slope * (np.log(x) - np.log(self.x).mean())
        return np.asarray(np.exp(np.clip(logs, -300, 300)))
