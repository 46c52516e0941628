"""The tensors, the exact arithmetic, SymPy and the witness script, held to one another."""

import random
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import scipy.linalg
import torch
from flint import arb, ctx, fmpq

import icl_verify
from icl_verify.theory.language.claim_file import read_claim
from icl_verify.theory.objects.symmetry import is_symmetric
from icl_verify.verify.lemmas.numbers import kernels, spectra
from icl_verify.verify.lemmas.numbers.entries import (
    Entries,
    UndefinedError,
    UnsureError,
    array,
    flat,
)
from icl_verify.verify.lemmas.numbers.exact import Point
from icl_verify.verify.lemmas.numbers.formulas import Formulas, as_rationals
from icl_verify.verify.lemmas.numbers.tape import Tape
from icl_verify.verify.lemmas.numbers.tensors import Tensors
from icl_verify.verify.lemmas.wording import text_of
from icl_verify.verify.render.witness_script import script
from icl_verify.verify.results.finding import Witness

LET = [
    *("x, y: vector(d)", "A: matrix(d, d)", "P: pd(d)", "g[1..n]: vector(d)", "a[0..n]: real"),
    *("s[0] = c", "s[t] = c s[t-1]/t - a[t] for t in 1..n"),
    *("m[0] = 0", "m[t] = m[t-1]/2 + s[t] g[t] for t in 1..n"),
    *("u[1] = 1", "u[t+1] = sin(u[t]) + v[t] for t in 1..n", "v[t] = u[t] a[t] for t in 1..n"),
    *("w[n+1] = 0", "w[t] = max(a[t], w[t+1]/3) for t in 1..n"),
    "M[p, q] = x[p] y[q] - p for p in 1..d for q in 1..d",
]
# S is a number, V a vector and W a matrix. I is an index up to n, and J one up to d.
FORMS = {
    "S": """c; 3/2; n; a[I]; a[I - 1]; x[J]; A[J, J]; g[I, J]; s[I]; u[I + 1]; w[I]; max(s); M[J, J]
        ; (S + S); (S - S); S * S; S/(1 + (S)^2); (S)^3; exp(tanh(S)); log(2 + sin(S)); sqrt(abs(S))
        ; min(S, S); sign(a[I]); floor(7 c); normal_cdf(S); binomial(n + 2, I); mod(I, 2); log2(I)
        ; (V)' (V); (V)' (W) (V); dot(V, V); norm(V); norm(V, 1); norm(V, inf); norm(V, 3/2)
        ; tr(W); det(W); norm(W); norm(W, fro); norm(W, nuc); sigma_min(P + g' g); lambda_min(P)
        ; sum(S for # in 1..n); sum(S for # in I + 1..n); prod(S for # in 1..I); mean(V); norm(a)
        ; mean(S for # in 1..n); sum(S for # in 1..n if # != I); sum(S for # in 1..n if a[#] > 0)
        ; indicator(a[I] > c or I == 1); factorial(I); log(S); 1/(I - 1); a[I + 1]
        ; max(S for # in I..n); lambda_max(W + P')""",
    "V": """x; y; g[I]; m[I]; A[J]; ones(d); (V + V); (S) (V); (W) (V); (V)/3; softmax(V); relu(V)
        ; abs(V); diag(W); eigenvalues(P); singular_values(W); sum(V for # in 1..I); g' a
        ; mean(V for # in 1..n); clip(V, -1, 1/2)""",
    "W": """A; P; M; eye(d); (W + W); (W) (W); (W)'; (S) (W); (V) (V)'; diag(V); inv(P); (W)^2; P^-1
        ; A^I; expm(A); expm(P); logm(P); sqrtm(P); P^c; sum(W for # in 1..n); g' g""",
}


def formula(kind, depth, draw, indices=()):
    forms = [form.strip() for form in FORMS[kind].split(";")]
    form = draw.choice([x for x in forms if depth or not set(x) & set("SVW")])
    index, text = f"i{len(indices)}", ""
    for place, letter in enumerate(form):
        inner = (*indices, index) if "#" in form and place < form.index(" for") else indices
        if letter in "SVW":
            letter = formula(letter, depth - 1, draw, inner)
        elif letter in "IJ":
            letter = draw.choice([*indices, *indices, "1", "n"] if letter == "I" else ["1", "d"])
        text += index if letter == "#" else letter
    return text


