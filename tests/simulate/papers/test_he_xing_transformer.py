"""The textbook pass against a reference in NumPy, and the low-rank path against the textbook."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from icl_verify.errors import InputError
from icl_verify.simulate.common.attack import attack
from icl_verify.simulate.common.prompts import draw_prompts
from icl_verify.simulate.common.randomness import streams
from icl_verify.simulate.papers.he_xing.models.low_rank import compress
from icl_verify.simulate.papers.he_xing.models.one_layer import initialise, textbook_forward
from icl_verify.simulate.papers.he_xing.models.weights import ENCODINGS
from icl_verify.simulate.papers.he_xing.training import (
    Trainer,
    low_rank_backward,
    textbook_backward,
)

T, D, WIDTH = 7, 3, 12
EXACT = {"rtol": 1e-9, "atol": 1e-11}
every_encoding = pytest.mark.parametrize("encoding", ENCODINGS)


def problem(encoding, repeats=range(3), width=WIDTH, device="cpu"):
    generators = streams(repeats, "test")
    prompts = draw_prompts(generators, m=20, t=T, d=D)
    model = initialise(generators, d=D, t=T, width=width, encoding=encoding)
    # Larger weights, so that the attention is far from uniform.
    model = model.map(lambda weight: 2 * weight)
    return model.to(device, torch.float64), prompts.to(device, torch.float64)


def reference_prediction(weights, prompt, rotary):
    hidden = prompt @ weights["read_in"] + weights.get("positions", 0)
    query, keys = hidden[-1] @ weights["query"], hidden @ weights["key"]
    if rotary:  # as complex numbers, where a rotation is a product
        half = WIDTH // 2
        turn = np.exp(1j * np.outer(np.arange(T + 1), 10000.0 ** (-np.arange(half) / half)))
        query = (query[:half] + 1j * query[half:]) * turn[-1]
        keys = (keys[:, :half] + 1j * keys[:, half:]) * turn
    attention = np.exp((keys @ query.conj()).real / np.sqrt(WIDTH))
    mixed = attention / attention.sum() @ hidden @ weights["value"]
    return np.maximum(mixed, 0) @ weights["read_out"]


@every_encoding
def test_textbook_pass_follows_the_equations(encoding):
    model, prompts = problem(encoding)
    weights = {name: each[1].numpy() for name, each in model.weights().items()}
    expected = [
        reference_prediction(weights, each, model.rotary) for each in prompts.tokens[1].numpy()
    ]
    np.testing.assert_allclose(textbook_forward(model, prompts.tokens)[1], expected, rtol=1e-10)


@every_encoding
@pytest.mark.parametrize("width", [2, WIDTH])
def test_twins_agree_in_outputs_and_input_gradients(encoding, width):
    model, prompts = problem(encoding, width=width)
    tokens = prompts.tokens.requires_grad_()
    plain, fast = textbook_forward(model, tokens), compress(model, T)(tokens)
    assert_close(fast, plain, **EXACT)
    gradients = [torch.autograd.grad(each.square().sum(), tokens) for each in (fast, plain)]
    assert_close(*gradients, **EXACT)


@every_encoding
@pytest.mark.parametrize("width", [WIDTH, 512])  # a wide weight is cut into bands
def test_twins_agree_in_weight_gradients(encoding, width):
    model, prompts = problem(encoding, width=width)
    gradients = []
    for backward in (low_rank_backward, textbook_backward):
        copy = model.map(lambda weight: weight.clone().requires_grad_())
        for _ in range(2):  # a second pass must replace the gradient, not add to it
            backward(copy, prompts)
        gradients.append({name: each.grad for name, each in copy.weights().items()})
    assert all(each.abs().max() > 1e-4 for each in gradients[1].values())
    assert_close(*gradients, **EXACT)


@every_encoding
@pytest.mark.parametrize("backward", [low_rank_backward, textbook_backward])
def test_twenty_steps_follow_torchs_adam_on_the_textbook_pass(encoding, backward):
    model, prompts = problem(encoding)
    trainer = Trainer(model, backward)
    plain = model.map(lambda weight: weight.clone().requires_grad_())
    adam = torch.optim.Adam(plain.weights().values(), lr=3e-3)
    for _ in range(20):
        adam.zero_grad()
        losses = (textbook_forward(plain, prompts.tokens) - prompts.targets).square().mean(1)
        losses.sum().backward()
        adam.step()
        assert_close(trainer.step(prompts, 3e-3), losses.detach(), **EXACT)
        assert_close(trainer.model.weights(), plain.weights(), **EXACT)
    assert (trainer.model.query - model.query).abs().max() > 0.01


@every_encoding
def test_a_seed_trains_the_same_alone_as_in_a_batch(encoding):
    trained = []
    for repeats in (range(3), [2]):
        model, prompts = problem(encoding, repeats)
        trainer = Trainer(model)
        for _ in range(5):
            trainer.step(prompts, 1e-2)
        trained.append(trainer.model.map(lambda weight: weight[-1]).weights())
    assert_close(*trained, **EXACT)


@every_encoding
def test_no_tensor_is_made_on_the_wrong_device(encoding):
    model, prompts = problem(encoding, device="meta")
    trainable = model.map(lambda weight: weight.clone().requires_grad_())
    assert low_rank_backward(trainable, prompts).is_meta
    assert textbook_backward(trainable, prompts).is_meta
    assert attack(compress(model, T), prompts, 0.1, steps=2).is_meta


@pytest.mark.parametrize(
    ("encoding", "blind"), [("none", True), ("trainable", False), ("rotary", False)]
)
def test_only_an_encoding_sees_the_order_of_examples(encoding, blind):
    model, prompts = problem(encoding)
    predict, swapped = compress(model, T), prompts.tokens[:, :, [1, 0, *range(2, T + 1)]]
    assert torch.allclose(predict(prompts.tokens), predict(swapped)) == blind


def test_rotary_encoding_refuses_an_odd_width():
    with pytest.raises(InputError, match="even"):
        problem("rotary", width=5)


@pytest.mark.parametrize("shared", [False, True])
def test_prompts_are_noiseless_regressions_with_the_query_label_hidden(shared):
    tokens, targets = draw_prompts(streams([0], "prompts"), m=50, t=T, d=D, shared_context=shared)
    weights = torch.linalg.lstsq(tokens[0, :, :-1, :D], tokens[0, :, :-1, D:]).solution
    assert_close((tokens[0, :, -1:, :D] @ weights).flatten(), targets[0], atol=1e-4, rtol=0)
    assert not tokens[0, :, -1, D].any()
    assert torch.equal(tokens[0, 0, :-1], tokens[0, 1, :-1]) == shared
    assert not torch.equal(tokens[0, 0, -1], tokens[0, 1, -1])


def test_labels_have_unit_variance():
    _, targets = draw_prompts(streams([0], "variance"), m=100_000, t=1, d=5)
    assert targets.square().mean().item() == pytest.approx(1, abs=0.03)
