"""A fitted law's value at a new setting, with its interval and how far that lies from the data."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from icl_verify.errors import InputError
from icl_verify.verify.measured.curves import least_squares_curve
from icl_verify.verify.measured.power_law import PowerLaw
from icl_verify.verify.results.finding import Table
from icl_verify.verify.sources.column_names import matching


@dataclass(frozen=True, kw_only=True)
class Prediction:
    """`extrapolation` is, for each x, how many times beyond the data it lies: 1 inside them."""

    group: str | None
    at: Mapping[str, float]
    value: float | None
    interval: tuple[float, float] | None  # 95%, for the law's value and not for a single run
    extrapolation: Mapping[str, float]


def places(asked: Sequence[Mapping[str, float]], xs: Sequence[str]) -> list[dict[str, float]]:
    """Each with the columns' own names, in their order."""
    found = []
    for at in asked:
        own = {x: float(value) for name, value in at.items() for x in matching(name, xs)}
        if not len(own) == len(at) == len(xs):
            example = ",".join(f"{x}=1e6" for x in xs)
            raise InputError(f"--predict needs one value for each --x, as in {example}.")
        found.append({x: own[x] for x in xs})
    return found


def predictions(
    group: str | None, source: PowerLaw, at: Sequence[Mapping[str, float]]
) -> Iterator[Prediction]:
    design, first = source.design, source.fits[0]
    curve = first.curve
    if at and curve is None and first.slope is not None:
        curve = least_squares_curve(design, offset=False)
    for place in at:
        value, interval = None, None
        if curve is not None:
            estimate = curve.log_value(np.array(list(place.values())))
            middle, low, high = np.clip([estimate.value, *estimate.interval], -700, 700)
            # A law with an offset may fall to 0 and below, where it has no logarithm.
            value = float(np.exp(middle)) if middle > -200 else None
            is_known = value is not None and np.isfinite(estimate.standard_error)
            interval = (float(np.exp(low)), float(np.exp(high))) if is_known else None
        beyond = {
            x: max(1.0, place[x] / float(values.max()), float(values.min()) / place[x])
            for x, values in design.variables.items()
        }
        yield Prediction(
            group=group, at=place, value=value, interval=interval, extrapolation=beyond
        )


def as_table(found: Sequence[Prediction], y: str) -> Table:
    def row(each: Prediction) -> tuple[str, ...]:
        place = ", ".join(f"{x} = {value:.4g}" for x, value in each.at.items())
        beyond = [f"{factor:.3g}× in {x}" for x, factor in each.extrapolation.items() if factor > 1]
        return (
            place if each.group is None else f"{each.group}: {place}",
            "none" if each.value is None else f"{each.value:.4g}",
            "{:.4g} to {:.4g}".format(*each.interval) if each.interval else "none",
            ", ".join(beyond) or "no",
        )

    columns = ("at", y, "95% interval", "beyond the data")
    return Table(title="Predictions", columns=columns, rows=tuple(map(row, found)))