def generated(seed):
    draw = random.Random(seed)
    text = formula(draw.choice("SSSVW"), 3, draw)
    keys = {"holds": f"{text} == 0", "let": LET}
    lemma = read_claim("claim", keys, is_inherited=True).as_lemma()
    sizes = {"n": draw.randint(1, 4), "d": draw.randint(1, 3)}
    shapes = Entries(lemma, sizes, {}, Formulas())
    points = []
    for _ in range(2):
        objects = {}
        for name, unknown in lemma.unknowns.items():
            shape = shapes.shape(unknown.term)
            entries = [
                fmpq(draw.choice([-1, 1]) * draw.randint(1, 99), 53)
                for _ in range(int(np.prod(shape)))
            ]
            value = array(entries, shape)
            objects[name] = (
                value.dot(value.T) + np.eye(shape[0], dtype=int).astype(object)
                if name == "P"
                else value
            )
        points.append(Point(sizes, objects))
    return text, lemma, points


def in_tensors(lemma, points, **options):
    tape = Tape()
    tensors = Tensors(
        lemma, points[0].sizes, tape, {x: tape.input() for x in lemma.unknowns}, **options
    )
    given = [
        torch.tensor(np.array([x.objects[name] for x in points], float))[None]
        for name in lemma.unknowns
    ]
    (value,) = tape.program([tensors.slot(lemma.conclusions[0].lhs)])(*given)
    return value[0].expand(len(points), *value.shape[2:]).reshape(len(points), -1).numpy()


def in_the_script(lemma, point):
    witness = Witness(
        witness=point.sizes, lhs=0, rhs=0, exact={x: text_of(y) for x, y in point.objects.items()}
    )
    text, found = script([("claim", lemma, lemma.conclusions[0], witness)]), []
    with mpmath.workdps(15):  # which puts back what the script sets
        exec(
            text.replace("    show(lhs,", "    keep(lhs,"),
            {"keep": lambda x, *_: found.append(x), "print": len},
        )
    return [float(x) for x in (found[0] if isinstance(found[0], mpmath.matrix) else found)]


def agreements(seeds):
    counts = dict.fromkeys(("tensors", "SymPy", "undefined"), 0)
    for seed in seeds:
        text, lemma, points = generated(seed)
        term, fast = lemma.conclusions[0].lhs, in_tensors(lemma, points)
        assert fast == pytest.approx(
            in_tensors(lemma, points, scans=False), nan_ok=True, abs=1e-9
        ), text
        for point, floats in zip(points, fast, strict=True):
            try:
                with ctx.workprec(256):
                    exact = [float(x) for x in flat(point.of(lemma).value(term))]
            except UndefinedError:
                counts["undefined"] += not np.isfinite(floats).all()
                continue
            except UnsureError:
                continue
            near = pytest.approx(exact, rel=1e-7, abs=1e-6)
            assert list(floats) == near, text
            assert in_the_script(lemma, point) == near, text
            counts["tensors"] += 1
            try:
                symbolic = Entries(
                    lemma, point.sizes, as_rationals(point.objects), Formulas()
                ).value(term)
            except UnsureError:
                continue
            assert [complex(x.evalf(30)).real for x in flat(symbolic)] == near, text
            counts["SymPy"] += 1
    return counts


def test_generated_statements_have_one_value_in_every_arithmetic():
    counts = agreements(range(120))
    assert counts["tensors"] > 190
    assert counts["SymPy"] > 140
    assert counts["undefined"] > 0


@pytest.mark.slow
def test_many_more_generated_statements():
    assert agreements(range(120, 1000))["SymPy"] > 1000


