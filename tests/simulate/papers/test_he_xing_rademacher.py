import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from icl_verify.simulate.common.ascent import ascend
from icl_verify.simulate.common.attack import direction
from icl_verify.simulate.common.prompts import draw_prompts
from icl_verify.simulate.common.randomness import normal, signs, streams
from icl_verify.simulate.execution.runner import Runner
from icl_verify.simulate.papers.he_xing.centre import Centre
from icl_verify.simulate.papers.he_xing.linear_class import (
    LinearComplexity,
    attacked_loss_supremum,
    function_supremum,
)
from icl_verify.simulate.papers.he_xing.models.one_layer import textbook_forward
from icl_verify.simulate.papers.he_xing.transformer_class import TransformerComplexity

LAB = Runner("cpu")
AXES, BALL, MU = torch.tensor([0.3, 1.2]), 0.5, torch.tensor([0.4, -0.2])
(QUERIES,) = normal(streams([0], "queries"), 6, 2)
EVERY_SIGN = torch.tensor(list(itertools.product([-1.0, 1.0], repeat=6)))


def mean_chi(k):
    return math.sqrt(2) * math.gamma((k + 1) / 2) / math.gamma(k / 2)


def disc(radii):
    angles = torch.linspace(0, 2 * math.pi, 241)
    circle = torch.stack([angles.cos(), angles.sin()], 1)
    return torch.cat([radius * circle for radius in radii])


def test_exact_supremum_matches_a_search_of_the_boundary():
    shifts = (AXES * disc([1]))[:, None] + BALL * disc([1])
    brute = (shifts.flatten(0, 1) @ QUERIES.T @ EVERY_SIGN.T / 6).amax(0)
    assert_close(function_supremum(AXES, BALL, QUERIES, EVERY_SIGN), brute, rtol=1e-3, atol=0)


def test_ascent_on_the_attacked_loss_comes_close_to_a_search_from_below():
    shifts, eps = AXES * disc(torch.linspace(0, 1, 101)), 0.5
    losses = ((shifts @ QUERIES.T).abs() + eps * (MU + shifts).norm(dim=1, keepdim=True)) ** 2
    brute = (losses @ EVERY_SIGN.T / 6).amax(0).mean()
    start = direction(normal(streams([0], "start"), 64, 4, 2)[0], (-1,))
    found = attacked_loss_supremum(AXES, 0, QUERIES, EVERY_SIGN, MU, eps, start).mean()
    assert 0.97 * brute <= found <= 1.002 * brute


def test_ascent_finds_the_norm_of_a_linear_function():
    (slopes,) = normal(streams([0], "slopes"), 10, 7)
    found = ascend(lambda points: (slopes * points[0]).sum(-1), [torch.zeros(10, 7)], 5)
    assert_close(found, slopes.norm(dim=1))


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        # v'(X'X)^-1 v is a ratio of chi-squares with d and t - d + 1 degrees of freedom.
        ({"r": 1}, mean_chi(5) / mean_chi(25) / math.sqrt(309)),
        ({"r": 0, "ball": 2}, 2 * mean_chi(5) / math.sqrt(309)),
        (
            {"r": 0, "ball": 1, "query_attack": 3},
            mean_chi(5) * math.sqrt((5 + 6 * mean_chi(5) + 9) / 5 / 309),
        ),
        ({"r": 0, "ball": 1, "of": "per-query"}, mean_chi(5)),
    ],
)
def test_linear_class_matches_its_closed_form(settings, expected):
    result = LAB.run(LinearComplexity(m=309, t=30, contexts=200, **settings))
    assert result["complexity"].mean() == pytest.approx(expected, rel=0.01)


def test_an_attack_that_makes_the_context_singular_gives_infinity():
    result = LAB.run(LinearComplexity(m=8, t=6, context_attack=0.2, contexts=2000, draws=1))
    # At t = d + 1, P(sigma_min <= x) = 1 - exp(-d x^2 / 2) (Edelman, 1988).
    assert np.isinf(result["complexity"]).mean() == pytest.approx(1 - math.exp(-0.1), abs=0.007)


def test_more_seeds_leave_the_first_ones_unchanged():
    few, more = (LAB.run(LinearComplexity(m=16, t=10, seeds=n))["complexity"] for n in (2, 4))
    np.testing.assert_array_equal(few, more[:2])
    assert not np.array_equal(more[0], more[1])


@pytest.mark.parametrize("rotary", [False, True])
def test_a_small_transformer_class_has_radius_times_gradient_norm(rotary):
    centre = Centre(steps=50, rotary=rotary)
    experiment = TransformerComplexity(centre=centre, m=32, t=8, radius=1e-3, seeds=4)
    generators = streams(range(4), 0, "transformer class", 32, 8, 5)
    tokens = draw_prompts(generators, m=32, t=8, d=5).tokens.double()
    model = centre.model(LAB).map(lambda each: each.repeat_interleave(4, 0).requires_grad_())
    (signs(generators, 32) * textbook_forward(model, tokens)).mean(1).sum().backward()
    moving = [model.read_in, model.query, model.key][: 2 + rotary]
    expected = 1e-3 * torch.cat([each.grad.flatten(1) for each in moving], 1).norm(dim=1)
    np.testing.assert_allclose(LAB.run(experiment)["complexity"], expected, rtol=0.02)
    assert not LAB.run(replace(experiment, radius=0))["complexity"].any()


def test_the_centre_has_learned_the_task():
    # Predicting zero has loss 1.
    assert LAB.run(Centre())["val_loss"] < 0.7
