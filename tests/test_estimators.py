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


class Function(nn.Module):
    def __init__(self, function, **buffers):
        super().__init__()
        self.function = function
        for name, value in buffers.items():
            self.register_buffer(name, value)

    def forward(self, x):
        return self.function(x, *self.buffers())


def three_four(dtype=torch.float32):
    """It fits its data, and its weights have the norm 5: an attack of eps costs (5 eps)²."""
    model = nn.Linear(2, 1, bias=False, dtype=dtype)
    model.weight.data = torch.tensor([[3.0, 4.0]], dtype=dtype)
    return model, (torch.ones(4, 2, dtype=dtype), torch.full((4,), 7.0, dtype=dtype))


@pytest.mark.parametrize("mode", [torch.inference_mode, torch.no_grad])
def test_gradients_are_taken_whatever_the_caller_turned_off(mode):
    outside = estimators.rademacher(*three_four(), 1)
    with mode():
        assert estimators.risk(*three_four(), 0.1) == pytest.approx(0.25, rel=1e-4)
        assert estimators.rademacher(*three_four(), 1) == pytest.approx(outside)


@pytest.mark.filterwarnings("ignore:eps is near the rounding")
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float64])
def test_any_dtype(dtype):
    model, data = three_four(dtype)
    assert estimators.risk(model, data, 0.01) == pytest.approx(0.0025, rel=1e-3)
    moved = estimators.attack(model, data, 0.007).double() - data[0].double()
    assert moved.norm(dim=1).max() <= 0.007 * (1 + 1e-6)
    assert model.weight.dtype == dtype


def test_a_buffer_gives_the_dtype_where_there_is_no_parameter():
    model = Function(torch.matmul, w=torch.tensor([3.0, 4.0], dtype=torch.float64))
    assert estimators.risk(model, three_four()[1], 0.1) == pytest.approx(0.25)


def test_tokens_stay_tokens():
    model, data = nn.Sequential(nn.Embedding(10, 1), nn.Flatten(0)), (torch.arange(4), [0.0] * 4)
    assert estimators.risk(model, data) == pytest.approx(model[0].weight[:4].square().mean().item())
    # Each of four outputs is a weight of its own, so the supremum is radius · ‖signs‖ / 4.
    assert estimators.rademacher(model, data, 1) == pytest.approx(0.5, rel=1e-3)
    with pytest.raises(InputError, match="Tokens cannot move"):
        estimators.risk(model, data, 0.1)


@pytest.mark.parametrize(
    ("function", "start", "cause"),
    [(lambda x: x[:, 1].round(), 0.4, "is zero"), (lambda x: x.square().sum(1).sqrt(), 0.0, "NaN")],
)
def test_a_useless_gradient_gives_no_number(function, start, cause):
    with pytest.raises(InputError, match=cause):
        estimators.risk(Function(function), (torch.full((4, 2), start), torch.zeros(4)), 0.2)


def test_an_attack_that_is_cut_short_says_so():
    with pytest.warns(RuntimeWarning, match="still gaining"):
        estimators.risk(three_four()[0], (torch.ones(4, 2), torch.full((4,), 6.0)), 0.5, steps=1)


def test_data_follow_a_module_to_the_gpu(gpu):
    model, data = three_four()
    with gpu():
        model._parameters["weight"] = model.weight.detach().cuda()
        assert estimators.risk(model, data, 0.1) == pytest.approx(0.25, rel=1e-4)


@pytest.mark.parametrize("options", [{}, {"sparse": True}, {"max_norm": 0.1}])
def test_any_embedding_takes_small_tokens_and_is_left_as_it_was(options):
    table = nn.Embedding.from_pretrained(torch.ones(10, 1), freeze=False, **options)
    model = nn.Sequential(table, nn.Flatten(0))
    data = torch.arange(4, dtype=torch.uint8), torch.zeros(4)
    assert estimators.risk(model, data) == pytest.approx(options.get("max_norm", 1) ** 2, rel=1e-4)
    if "max_norm" not in options:
        # Four distinct tokens: the best shift has length 1 and is spread evenly over them.
        assert estimators.rademacher(model, data, 1) == pytest.approx(0.5, rel=1e-3)
    assert (table.weight == 1).all()
    assert table.sparse == ("sparse" in options)
