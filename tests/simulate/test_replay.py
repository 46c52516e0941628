"""A replayed function gives what the function itself gives."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import icl_verify
from icl_verify.simulate.replay import Replayed
from icl_verify.simulate.replay.recording import in_numpy
from icl_verify.verify.lemmas.lowering.cases import cases_of
from icl_verify.verify.lemmas.sampling.settings import Scout
from icl_verify.verify.lemmas.search import ascent


def gradient(x):
    x = x.detach().requires_grad_()
    inner = torch.where(x > 0, x.exp(), x * x)[:, 1:] / (2 + x[:, :1].sin())
    return torch.autograd.grad((inner.cumsum(1) * (x[:, 1:] < 1)).square().sum(), x)


def in_place(x):
    total = torch.zeros_like(x)
    total[:, 1:] += x[:, 1:]
    return [total.mul_(x).nan_to_num_(0, 0, 0)]


FUNCTIONS = {
    "gradient": gradient,
    "in place": in_place,
    "mixed types": lambda x: [(x > 0) * x, (x > 0) == 0, x.float() * 3, (x / (x > 1)).isinf()],
    "not a number": lambda x: [x.log().nan_to_num(0, 0, 0), x.log().amax(1), x.log().maximum(x)],
    "several results": lambda x: [*x.sort(1), *torch.linalg.qr(x)],
    "a branch": lambda x: [x * 2 if x.sum() > 0 else -x],
    "a number": lambda x: [x * float(x.max())],
    "a mask": lambda x: [x[x > 0].sum()],
    "numpy": lambda x: [in_numpy(np.cbrt, x + 1) * x],
    "unseen numpy": lambda x: [torch.as_tensor(np.cbrt(x.numpy())) * x],
}


def inputs(count=12, rows=5):
    random = torch.Generator().manual_seed(0)
    return [torch.randn(rows, 4, generator=random, dtype=torch.float64) for _ in range(count)]


@pytest.mark.parametrize("rows", [5, 1000])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_call_gives_the_functions_own_result(name, rows):
    replayed = Replayed(function := FUNCTIONS[name])
    for x in inputs(rows=rows):
        assert_close(list(replayed(x)), list(function(x)), rtol=1e-12, atol=1e-12, equal_nan=True)


def test_python_runs_once_for_each_shape():
    calls = []
    replayed = Replayed(lambda x: calls.append(len(x)) or gradient(x))
    for x in [*inputs(rows=5), *inputs(rows=1)]:
        assert_close(replayed(x)[0], gradient(x)[0])
    assert calls == [5, 1]


def test_draws_go_on_as_they_would_even_past_a_branch():
    def noisy(random):
        def function(x):
            noise = torch.randn(x.shape, generator=random)
            return [x + noise if x.sum() > 0 else x * noise]

        return function

    plain, fast = (noisy(torch.Generator().manual_seed(1)) for _ in range(2))
    fast = Replayed(fast)
    for x in inputs(30):
        assert_close(fast(x), plain(x))


@pytest.mark.parametrize(
    ("holds", "let", "where"),
    [
        ("tr(expm(A + B)) <= tr(expm(A) expm(B))", ["A, B: symmetric(n)"], []),
        ("max(x) <= log(sum(exp(x[i]) for i in 1..n))", ["x: vector(n)"], ["sum(x) == norm(x)"]),
        ("S[n]^2 <= 9", ["a[1..n]: real", "S[0] = 0", "S[t] = S[t-1]/2 + a[t] for t in 1..n"], []),
        ("P(Q >= n + t) <= exp(-t/8)", ["Q ~ chi2(n)"], ["t > 0"]),
        ("E[abs(w' s)] <= norm(w)", ["w: vector(n)", "s[1..n] ~ rademacher"], []),
        ("P(max(x) >= t) <= n exp(-t)", ["x[1..n] ~ poisson(r)"], ["t > 0", "r > 0"]),
    ],
)
def test_a_replayed_ascent_takes_the_plain_ones_steps(monkeypatch, holds, let, where):
    ((case, *_),) = cases_of(icl_verify.claim(holds, let=let, where=where).lemma)

    def first_steps():
        scout = Scout(case.sampled, case.sampled.conclusions[0], ascent.Effort(), 0)
        slope = scout.slope({"n": 3})
        return [look.points.free for look in slope.ascend(scout.started(slope), 1, 3)]

    monkeypatch.setattr(ascent, "ROUND", 4)  # later, a last digit can decide a start's way
    start, fast = first_steps()
    monkeypatch.setattr(ascent, "_replayed", lambda step: step)
    assert not torch.equal(start, fast)
    assert torch.isclose(fast, first_steps()[1], atol=1e-6).all(1).double().mean() > 0.9
