"""The GPT-2 block: its textbook form against GPT2Model, and its fast form against that."""

import runpy
from pathlib import Path

import pytest
import torch

from icl_verify.simulate.common.attack import attack
from icl_verify.simulate.common.prompts import draw_prompts
from icl_verify.simulate.common.randomness import normal, streams
from icl_verify.simulate.papers.he_xing.models import onednn
from icl_verify.simulate.papers.he_xing.models.block import initialise, textbook_forward
from icl_verify.simulate.papers.he_xing.models.weights import ENCODINGS
from icl_verify.simulate.papers.he_xing.runs import Run
from icl_verify.simulate.papers.he_xing.training import (
    Trainer,
    low_rank_backward,
    predictor,
    textbook_backward,
)

CPU, T = torch.device("cpu"), 6

pytestmark = pytest.mark.parametrize("encoding", ENCODINGS)


def example(encoding, *, width=16, repeats=2, m=9):
    """Every weight is disturbed, so that no bias is 0 and the attention is far from uniform."""
    generators = streams(range(repeats), "block")
    model = initialise(generators, d=3, t=T, width=width, encoding=encoding)
    model = model.map(lambda each: each + normal(generators, *each.shape[1:]) / width**0.5)
    prompts = draw_prompts(generators, m=m, t=T, d=3)
    return model.to(CPU, torch.float64), prompts.to(CPU, torch.float64)


def gradients(backward, model, prompts):
    trainable = model.map(lambda weight: weight.clone().requires_grad_())
    backward(trainable, prompts)  # a second pass must not add to the first
    losses = backward(trainable, prompts)
    return {"loss": losses} | {name: each.grad for name, each in trainable.weights().items()}


def test_it_matches_gpt2model_on_copied_weights(encoding):
    pytest.importorskip("transformers", reason="needs the benchmark extra")
    reference = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / "gpt2.py"))
    model, prompts = example(encoding, repeats=1)
    theirs = reference["HuggingFaceBlock"](model, T + 1)
    ours = gradients(textbook_backward, model, prompts)
    predictions = theirs(prompts.tokens[0])
    (predictions - prompts.targets[0]).square().mean().backward()
    torch.testing.assert_close(predictions, textbook_forward(model, prompts.tokens)[0])
    torch.testing.assert_close(theirs.read_in.weight.grad.T, ours["read_in"][0])
    torch.testing.assert_close(theirs.backbone.h[0].mlp.c_fc.weight.grad, ours["up"][0])


def test_it_starts_as_gpt2_does(encoding):
    model = initialise(streams([0], "start"), d=5, t=9, width=256, encoding=encoding)
    scales = {"query": 0.02, "up": 0.02, "mix": 0.02 / 2**0.5, "down": 0.02 / 2**0.5}
    scales |= {"read_in": (3 * 6) ** -0.5} | ({"positions": 0.5} if encoding == "trainable" else {})
    assert {name: float(model.weights()[name].std()) for name in scales} == pytest.approx(
        scales, rel=0.05
    )


@pytest.mark.parametrize(("width", "m"), [(16, 9), (512, 3), (256, 260)])
def test_the_fast_path_has_the_same_outputs_and_gradients(encoding, width, m):
    model, prompts = example(encoding, width=width, m=m, repeats=2 if width < 256 else 1)
    torch.testing.assert_close(
        predictor(model, T)(prompts.tokens), textbook_forward(model, prompts.tokens)
    )
    torch.testing.assert_close(
        *(gradients(each, model, prompts) for each in (low_rank_backward, textbook_backward))
    )


def test_onednn_gives_the_gradients_of_the_plain_products(encoding, monkeypatch):
    model, prompts = example(encoding, width=512, repeats=1, m=260)
    exact = gradients(textbook_backward, model, prompts)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)
    monkeypatch.setattr(onednn, "_IS_FASTER", True)
    fast = gradients(low_rank_backward, *(each.to(CPU, torch.float32) for each in (model, prompts)))
    for name, gradient in exact.items():
        assert (fast[name] - gradient).norm() <= 1e-4 * gradient.norm() + 1e-6, name


def test_both_paths_follow_one_trajectory(encoding):
    model, prompts = example(encoding)
    trainers = [Trainer(model, each) for each in (low_rank_backward, textbook_backward)]
    fast, plain = ([each.step(prompts, 1e-3) for _ in range(20)] for each in trainers)
    torch.testing.assert_close(fast, plain)
    assert (fast[-1] < fast[0]).all()


def test_the_attack_is_the_same_on_both_paths(encoding):
    model, prompts = example(encoding)
    paths = (predictor(model, T), lambda tokens: textbook_forward(model, tokens))
    torch.testing.assert_close(*(attack(each, prompts, 0.3, steps=10) for each in paths))


def test_no_tensor_is_made_on_the_wrong_device(encoding):
    model, prompts = (each.to(torch.device("meta")) for each in example(encoding))
    for backward in (low_rank_backward, textbook_backward):
        assert all(each.is_meta for each in gradients(backward, model, prompts).values())
    assert attack(predictor(model, T), prompts, 0.3, steps=2).is_meta
    for name in ("block", "theorem"):
        run = Run(model=name, encoding=encoding, t=T, width=8)
        model, prompts = (
            x.to(torch.device("meta")) for x in (run.start(), run.prompts("training"))
        )
        assert low_rank_backward(model.map(torch.Tensor.requires_grad_), prompts).is_meta
