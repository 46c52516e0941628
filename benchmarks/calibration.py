"""The referee's own error rates, on planted laws. Exits with status 1 if a target is missed.

Each replicate is judged twice: against its own law, and against one that is better by 0.25 in the
exponent. Noise has mean 1 at every x, or the same law at every x, so the true slope is the law's.
"""

import argparse
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace

os.environ.setdefault("OMP_NUM_THREADS", "1")

import awkward_designs
import numpy as np

from icl_verify.verify.check import Setup
from icl_verify.verify.judge import judge
from icl_verify.verify.measured.design import Design
from icl_verify.verify.measured.exponents import fit_exponents
from icl_verify.verify.measured.grid import Grid
from icl_verify.verify.measured.power_law import PowerLaw, power_law
from icl_verify.verify.measured.scaling import Rate, grid_trial
from icl_verify.verify.results.rules import settle

LAWS = {
    "power": lambda x: x**-0.5,
    "log factor": lambda x: x**-0.5 * np.log(x),
    "second term": lambda x: x**-0.5 + 5 / x,
    "offset": lambda x: x**-0.5 + 0.03,
}
SHAPES = ("log-normal", "Student's t4", "growing with x", "shared in a seed")
GRIDS = {"long": (8, 2), "short": (3, 1), "dense": (24, 2)}  # points, decades


@dataclass(frozen=True)
class Planted:
    shape: str = "log-normal"
    noise: float = 0.2  # the standard deviation of the logarithm
    seeds: int = 5
    grid: str = "long"
    law: str = "power"
    rows: str = "complete"  # or "no seed column", or "a fifth missing"

    def factors(self, random, log_x):
        size, spread = (self.seeds, len(log_x)), self.noise
        place = (log_x - log_x.mean()) / np.ptp(log_x)  # from -1/2 to 1/2
        if self.shape == "Student's t4":
            return np.exp(spread * random.standard_t(4, size) / 2**0.5)
        if self.shape == "growing with x":
            spread = spread * 4**place  # from half to twice
        factors = np.exp(spread * random.standard_normal(size) - spread**2 / 2)
        if self.shape == "shared in a seed":  # each seed also has its own level and its own tilt
            level, tilt = self.noise * random.standard_normal((2, self.seeds, 1))
            factors *= np.exp(level + tilt * place - (self.noise * place) ** 2 / 2)
        return factors


def rates(planted, replicates):
    """Shares of: intervals that cover, true claims failed, false passed, false failed."""
    points, decades = GRIDS[planted.grid]
    x, law = np.logspace(1, 1 + decades, points), LAWS[planted.law]
    slope = -0.5 if planted.law == "offset" else np.polyfit(np.log(x), np.log(law(x)), 1)[0]
    random = np.random.default_rng(list(repr(planted).encode()))
    seed, place = np.indices((planted.seeds, points)).reshape(2, -1)
    unit = None if planted.rows == "no seed column" else seed
    counts, grid = np.zeros(4), Grid(x)
    for _ in range(replicates):
        values = (law(x) * planted.factors(random, np.log(x))).ravel()
        design = Design(values, {"x": x[place]}, unit)
        if planted.rows == "a fifth missing":
            design = design.where(random.random(len(values)) > 0.2)
            grid = design.grid("x")
            slope = np.polyfit(grid.log_x, np.log(law(grid.x)), 1)[0]
        true, false = (judged(planted, design, grid, lie) for lie in (0, 0.25))
        low, high = true.evidence.interval or (-np.inf, np.inf)
        verdicts = (true.verdict == "fail", false.verdict == "pass", false.verdict == "fail")
        counts += (low <= slope <= high, *verdicts)
    return counts / replicates


def judged(planted, design, grid, lie):
    if planted.law == "offset":
        fits = fit_exponents(design, "y", Rate().tolerance, offset=True)
        source = PowerLaw(design=design, fits=fits, tolerance=Rate().tolerance)
        return judge(power_law("", {"x": -0.5 - lie}), [source], Setup()).findings[0]

    def bound(x):
        return LAWS[planted.law](x) * x**-lie

    rate = Rate(eventual_exponent=np.log2(bound(2e9) / bound(1e9)))
    return settle([grid_trial(grid, design.measured, bound(grid.x), rate)])[0]


