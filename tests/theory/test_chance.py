"""Reading and printing claims about chance, unknown functions and suprema."""

import json

import pytest
from scipy import stats

import icl_verify
from icl_verify import InputError
from icl_verify.theory.typeset.summary import summarise

X, Y = "X ~ normal(0, 1)", "Y ~ uniform(0, 1)"
DRAWS, F = "Z[1..n] ~ bernoulli(p)", "f: function(d), convex, smooth(L)"


@pytest.mark.parametrize(
    ("typed", "let", "text", "latex"),
    [
        ("E[X^2]", [X], "E[X²]", r"\mathbb{E}[X^{2}]"),
        ("𝔼(X)", ["X ∼ N(0, 1)"], "E[X]", r"\mathbb{E}[X]"),
        ("Var[X given X > 0]", [X], "Var[X | X > 0]", r"\operatorname{Var}[X \mid X > 0]"),
        ("E[E[X Y over X]^2]", [X, Y], "E[E_{X}[X·Y]²]", r"\mathbb{E}_{X}[X \, Y]"),
        ("P(|X| > 1 and not (Y > X or Y < 0))", [X, Y], "P(|X| > 1 and not((Y > X or Y < 0)))", ""),
        ("P(all(Z[i] == 1 for i in 1..n))", [DRAWS], "P(all(Z[i] = 1 for i = 1..n))", ""),
        (
            "sup(w^2 for w in [0, 1])",
            [],
            "sup[w ∈ [0, 1]] w²",
            r"\operatorname*{sup}_{w \in [0, 1]}",
        ),
        ("norm(grad(f, ones(d)))", [F], "‖∇f(ones(d))‖", r"\nabla f("),
    ],
)
def test_it_prints_as_a_paper_would(typed, let, text, latex):
    summary = summarise(icl_verify.claim(f"{typed} <= 1", let=let))
    assert summary.claim == f"{text} ≤ 1"
    assert latex in summary.latex[summary.claim]


def test_it_says_back_what_was_read():
    let = ["X[1..n] ~ any(0, 1)", "phi: function, lipschitz(L)"]
    summary = summarise(icl_verify.claim("phi(mean(X)) <= t", let=let, probability="1 - delta"))
    assert (summary.probability, summary.where) == ("1 - delta", ("X ∼ any(0, 1)",))
    assert "every L-Lipschitz function phi of a number; every such law of X" in summary.reading
    assert "X is n independent numbers" in summary.reading
    assert "almost surely" in summarise(icl_verify.claim("X^2 >= 0", let=X)).reading


@pytest.mark.parametrize(
    ("holds", "keys", "message"),
    [
        ("E[X] <= 1", {"let": "X ~ gausian(0, 1)"}, "gausian"),
        ("E[X] <= 1", {"let": "X ~ normal(0)"}, "Write normal(mean, variance)"),
        ("E[X] <= 1", {"let": "X ~ bernoulli(2)"}, "needs 2 ≤ 1"),
        ("E[X] <= 1", {"let": "X ~ normal(X, 1)"}, "X is defined by itself"),
        ("E[X over n] <= n", {"let": X}, "averages over n, which is not random"),
        ("E[X over Y] <= E[Y]", {"let": [X, Y]}, "averages over Y where there is none"),
        ("E[X + Y over Y] <= 1", {"let": ["X ~ normal(Y, 1)", Y]}, "Average over both"),
        ("E[X] <= 1", {"let": X, "where": "X > 0"}, "Write E[... given event]"),
        ("E[X] <= 1", {"let": X, "probability": 0.9}, "probability needs a random name"),
        ("X <= 1", {"let": X, "probability": "X"}, "probability must be a plain"),
        ("P(X) <= 1", {"let": X}, "compares nothing"),
        ("P(X <~ 1) <= 1", {"let": X}, "hides a constant in a condition"),
        ("Var[Z] <= 1", {"let": DRAWS}, "has two readings"),
        ("E[Z[1]] <= 1", {"let": ["p: vector(n)", DRAWS]}, "write X[i] ~ ... for i in 1..n"),
        ("E[tr(A)] <= 1", {"let": "A: psd(d) ~ normal(0, 1)"}, "cannot draw a psd"),
        ("E[X] <= C", {"let": X, "exists": ["X"]}, "X is random"),
        ("E[X] <= 1", {"let": X, "method": "exact"}, 'takes method = "sampling"'),
        ("E[max(Z)] <= 1", {"let": "Z[1..10^9] ~ rademacher"}, "1e+09 numbers"),
        ("f(1) <= 1", {"let": "f: function, concave"}, "is no property"),
        ("grad(f, 1) <= 1", {"let": "f: function, convex"}, "declares smooth"),
        ("argmin(f) <= 1", {"let": "f: function, convex"}, "declares strongly_convex"),
        ("f(1) <= 1", {"let": F}, "takes a vector of length d and a number"),
        ("sup(w for w in disc(2)) <= 1", {}, "names no set"),
        ("sup(w for w in ball(d, 1)) <= 1", {}, "takes the sup of a vector"),
    ],
)
def test_a_fault_is_named(holds, keys, message):
    with pytest.raises(InputError) as caught:
        icl_verify.claim(holds, **keys)
    assert message in str(caught.value)


def test_the_new_words_stay_free():
    assert icl_verify.claim("E (P + over) + given + ball >= E P + sup").lemma is None
    lemma = icl_verify.claim("Var[X] <= E[1, 1] P (1 + P)", let=[X, "E: psd(2)", "P: real"]).lemma
    assert {*lemma.unknowns} == {"E", "P"}


def test_show_eval_and_latex(run, claim_file):
    path = claim_file("P(sum(Z) >= k) <= exp(-k p)", let=[DRAWS])
    assert "Z ∼ bernoulli(p)" in run("show", path).out
    assert r"Z_{n} \overset{\text{iid}}{\sim} \operatorname{bernoulli}(p)" in run("latex", path).out
    result = json.loads(run("eval --json", path, "n=30", "p=0.2", "k=9").out)
    assert result["lhs"] == pytest.approx(stats.binom.sf(8, 30, 0.2))
    assert "0 ≤ p" in run("eval", path, "n=3", "p=-1", "k=1").err.replace("\n", " ")