def test_values_agree_with_plain_numpy():
    random = np.random.default_rng(0)
    A, x = random.integers(-3, 4, (3, 3)), random.integers(1, 4, 3)
    P = A @ A.T + np.eye(3, dtype=int)
    values, vectors = np.linalg.eigh(P)
    expected = {
        "x' A x + tr(P)": x @ A @ x + np.trace(P),
        "A[2]' x + P[3, 1]": A[1] @ x + P[2, 0],
        "norm(A) + norm(P, nuc) + norm(x, 3)": np.linalg.norm(A, 2)
        + np.trace(P)
        + np.linalg.norm(x, 3),
        "x' logm(P) expm(A) x": x
        @ (vectors * np.log(values) @ vectors.T)
        @ scipy.linalg.expm(A)
        @ x,
        "x' sqrtm(P) A^T x": x @ scipy.linalg.sqrtm(P) @ A.T @ x,
        "eigenvalues(P)[2] + tr(A x' x)": np.linalg.eigvalsh(P)[1] + np.trace(A) * (x @ x),
        "integral(abs(u - 1) for u in [0, 3]) det(P) tr(A) + max(x)": 2.5
        * np.linalg.det(P)
        * np.trace(A)
        + x.max(),
    }
    let = ["A: matrix(d, d)", "P: pd(d)", "x: vector(d)"]
    for text, value in expected.items():
        claim = icl_verify.claim(f"0 * tr(A P) * x[1] <= {text}", let=let)
        assert icl_verify.evaluate(claim, A=A, P=P, x=x).value == pytest.approx(value), text


@pytest.mark.parametrize("exponent", [None, fmpq(1, 2), fmpq(-1, 3), fmpq(5, 2)])
def test_a_function_of_a_matrix_is_inside_its_ball(exponent):
    rows = [[5, 2, -1], [2, 5, 1], [-1, 1, 1]]
    matrix = array([fmpq(x) for row in rows for x in row], (3, 3))
    with ctx.workprec(256), mpmath.workdps(60):
        balls = spectra.of_matrix(
            *(("power", matrix, True, exponent) if exponent else ("logm", matrix, True))
        )
        true = mpmath.logm(mpmath.matrix(rows))
        true = mpmath.expm(true * int(exponent.p) / int(exponent.q)) if exponent else true
        for ball, value in zip(balls.flat, true, strict=True):
            assert ball.contains(arb(str(value.real)))
            assert ball.rad() < 1e-8


def test_the_root_of_a_singular_matrix_is_inside_its_ball():
    with ctx.workprec(256):
        balls = spectra.of_matrix("sqrtm", array([fmpq(2)] * 4, (2, 2)), True)
    assert all(ball.contains(1) and ball.rad() < 1e-5 for ball in balls.flat)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("B' A B + x x'", True),
        ("sqrtm(A) inv(A + eye(d)) sqrtm(A)", True),
        ("B + B'", True),
        ("B A B", False),
        ("A B' B", False),
        ("B - B'", False),
        ("x x' B", False),
    ],
)
def test_symmetry_is_read_from_the_form(text, expected):
    keys = {"holds": f"{text} == 0", "let": ["A: pd(d)", "B: matrix(d, d)", "x: vector(d)"]}
    lemma = read_claim("claim", keys, is_inherited=True).as_lemma()
    assert is_symmetric(lemma.conclusions[0].lhs, lemma) == expected


def test_the_slopes_that_are_written_by_hand():
    def leaf(*shape):
        return torch.rand(
            *shape, dtype=torch.float64, generator=torch.Generator().manual_seed(0)
        ).requires_grad_()

    assert torch.autograd.gradcheck(kernels.scan, (leaf(1, 1, 2), leaf(5, 3, 1), leaf(5, 1, 2)))
    repeated = torch.eye(3, dtype=torch.float64)[None, None]
    for name in ("sqrtm", "logm", "symmetric expm"):
        function = lambda x: kernels.OF_MATRIX[name](repeated + x + x.mT)  # noqa: B023, E731
        assert torch.autograd.gradcheck(
            function, (leaf(1, 1, 3, 3).mul(0).detach().requires_grad_(),), atol=1e-4
        )


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("integral(exp(-u^2) for u in [-inf, inf])", np.sqrt(np.pi)),
        ("integral(1/sqrt(u) for u in [0, 4])", 4),
        ("integral(exp(u) for u in [-inf, 1])", np.e),
        ("integral(u v for u in [0, 1] for v in [0, u])", Fraction(1, 8)),
        ("integral(1/u for u in [0, 1])", np.nan),
        ("integral(1/u for u in [1, inf])", np.nan),
    ],
)
def test_integrals_in_floats(text, value):
    lemma = icl_verify.claim(f"{text} <= 1").lemma
    assert in_tensors(lemma, [Point({}, {})])[0, 0] == pytest.approx(float(value), nan_ok=True)
