from dataclasses import dataclass, replace

import numpy as np
import pytest
import torch
from scipy.stats import ks_2samp
from torch.testing import assert_close

from icl_verify.errors import InputError
from icl_verify.simulate.common.randomness import many_signs, normal, stream, streams
from icl_verify.simulate.common.spectra import (
    ContextSpectrum,
    after_worst_attack,
    gram_root,
    singular_values,
)
from icl_verify.simulate.common.variation import Variation
from icl_verify.simulate.execution.runner import Runner
from icl_verify.simulate.papers.he_xing.effective_weight import effective_weight
from icl_verify.simulate.papers.he_xing.gap import TrainedGap

SMALL_GAP = TrainedGap(t=6, encoding="trainable", eps=(0.0, 0.2), m=40, width=32, seeds=3)


@pytest.mark.parametrize("shape", [(30, 5), (6, 5), (3, 5)])
def test_gram_path_agrees_with_an_svd(shape):
    (matrices,) = normal(streams([0], "svd"), 50, *shape)
    plain = torch.linalg.svdvals(matrices.double()).flip(-1)
    assert_close(singular_values(matrices), torch.nn.functional.pad(plain, (5 - min(shape), 0)))


def test_worst_attack_is_the_rank_one_change():
    matrix = normal(streams([0], "rank one"), 20, 5)[0].double()
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    attacked = matrix - 0.3 * torch.outer(left[:, -1], right[-1])
    assert_close(after_worst_attack(singular_values(matrix), 0.3), singular_values(attacked))


def test_sigma_min_follows_edelmans_law():
    values = Runner("cpu").run(ContextSpectrum(t=6, contexts=500_000))["sigma_min"]
    for x in (0.1, 0.5, 1):
        assert (values <= x).mean() == pytest.approx(1 - np.exp(-5 * x**2 / 2), abs=0.003)


def test_effective_weight_of_least_squares_is_the_task():
    generators, task = streams([0], "task"), torch.tensor([1.0, -2.0, 0.5])
    inputs = normal(generators, 10, 3)

    def least_squares(tokens):
        weight = torch.linalg.lstsq(tokens[..., :-1, :-1], tokens[..., :-1, -1:]).solution
        return (tokens[..., -1, :-1] * weight[..., 0]).sum(-1)

    context = torch.cat([inputs, (inputs @ task)[..., None]], -1)
    assert_close(effective_weight(least_squares, context, normal(generators, 40, 3))[0], task)


def test_an_untrained_model_has_no_gap_and_a_memorising_one_has():
    runner = Runner("cpu")
    untrained = runner.run(replace(SMALL_GAP, steps=0, m=5000, validation=5000, eps=(0.0,)))
    assert abs(untrained["gap"].mean()) < 0.08
    trained = runner.run(SMALL_GAP)
    assert trained["train_loss"][:, 0].max() < 0.01
    assert trained["gap"].min() > 0.5
    assert (np.diff(trained["val_loss"]) > 0).all()
    assert (trained["gap_over_clean"][:, 1] > trained["gap"][:, 1]).all()


def test_a_result_depends_on_the_seed_and_not_on_global_state():
    experiment = replace(SMALL_GAP, steps=5)
    first = Runner("cpu").run(experiment)["gap"]
    torch.manual_seed(1)
    np.testing.assert_array_equal(Runner("cpu").run(experiment)["gap"], first)
    assert not np.allclose(Runner("cpu").run(replace(experiment, seed=1))["gap"], first)


def test_equal_experiments_run_once():
    runs = []

    @dataclass(frozen=True)
    class Counted:
        size: int

        def run(self, runner):
            runs.append(self.size)
            return {}

    Runner("cpu").run_all([Counted(1), Counted(2), Counted(1)], "title")
    assert runs == [1, 2]


def test_running_out_of_memory_is_bad_input():
    class Huge:
        def run(self, runner):
            return torch.empty(2**60, dtype=torch.uint8)

    with pytest.raises(InputError, match="smaller sizes"):
        Runner("cpu").run(Huge())


@pytest.mark.parametrize("covariance", [0, 0.7])
def test_bartletts_triangle_has_the_spectrum_of_a_whole_context(covariance):
    law = Variation(covariance=covariance)
    roots = gram_root(law, stream("root"), 20_000, 13, 3)
    (contexts,) = law.inputs([stream("whole")], 20_000, 13, 3)
    (shorter,) = law.inputs([stream("whole")], 20_000, 12, 3)
    assert roots.shape == (20_000, 3, 3)
    fast, plain, wrong = (singular_values(x).numpy() for x in (roots, contexts, shorter))
    assert ks_2samp(fast, plain).pvalue.min() > 1e-3 > ks_2samp(fast, wrong).pvalue.max()


def test_many_signs_are_fair_and_independent():
    draws = many_signs(stream("signs"), 10_001, 13)
    assert set(draws.unique().tolist()) == {-1, 1}
    assert (draws.T @ draws / len(draws) - torch.eye(13)).abs().max() < 0.05
    assert draws.mean(0).abs().max() < 0.05
