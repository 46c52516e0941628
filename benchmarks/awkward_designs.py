"""Designs for calibration.py that tempt a wrong verdict, judged through `fit` and the guards.

Each draws rows, and gives the verdicts of a true claim and of a false one.
"""

from functools import partial

import numpy as np

import icl_verify
from icl_verify.testing import assert_bound, assert_scaling

DOUBLINGS = 2.0 ** np.arange(4, 12)


def fitted(rows, exponent, **options):
    return icl_verify.fit(rows, x="n", y="y", expect=exponent, **options).report.verdict


def guarded(guard, *claim, **options):
    try:
        return guard(*claim, **options).verdict
    except AssertionError as failure:
        return "inconclusive" if "inconclusive" in str(failure) else "fail"


def checkpoints(runs, column, random):
    steps, noise = np.arange(1000, 11_000, 100), random.standard_normal((runs, 100))
    for at in range(1, 100):
        noise[:, at] = 0.95 * noise[:, at - 1] + (1 - 0.95**2) ** 0.5 * noise[:, at]
    rows = {"n": np.tile(steps, runs), "y": (steps**-0.3 * np.exp(0.3 * noise)).ravel()}
    rows |= {column: np.repeat(range(runs), 100)} if column else {}
    return fitted(rows, -0.3), fitted(rows, -0.55)


def seeded(law, noise, seeds, random):
    table = law(DOUBLINGS) * random.lognormal(0, noise, (seeds, len(DOUBLINGS)))
    seed, place = np.indices(table.shape).reshape(2, -1)
    return {"n": DOUBLINGS[place], "seed": seed, "y": table.ravel()}, table


def broken(choose, last_exponent, random):
    rows, table = seeded(lambda n: choose((n / 181) ** -0.8, (n / 181) ** -0.2), 0.07, 3, random)
    true = guarded(assert_bound, DOUBLINGS, table, lambda n: n**last_exponent)
    return true, fitted(rows, -0.5)


def floor(random):
    rows, _ = seeded(lambda n: 1 / n + 0.0055, 0.07, 3, random)
    return fitted(rows, -1, offset=True), fitted(rows, -0.5)


def one_power(random):
    rows, _ = seeded(lambda n: n**-0.5, 0.07, 3, random)
    return fitted(rows, -0.5), fitted(rows, -0.75)


def small_exponent(noise, seeds, random):
    falling, flat = (seeded(lambda n, b=b: n**b, noise, seeds, random)[0] for b in (-0.076, 0))
    return fitted(falling, -0.076), fitted(flat, -0.076)


def guard(sizes, seeds, random):
    noise = random.lognormal(0, 0.2, (128, len(sizes)))

    def y(n, seed):
        return n**-0.5 * noise[seed, sizes.index(n)]

    return [guarded(assert_scaling, sizes, y, b, seeds=seeds) for b in (-0.5, -0.75)]


DESIGNS = {
    "Checkpoints of 3 runs, with a column `run`": partial(checkpoints, 3, "run"),
    "Checkpoints of 3 runs, with no such column": partial(checkpoints, 3, None),
    "Checkpoints of 10 runs": partial(checkpoints, 10, "run"),
    "Checkpoints of 1 run": partial(checkpoints, 1, None),
    "A law that breaks from −0.8 to −0.2": partial(broken, np.maximum, -0.2),
    "A law that breaks from −0.2 to −0.8": partial(broken, np.minimum, -0.8),
    "A floor: 1/n + 0.0055": floor,
    "One power with the same noise": one_power,
    "Exponent −0.076, noise 0.08, 3 seeds": partial(small_exponent, 0.08, 3),
    "Exponent −0.076, noise 0.08, 8 seeds": partial(small_exponent, 0.08, 8),
    "Guard, 5 sizes over two decades": partial(guard, [10, 30, 100, 300, 1000], None),
    "Guard, 3 sizes over one decade": partial(guard, [10, 30, 100], None),
    "The same with `seeds=8`": partial(guard, [10, 30, 100], 8),
}


def shares(name, replicates):
    """Of true claims passed, true claims failed, false claims passed and false claims failed."""
    random = np.random.default_rng(list(name.encode()))
    true, false = np.array([DESIGNS[name](random) for _ in range(replicates)], str).T
    return [np.mean(each == verdict) for each in (true, false) for verdict in ("pass", "fail")]


def misses(name, found):
    true_passed, true_failed, false_passed, _ = found
    targets = {
        "over 1% of true claims fail": true_failed > 0.01,
        "over 1% of false claims pass": false_passed > 0.01,
        "over 5% of true claims do not pass": name.startswith("Guard") and true_passed < 0.95,
    }
    return [f"{name}: {target}" for target, is_missed in targets.items() if is_missed]
