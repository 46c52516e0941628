"""The exact formulas of the single-index paper, against quadrature and sampling."""

import itertools
import math

import numpy as np
import pytest
import torch
from scipy import integrate, special, stats
from sympy import Rational, lambdify, pi, symbols

from icl_verify.simulate.papers.song import stage_one
from icl_verify.simulate.papers.song.tasks import Family
from icl_verify.theory import find
from icl_verify.theory.papers.song import gradient, moments, rates, tensors
from icl_verify.theory.papers.song.ideal import error_constant
from icl_verify.theory.papers.song.symbols import N_2, T_2, N, N_star, P, T, d, eps, m, r, tau


def sphere(count, dimension):
    points = np.random.default_rng(0).standard_normal((count, dimension))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


@pytest.mark.parametrize("degree", range(7))
def test_relus_coefficients_by_quadrature(degree):
    expected, _ = integrate.quad(
        lambda z: z * special.eval_hermitenorm(degree, z) * stats.norm.pdf(z), 0, np.inf
    )
    assert float(moments.relu_coefficient(degree)) == pytest.approx(expected, abs=1e-8)


def test_the_basis_is_orthogonal():
    x = symbols("x:2")
    functions = moments.basis(x, 3)
    assert len(functions) == 3 + 4
    for first, second in itertools.combinations(functions, 2):
        assert moments.gaussian_mean(first * second, x) == 0


def test_the_ideal_error_without_noise():
    assert error_constant(2).subs(tau, 0).equals((r + 3) * (r + 6) / 2)
    assert error_constant(3).subs(tau, 0).equals((r**3 + 21 * r**2 + 152 * r + 330) / 6)


@pytest.mark.parametrize("degree", [2, 3, 4])
def test_noise_adds_its_variance_for_each_basis_function(degree):
    added = (error_constant(degree) - error_constant(degree).subs(tau, 0)).subs({r: 5, tau: 3})
    assert added == 9 * (math.comb(5 + degree, degree) - 6)


def test_the_sufficient_sizes_are_those_of_section_3():
    bound = find("theorem 1").bound
    solved = [rates.sufficient(bound, each) * eps**2 for each in (m, T_2, N_2, N_star)]
    assert solved == [r ** (3 * P), r ** (5 * P) * d**3, r ** (5 * P + 2), r ** (5 * P + 2)]


def test_they_follow_the_bound():
    assert rates.sufficient(d / N_star**2 + 1 / m, N_star) == (d / eps) ** Rational(1, 2)
    assert rates.sufficient(1 / m, N_star).is_number


def test_the_residual_on_the_axis():
    assert gradient.residual(2).on_axis().equals(3 / (4 * pi * r * (r + 2)))


@pytest.mark.parametrize("degree", [2, 3, 4, 6])
def test_the_population_gradient_is_the_simulators(degree):
    w = sphere(50_000, 6)
    within = w * (np.arange(6) < 3)
    share = (within**2).sum(1, keepdims=True)
    formula = gradient.population_gradient(degree)
    inside, along = (lambdify(gradient.SHARE, each.subs(r, 3))(share) for each in formula)
    expected = stage_one.population_gradient(torch.tensor(w), Family(r=3, P=degree, d=6)).numpy()
    assert np.allclose(inside * within + along * w, expected)
    size = math.sqrt((expected**2).sum(1).mean())
    assert size < float(formula.typical().subs({r: 3, d: 6})) < 3 * size


@pytest.mark.parametrize("degree", [2, 4])
def test_the_sampling_noise_lies_under_its_envelope(degree):
    family, w = Family(P=degree, d=8), torch.tensor(sphere(64, 8)).float()
    parts = [
        torch.stack(stage_one.gradient_parts(w, family.prompts("noise", n, groups=200, length=16)))
        for n in range(100)
    ]
    measured = torch.stack(parts).var(0).sum(-1).mean(-1).sqrt()
    sizes = {r: 2, d: 8, T: 200, N: 16, tau: family.tau}
    for noise, envelope in zip(measured, gradient.typical_noise(degree), strict=True):
        assert noise < float(envelope.subs(sizes)) < 30 * noise


def test_the_noise_on_the_axis_is_reached():
    family, w = Family(d=12), torch.eye(1, 12)
    outside = [
        stage_one.gradient_parts(w, family.prompts("axis", n, groups=64, length=256))[1][0, 2:]
        for n in range(200)
    ]
    formula = float(gradient.query_noise_on_axis().subs({r: 2, d: 12, T: 64, tau: family.tau}))
    assert formula < torch.stack(outside).square().sum(1).mean().sqrt() * 1.05 < 1.3 * formula


def symmetric(tensor):
    orders = list(itertools.permutations(range(tensor.ndim)))
    total = sum(tensor.transpose(each) for each in orders)
    return total / np.linalg.norm(total)


E = np.eye(3)


@pytest.mark.parametrize(
    ("harmonic", "tensor"),
    [
        (1, E[0]),
        (0, E),
        (2, np.outer(E[0], E[1])),
        (1, np.multiply.outer(E, E[0])),
        (3, np.multiply.outer(np.outer(E[0], E[1]), E[2])),
    ],
)
def test_a_tensors_moments_by_sampling(harmonic, tensor):
    within = sphere(400_000, 5)[:, :3]
    u = within * (within**2).sum(1, keepdims=True)
    contracted = np.broadcast_to(symmetric(tensor), (len(u), *tensor.shape))
    for left_open in reversed(range(tensor.ndim)):
        contracted = np.einsum("n...i,ni->n...", contracted, u)
        exact = tensors.contraction(tensor.ndim, harmonic, left_open).subs({r: 3, d: 5})
        assert (contracted**2).sum() / len(u) == pytest.approx(float(exact), rel=0.03)
