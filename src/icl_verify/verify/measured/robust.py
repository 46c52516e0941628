"""Fits that a few stray rows cannot move far: Huber's loss on log y, from many starts."""

from dataclasses import replace

import numpy as np

from icl_verify.verify.measured.estimates import Array
from icl_verify.verify.measured.laws import Law, offset_starts, some_of
from icl_verify.verify.measured.measurements import Index, number_of

# As in Hoffmann et al. (2022). Nearly every residual is beyond it, so the fit is a kind of median.
THRESHOLD = 1e-3
RESAMPLES = 200
_STARTS = 12  # for each form
_MOST_ROWS = 1000  # that are fitted many times over
_MOST_WORK = 6_000_000  # rows times rounds, in the last fit


def huber(law: Law, y: Array, counts: Array | float = 1, threshold: float = THRESHOLD) -> Array:
    size = np.abs(law.misfit(y))
    inner = np.minimum(size, threshold)
    return np.asarray((counts * inner * (size - inner / 2)).sum(-1))


def _descended(law: Law, y: Array, counts: Array | float, thresholds: Array) -> Law:
    """Reweighted Gauss-Newton for a batch of laws, with one round for each threshold."""
    for threshold in thresholds.tolist():
        with np.errstate(all="ignore"):
            misfit, jacobian = law.misfit(y), law.jacobian()
            weighted = jacobian * (counts / np.maximum(np.abs(misfit), threshold))[..., None]
            normal = np.nan_to_num(weighted.mT @ jacobian)
            scale = np.sqrt(np.maximum(normal.diagonal(0, -2, -1), 1e-300))[..., None]
            damped = np.nan_to_num(normal / scale / scale.mT) + 1e-10 * np.eye(normal.shape[-1])
            step = (np.linalg.solve(damped, weighted.mT @ misfit[..., None] / scale) / scale)[
                ..., 0
            ]
            del jacobian, weighted
            # Reweighting falls short near the minimum, and overshoots far from it.
            tried = np.stack([law.parameters + stride * step for stride in (0, 3, 1, 0.3, 0.03)])
            losses = [huber(replace(law, parameters=at), y, counts, threshold) for at in tried]
        best = np.nan_to_num(np.stack(losses), nan=np.inf).argmin(0)
        if threshold == THRESHOLD and not best.any():
            break
        law = replace(law, parameters=tried[best, np.arange(len(best))])
    return law


def _narrowing(rounds: int) -> Array:
    """A wide threshold smooths the loss, so that the first rounds go far."""
    return np.maximum(THRESHOLD, 0.03 * 0.7 ** np.arange(rounds))


def fit_robustly(x: Array, y: Array, *, offset: bool) -> Law:
    few = some_of(len(y), _MOST_ROWS)
    forms = (
        offset_starts(x[few], y[few], _STARTS) if offset else [[Law.through_points(x[few], y[few])]]
    )
    found = []
    for starts in forms:
        batch = replace(starts[0], parameters=np.stack([start.parameters for start in starts]))
        batch = _descended(batch, y[few], 1, _narrowing(80))
        found += [replace(batch, parameters=row[None]) for row in batch.parameters]
    best = min(found, key=lambda law: float(huber(law, y[few])[0])).at(x)
    best = _descended(best, y, 1, np.full(min(300, _MOST_WORK // len(y) + 1), THRESHOLD))
    return replace(best, parameters=best.parameters[0])


def resampled(law: Law, y: Array, unit: Index | None) -> Array:
    """Its parameters on resamples of whole units. Their spread is its uncertainty."""
    few = some_of(len(y), _MOST_ROWS)
    own = np.arange(len(few)) if unit is None else number_of(unit[few])
    count = int(own.max()) + 1
    # With one unit fewer in each resample, the spread is not too small where there are few.
    drawn = np.random.default_rng(0).multinomial(
        max(1, count - 1), np.full(count, 1 / count), RESAMPLES
    )
    batch = replace(law, logs=law.logs[few], parameters=np.tile(law.parameters, (RESAMPLES, 1)))
    found = _descended(batch, y[few], drawn[:, own].astype(float), _narrowing(30)).parameters
    if len(few) == len(y) or unit is not None:
        return found
    return np.asarray(law.parameters + (found - found.mean(0)) * np.sqrt(len(few) / len(y)))