def designs():
    """By the heading of their row. A row shows the worst of its designs."""
    base, both = Planted(), ("long", "short")
    rows = {f"{shape}, 5 seeds, long grid": [replace(base, shape=shape)] for shape in SHAPES}
    for name, changes in {
        "3 seeds": [{"seeds": 3, "grid": each} for each in both],
        "5 seeds, short grid": [{"grid": "short"}],
        "10 seeds, short grid": [{"seeds": 10, "grid": "short"}],
        "20 seeds, long grid": [{"seeds": 20}],
        "a log factor": [{"law": "log factor"}],
        "a second term": [{"law": "second term"}],
    }.items():
        rows[f"Any shape, {name}"] = [
            replace(base, shape=shape, **change) for shape in SHAPES for change in changes
        ]
    uneven = (base, replace(base, shape="growing with x"))
    rows["No seed column"] = [replace(each, rows="no seed column") for each in uneven]
    rows["A fifth of the rows missing"] = [replace(base, rows="a fifth missing")]
    for grid in ("long", "dense"):
        rows[f"One row at each of {GRIDS[grid][0]} points"] = [
            replace(each, seeds=1, grid=grid, rows="no seed column") for each in uneven
        ]
    rows["`--offset`, noise 0.05"] = [replace(base, law="offset", noise=0.05)]
    for noise in (0.5, 1):
        rows[f"log-normal, noise {noise}"] = [replace(base, noise=noise, grid=x) for x in both]
    for shape in SHAPES[1:3]:
        rows[f"{shape}, noise 0.5"] = [replace(base, shape=shape, noise=0.5)]
    return rows


def misses(planted, shares):
    """The targets are set for 20% noise."""
    covered, true_failed, false_passed, false_failed = shares
    targets = {
        "coverage under 93%": planted.seeds >= 5 and covered < 0.93,
        "coverage over 98%": planted.seeds >= 5
        and planted.shape == "log-normal"
        and covered > 0.98,
        "over 1% of true claims fail": true_failed > 0.01,
        "over 1% of false claims pass": false_passed > 0.01,
        "power under 95%": planted == Planted() and false_failed < 0.95,
    }
    return [name for name, is_missed in targets.items() if is_missed and planted.noise <= 0.2]


def plain_table(pool, only, replicates):
    """Prints its rows, and yields the targets that are missed."""
    running = {
        name: {each: pool.submit(rates, each, replicates) for each in planted}
        for name, planted in designs().items()
        if only in name
    }
    print("| Design | Coverage | True claims failed | False claims passed | False claims failed |")
    print("|---|--:|--:|--:|--:|")
    for name, futures in running.items():
        shares = {each: future.result() for each, future in futures.items()}
        yield from (f"{each}: {miss}" for each in shares for miss in misses(each, shares[each]))
        low, high = (extreme(list(shares.values()), 0) for extreme in (np.min, np.max))
        covered, power = (
            " to ".join(dict.fromkeys(f"{each[at]:.1%}" for each in (low, high))) for at in (0, 3)
        )
        print(f"| {name} | {covered} | {high[1]:.2%} | {high[2]:.2%} | {power} |", flush=True)


def awkward_table(pool, only, replicates):
    names = [name for name in awkward_designs.DESIGNS if only in name]
    running = {name: pool.submit(awkward_designs.shares, name, replicates) for name in names}
    print("\n| Design | True passed | True failed | False passed | False failed |")
    print("|---|--:|--:|--:|--:|")
    for name, future in running.items():
        yield from awkward_designs.misses(name, shares := future.result())
        print(f"| {name} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=5000, help="2/5 of it for awkward rows")
    parser.add_argument("--only", default="", help="rows whose heading has this in it")
    options = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        missed = [*plain_table(pool, options.only, options.replicates)]
        missed += awkward_table(pool, options.only, options.replicates * 2 // 5)
    print(*missed, sep="\n")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
