"""Single-index tasks and their learners, against plain references."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from numpy.polynomial.hermite_e import hermegauss, hermeval

from icl_verify.errors import InputError
from icl_verify.simulate.common.randomness import normal, signs, stream, streams
from icl_verify.simulate.execution.runner import Runner
from icl_verify.simulate.papers.song import baselines, stage_one, stage_two
from icl_verify.simulate.papers.song.approximation import fit_within
from icl_verify.simulate.papers.song.baselines import Baseline, kernel_ridge
from icl_verify.simulate.papers.song.complexity import _examples, _supremum
from icl_verify.simulate.papers.song.fluctuations import Correlations
from icl_verify.simulate.papers.song.hermite import basis
from icl_verify.simulate.papers.song.holdout import Holdout, needed_length
from icl_verify.simulate.papers.song.ideal import IdealAttention, IdealError, true_coordinates
from icl_verify.simulate.papers.song.model import Embedding, Transformer
from icl_verify.simulate.papers.song.pretraining import Pretraining
from icl_verify.simulate.papers.song.tasks import Family

CPU = torch.device("cpu")
EXAM = Holdout(family=Family(d=8), lengths=(16, 256), groups=64)
SMALL = Pretraining(holdout=EXAM, m=32, T2=4000, N2=128)


def draw(family, **sizes):
    (prompts,) = family.prompts("test", **sizes)
    return prompts


def close(actual, expected, tolerance=1e-4):
    actual, expected = torch.as_tensor(actual).double(), torch.as_tensor(expected).double()
    return (actual - expected).norm() <= tolerance * expected.norm()


def test_the_basis_is_orthonormal_and_has_every_product():
    nodes, weights = map(torch.tensor, hermegauss(6))
    values = basis(torch.cartesian_prod(nodes, nodes, nodes), 4)
    mass = torch.cartesian_prod(weights, weights, weights).prod(1) / weights.sum() ** 3
    assert close(values.T @ (mass[:, None] * values), torch.eye(math.comb(7, 4) - 4))


def test_labels_are_the_task_plus_or_minus_tau():
    family = Family(r=3, P=4, d=5, tau=0.25)
    prompts = draw(family, groups=3, tasks=2, length=50)
    z = (prompts.beta @ prompts.inputs[..., :3].mT).numpy()
    for index in np.ndindex(3, 2):
        scaled = prompts.coefficients[index].numpy() / np.sqrt([2, 6, 24])
        noise = prompts.labels[index].numpy() - hermeval(z[index], [0, 0, *scaled])
        assert set(np.round(noise, 3)) == {-0.25, 0.25}


def test_a_task_is_its_coordinates_times_the_basis():
    family = Family(r=3, P=4, d=5)
    prompts = draw(family, groups=3, tasks=2, length=1, queries=7)
    coordinates = true_coordinates(prompts, family)[..., None]
    assert close((basis(prompts.queries[..., :3], 4) @ coordinates)[..., 0], prompts.truth)


def test_every_dimension_meets_the_same_tasks():
    low, high = (draw(Family(d=d), groups=4, length=9) for d in (4, 30))
    assert torch.equal(low.labels, high.labels)


def test_the_prediction_is_the_papers_formula():
    prompts = draw(Family(d=4), groups=2, tasks=3, length=10, queries=2)
    w, b, gamma = torch.randn(6, 4), torch.randn(6), torch.randn(6, 6)
    predictions = Transformer(Embedding(w, b), gamma).predict(prompts, [3, 10])
    for (row, n), g, t, q in ((each, 1, 2, 1) for each in enumerate([3, 10])):
        context = (w @ prompts.inputs[g, :n].T + b[:, None]).relu() @ prompts.labels[g, t, :n]
        query = (w @ prompts.queries[g, t, q] + b).relu()
        assert close(predictions[row, g, t, q], (gamma @ context / n) @ query, 1e-3)


def test_the_step_agrees_with_autograd_from_a_start_that_predicts_zero():
    family, prompts = Family(P=3, d=6), draw(Family(P=3, d=6), groups=40, tasks=2, length=12)
    start = stage_one.symmetric_start(streams(range(2), "start"), 10, family.d)
    assert start.predict(prompts, [12]).abs().max() < 1e-4
    gradient = sum(stage_one.gradient_parts(start.embedding.weights[:5], [prompts]))
    assert close(stage_one.stepped(start, gradient, 7), stage_one.textbook_step(start, prompts, 7))


@pytest.mark.parametrize(
    ("degree", "tasks"),
    [(3, 400_000), *(pytest.param(x, 2 * 10**6, marks=pytest.mark.slow) for x in (2, 3, 4))],
)
def test_the_sampled_gradient_converges_to_the_closed_form(degree, tasks):
    family = Family(r=2, P=degree, d=3)
    w = stage_one.symmetric_start(streams(range(2), "start"), 16, 3).embedding.weights[:8]
    exact = stage_one.population_gradient(w, family)

    def error(groups, repeat):
        chunks = family.prompts("converges", repeat, groups=groups, length=32)
        return (sum(stage_one.gradient_parts(w, chunks)) - exact).norm() / exact.norm()

    few, many = (
        np.mean([error(groups, each) for each in range(2)]) for groups in (tasks // 250, tasks)
    )
    assert many < 0.1 * math.sqrt(2 * 10**6 / tasks)
    assert few / many > 5  # 16, but for noise


def test_the_closed_form_has_the_fourth_degrees_term():
    """By quadrature, since sampling is too noisy to show a small term."""
    family, w = Family(r=1, P=4, d=2), torch.tensor([[0.8, 0.6]])
    x = torch.cartesian_prod(*[torch.linspace(-8, 8, 1200, dtype=torch.float64)] * 2)
    mass = (-x.square().sum(1) / 2).softmax(0)
    u, total = x @ w[0].double(), 0
    for degree in (2, 3, 4):
        f = torch.tensor(hermeval(x[:, 0].numpy(), [0] * degree + [1])) * mass
        total += 2 * family.mean_square(degree) * (f @ u.relu()) * ((f * (u > 0)) @ x)
    assert close(stage_one.population_gradient(w, family)[0], total, 2e-3)


@pytest.mark.parametrize("tasks", [300, 4000], ids=["dual", "conjugate gradients"])
def test_stage_two_finds_the_plain_twins_predictions(tasks):
    run = replace(SMALL, m=24, T2=tasks)
    data = run.regression(embedding := run.embedding(CPU))
    assert len(data[2]) == tasks
    fast, plain = (fit(*data, 0.3 / tasks) for fit in (stage_two.fit_gamma, stage_two.textbook_fit))
    queries, summaries, _ = replace(run, holdout=replace(run.holdout, repeat=1)).regression(
        embedding
    )
    assert close(*(((queries @ gamma) * summaries).sum(1) for gamma in (fast, plain)), 1e-2)


def test_the_two_layer_baseline_descends_as_torchs_sgd_does():
    (prompts,) = Family(d=4).prompts("sgd", groups=1, length=32, tasks=2, queries=5)
    fast = baselines.two_layer(prompts, 32, stream("start"))[0, 0]
    random = stream("start")
    inner = 0.1 * normal([random], 2, 16, 4)[0] / 2
    outer = 0.1 * signs([random], 2, 1, 16)[0]
    weights = [x.requires_grad_() for x in (inner, torch.zeros(2, 16, 1), outer, torch.zeros(2, 1))]

    def output(x):
        return (outer @ (inner @ x.mT + weights[1]).relu())[:, 0] + weights[3]

    sgd = torch.optim.SGD(weights, 0.05, 0.9, weight_decay=0.02)
    for _ in range(40):
        sgd.zero_grad()
        (output(prompts.inputs[0]) - prompts.labels[0]).square().mean(-1).sum().backward()
        sgd.step()
    assert close(fast, output(prompts.queries[0]).detach(), 1e-3)


def test_the_plain_twin_is_a_minimum_of_the_ridge_objective():
    queries, summaries, y = torch.randn(50, 3), torch.randn(50, 3), torch.randn(50)
    gamma = stage_two.textbook_fit(queries, summaries, y, 0.1).requires_grad_()
    errors = torch.einsum("ti,ij,tj->t", queries, gamma, summaries) - y
    (errors.square().mean() + 0.1 * gamma.square().sum()).backward()
    assert gamma.grad.abs().max() < 1e-5


def test_a_fit_that_does_not_converge_is_nan(monkeypatch):
    monkeypatch.setattr(stage_two, "_MOST_ITERATIONS", 2)
    assert np.isnan(Runner("cpu").run(SMALL)["excess"]).all()


def test_sharing_context_inputs_leaves_the_risk_alone():
    runner = Runner("cpu")

    def risk(contexts):
        runs = (
            replace(SMALL, holdout=replace(EXAM, repeat=n), contexts=contexts) for n in range(4)
        )
        return np.mean([runner.run(each)["excess"] for each in runs], 0)

    assert risk(250) == pytest.approx(risk(SMALL.T2), rel=0.1)


def test_the_excess_is_the_risk_less_the_noise():
    def predict(prompts):
        return prompts.truth[None] + 0.2 * prompts.queries[..., 0]

    holdout = replace(EXAM, lengths=(1,), groups=1000)
    risk = torch.cat(
        [(predict(p) - p.responses).abs().flatten() for p in holdout.prompts(CPU)]
    ).mean()
    (excess,) = holdout.scores(predict, holdout.prompts(CPU))["excess"]
    assert excess + holdout.family.tau == pytest.approx(float(risk), rel=0.01)


def test_the_ideal_attention_has_the_error_c_over_n():
    holdout = Holdout(family=Family(r=3, d=4, tau=0.0), lengths=(16, 64), groups=6000)
    errors = Runner("cpu").run(IdealAttention(holdout=holdout))["squared_error"]
    assert errors == pytest.approx([6 * 9 / 2 / 16, 6 * 9 / 2 / 64], rel=0.12)


def test_importance_sampling_finds_that_constant():
    errors = Runner("cpu").run(IdealError(family=Family(r=3, P=3, d=3, tau=0.0)))["error"]
    assert errors.mean() == pytest.approx((27 + 21 * 9 + 152 * 3 + 330) / 6, rel=0.03)


def test_kernel_ridge_against_numpy():
    prompts = draw(Family(d=4), groups=2, tasks=3, length=30, queries=5)
    x, y, query = (
        each.double().numpy()
        for each in (prompts.inputs[1, :20], prompts.labels[1, 2, :20], prompts.queries[1, 2])
    )
    weights = np.linalg.solve((1 + x @ x.T / 4) ** 2 + 0.3 * np.eye(20), y)
    assert close(kernel_ridge(prompts, 20, 2)[1, 1, 2], (1 + query @ x.T / 4) ** 2 @ weights)


@pytest.mark.parametrize("learner", ["kernel", "two-layer"])
@pytest.mark.parametrize("degree", [2, 3])
def test_a_baseline_learns_from_enough_examples(learner, degree):
    holdout = Holdout(family=Family(P=degree, d=6), lengths=(1024,))
    few, many = (
        Runner("cpu").run(Baseline(learner=learner, holdout=holdout, length=n))["error"]
        for n in (4, 1024)
    )
    assert many < 0.25 < 0.45 < few


@pytest.mark.parametrize(("target", "expected"), [(0.1, 100), (2, math.nan), (0.01, math.nan)])
def test_the_needed_length_is_never_extrapolated(target, expected):
    lengths = np.array([1, 16, 256])
    found = needed_length(lengths, lengths**-0.5, target)
    assert found == pytest.approx(expected, nan_ok=True)


def test_a_fit_is_least_squares_until_the_budget_binds():
    features, targets = torch.randn(60, 5), torch.randn(60, 2)
    free = torch.linalg.lstsq(features, targets).solution
    assert close(fit_within(features, targets, 100), free)
    budget = float(free.square().sum(0).min()) / 4
    held = fit_within(features, targets, budget)
    assert held.square().sum(0).tolist() == pytest.approx([budget] * 2, rel=1e-3)
    pull = features.T @ (targets - features @ held)
    assert torch.cosine_similarity(pull, held, dim=0).min() > 0.9999


def test_on_one_prompt_ascent_finds_the_supremum():
    x, other, y = examples = _examples(Family(d=4), 1, 16, 0)
    found = _supremum(examples, y.sign()[:, None], 0)[:, 0]
    reach = (x.norm(dim=-1) + 1) * (other.norm(dim=-1) + 1)
    assert found.numpy() == pytest.approx((y.abs() * reach)[:, 0].numpy(), rel=0.02)


def test_a_correlation_has_the_variance_of_its_mean():
    family = Family(r=1, d=1, tau=0.0)
    deviations = Runner("cpu").run(Correlations(family=family, N=64, prompts=4096))["deviation"]
    assert np.mean(deviations**2) == pytest.approx((15 - 1) / 64, rel=0.1)


def test_impossible_sizes_are_refused():
    with pytest.raises(InputError, match="Lower r or raise d"):
        Family(r=5, d=4)
    with pytest.raises(InputError, match="must be even"):
        replace(SMALL, m=7)


@pytest.mark.parametrize("kind", ["population", "sampled", "none"])
def test_no_tensor_is_made_on_the_wrong_device(kind):
    meta, run = torch.device("meta"), replace(SMALL, stage_one=kind, T1=8, T2=8)
    embedding, prompts = run.embedding(meta), next(EXAM.prompts(meta, 1))
    gamma = stage_two.fit_gamma(*run.regression(embedding), 0.1)
    assert Transformer(embedding, gamma).predict(prompts, EXAM.lengths).is_meta
    assert kernel_ridge(prompts, 16, 2).is_meta
    assert true_coordinates(prompts, EXAM.family).is_meta
