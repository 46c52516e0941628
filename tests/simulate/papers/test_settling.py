"""The rule that stops training, on curves whose end is known and on a real run."""

import math
from dataclasses import replace

import pytest

from icl_verify.simulate.execution.runner import Runner
from icl_verify.simulate.papers.he_xing.runs import Run
from icl_verify.simulate.papers.he_xing.settling import Settling


def stopped_at(root, gap):
    """Both are functions of the step; the first is the root of the training loss."""
    step = 0
    settling = Settling(lambda: gap(step) + root(step) ** 2, zero_loss=1)
    for step in range(1, 3001):
        if settling.is_over(step, root(step) ** 2):
            return step
    return None


def falling(step):
    return math.exp(-step / 200)


@pytest.mark.parametrize("slope", [-3, 0.6, 1, 10])
def test_it_stops_at_the_first_look_that_is_near_the_end(slope):
    step = stopped_at(falling, lambda step: 1 - slope * falling(step))
    assert abs(slope) * falling(step) < 0.026
    assert abs(slope) * falling(step - 25) > 0.024


def test_a_gap_that_only_turns_has_not_settled():
    def gap(step):
        return 1 + 8 * (falling(step) - 0.08) ** 2

    assert gap(stopped_at(falling, gap)) == pytest.approx(gap(math.inf), rel=0.05)


@pytest.mark.parametrize("root", [lambda _: 0.5, lambda x: 0.01 + x / 1e6, lambda _: math.nan])
def test_a_run_that_is_stuck_or_is_getting_worse_goes_on(root):
    assert stopped_at(root, lambda _: 1) is None


def test_looking_does_not_change_the_training():
    run = Run(model="block", encoding="rotary", t=4, m=20, width=32, rate=1e-3, validation=500)
    runner = Runner("cpu")
    early = runner.run(replace(run, stop="settled"))
    assert 25 < early["steps_taken"] < 500
    assert early == runner.run(replace(run, steps=early["steps_taken"]))
    assert early["gap"] == pytest.approx(runner.run(replace(run, steps=600))["gap"], rel=0.03)
