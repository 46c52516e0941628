"""A third result, outside the package. Run it with: icl-verify check examples/least_squares.py

With n Gaussian inputs in d dimensions and noise of size sigma, least squares has the expected
excess risk sigma^2 d/(n - d - 1). So its order is sigma^2 d/n once n is well above d.
"""

from dataclasses import dataclass

import torch
from sympy import symbols

from icl_verify.checks import Sweep, sweep_trial
from icl_verify.theory import AtMost, SameOrder, Statement

n, d = symbols("n d", positive=True, integer=True)
sigma, risk = symbols("sigma risk", positive=True)

TALL = {"twice as many examples as dimensions": n >= 2 * d + 2}

NEARLY_D_OVER_N = Statement(
    label="exact risk",
    title="The exact risk is at most twice d/n",
    assuming=TALL,
    claim=AtMost(d / (n - d - 1), 2 * d / n),
)

EXCESS_RISK = Statement(
    label="least squares",
    title="Least squares has excess risk of order d/n",
    assuming=TALL,
    claim=SameOrder(risk, sigma**2 * d / n),
    rests_on=[NEARLY_D_OVER_N],
)


@dataclass(frozen=True)
class LeastSquares:
    """Frozen, so that the lab runs equal experiments once."""

    stored = True  # its fields and its code decide its result, so a later run may reuse it

    n: int
    d: int
    sigma: float
    seed: int
    repeats: int = 100

    def run(self, lab):
        generator = torch.Generator().manual_seed(self.seed)
        inputs = torch.randn(self.repeats, self.n, self.d, generator=generator).to(lab.device)
        noise = torch.randn(self.repeats, self.n, 1, generator=generator).to(lab.device)
        # The error of the estimate does not depend on the true weights, so they are 0.
        error = torch.linalg.lstsq(inputs, self.sigma * noise).solution
        return {"risk": error.square().sum((1, 2)).cpu().numpy()}


def excess_risk(statement, setup):
    def measure(at):
        experiment = LeastSquares(int(at[n]), int(at[d]), float(at[sigma]), setup.seed)
        return {risk: setup.lab.run(experiment)["risk"]}

    held = {n: 1024, d: 4, sigma: 1}
    grids = {n: (8, 64, 128, 256, 512, 1024), d: (2, 4, 8, 16, 32), sigma: (1, 3, 10)}
    for variable, grid in grids.items():
        sweep = Sweep(name=str(variable), variable=variable, grid=grid, others=held)
        yield sweep_trial(statement, sweep, measure, subject="Gaussian regression")


# A statement that has no check here is proved or refuted from its formula.
CHECKS = {EXCESS_RISK: excess_risk}
