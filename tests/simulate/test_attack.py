import pytest
import torch
from torch.testing import assert_close

from icl_verify.simulate.common.attack import attack
from icl_verify.simulate.common.prompts import Prompts, draw_prompts
from icl_verify.simulate.common.randomness import normal, streams
from icl_verify.simulate.papers.he_xing.gap import risk

PROMPTS = draw_prompts(streams(range(2), "attack"), m=30, t=4, d=3)
(WEIGHT,) = normal(streams([0], "weight"), 5, 4)
X_NORM = WEIGHT[:, :-1].norm()


def linear(tokens):
    return (tokens * WEIGHT).sum((-2, -1))


def distance(tokens):
    return (tokens - PROMPTS.tokens).flatten(2).norm(dim=2)


@pytest.mark.parametrize("eps", [0.02, 0.5, 10])
def test_reaches_the_closed_form_optimum_of_a_linear_model(eps):
    worst = (linear(PROMPTS.tokens) - PROMPTS.targets).abs() + eps * X_NORM
    assert_close(risk(linear, PROMPTS, eps), worst.square().mean(1))


def test_stays_in_the_ball_and_leaves_the_labels():
    tokens = attack(lambda tokens: linear(tokens).sin(), PROMPTS, 0.3)
    assert distance(tokens).max() <= 0.3 + 1e-6
    assert torch.equal(tokens[..., -1], PROMPTS.tokens[..., -1])


def test_radius_zero_returns_the_input():
    assert torch.equal(attack(linear, PROMPTS, 0), PROMPTS.tokens)


def test_a_tiny_gradient_takes_a_full_step():
    tokens = attack(lambda tokens: 1e-30 * linear(tokens), PROMPTS, 1.0, steps=1)
    assert_close(distance(tokens), torch.full((2, 30), 0.1))


def test_a_perfect_prediction_is_still_attacked():
    perfect = Prompts(PROMPTS.tokens, linear(PROMPTS.tokens))
    assert_close(risk(linear, perfect, 0.5), (0.5 * X_NORM).square().expand(2))


def test_a_flat_start_neither_stalls_nor_gives_nan():
    def bowl(tokens):
        return (tokens - PROMPTS.tokens).square().sum((-2, -1))

    tokens = attack(bowl, Prompts(PROMPTS.tokens, torch.zeros(2, 30)), 0.5)
    assert_close(bowl(tokens), torch.full((2, 30), 0.25))
