"""The estimators, on a user's own nn.Module."""

import pytest
import torch
from torch import nn

from icl_verify import InputError, estimators


@pytest.fixture
def linear():
    torch.manual_seed(0)
    return (
        nn.Linear(4, 1, bias=False).double(),
        torch.randn(50, 4).double(),
        torch.randn(50).double(),
    )


def test_the_attack_and_the_gap_of_a_linear_model_have_their_closed_forms(linear):
    model, x, y = linear
    with torch.no_grad():
        worst = ((model(x)[:, 0] - y).abs() + 0.3 * model.weight.norm()).square()
    assert (estimators.attack(model, (x, y), 0.3) - x).norm(dim=1).max() <= 0.3 + 1e-9
    assert estimators.risk(model, (x, y), 0.3) == pytest.approx(float(worst.mean()), rel=1e-6)
    gap = estimators.gap(model, (x[:20], y[:20]), (x[20:], y[20:]), 0.3)
    assert gap == pytest.approx(float(worst[20:].mean() - worst[:20].mean()), rel=1e-6)


def test_the_complexity_of_a_ball_of_linear_models(linear):
    model, x, y = linear
    signs = torch.randint(0, 2, (20_000, 50)).double() * 2 - 1
    expected = 2 * float((signs @ x / 50).norm(dim=1).mean())
    found = estimators.rademacher(model, (x, y), 2, draws=200, steps=5)
    assert found == pytest.approx(expected, rel=0.08)


def test_an_attack_on_prompts_leaves_the_labels_and_the_module_alone():
    torch.manual_seed(0)
    prompts = estimators.regression_prompts(m=16, t=5, d=3)
    model = nn.Sequential(nn.Flatten(), nn.Dropout(), nn.Linear(24, 8), nn.Tanh(), nn.Linear(8, 1))
    attacked = estimators.attack(model, prompts, 0.5)
    assert torch.equal(attacked[..., -1], prompts.tokens[..., -1])
    assert estimators.risk(model, prompts, 0.5) > estimators.risk(model, prompts)
    assert estimators.rademacher(model, prompts, 1, draws=2) > 0
    assert model.training
    assert all(each.grad is None for each in model.parameters())


def test_a_module_with_several_outputs_is_refused(linear):
    with pytest.raises(InputError, match="one number for each"):
        estimators.risk(nn.Linear(4, 2).double(), linear[1:])
