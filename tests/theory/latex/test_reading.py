"""LaTeX as papers print it, against what it means in the plain language."""

import random
import re

import pytest

import icl_verify
from icl_verify import InputError
from icl_verify.theory.typeset.summary import summarise

POINT = dict(zip("abcdknptxyBDGKLT", (0.31 + 0.17 * x for x in range(16)), strict=True))
POINT |= {"n": 7, "k": 3, "p": 0.4, "eps": 0.3, "delta": 0.05, "eta": 0.6, "sigma": 1.3}
POINT |= {"beta_1": 0.9, "C_PE": 1.7, "L_f": 2.1, "theta_hat": 0.8, "x_star": 1.9, "ell": 2.3}

FORMULAS = {
    r"\frac{1}{2}\sqrt{\frac{d\log(1/\delta)}{n}}": "sqrt(d log(1/delta)/n)/2",
    r"2\exp\left(-\frac{2nt^2}{(b-a)^2}\right)": "2 exp(-2 n t^2/(b - a)^2)",
    r"\tfrac12 x^2 + \dfrac ab y": "x^2/2 + a y/b",
    r"\log^2 n + \log\log n + \log n^2 + \log(n)^3": "log(n)^2 + log(log(n)) + 2 log(n) + log(n)^3",
    r"\log n \log d \cdot x + \log n / \log_2 k": "x log(n) log(d) + log(n) log(2)/log(k)",
    r"\sqrt[3]{d/n} + \sqrt2x": "(d/n)^(1/3) + x sqrt(2)",
    r"\left(\frac{d}{n}\right)^{1/4} \vee \frac{d}{n}": "max((d/n)^(1/4), d/n)",
    r"\min\Bigl\{\frac{t^2}{K^4}, t \wedge 1\Bigr\}": "min(t^2/K^4, t, 1)",
    r"\binom{n}{k} p^k (1-p)^{n-k} + {n \choose 2}": "35 p^3 (1 - p)^4 + 21",
    r"\lceil \log_2(n+1) \rceil - \left\lfloor x \right\rfloor": "3 - floor(x)",
    r"|a-b|\,|x| + \bigl| |a| - 2|y| \bigr|": "(b - a) x + 2 y - a",
    r"C_{\mathrm{PE}} L_f \beta_1 \varepsilon^{-2}": "C_PE L_f beta_1/eps^2",
    r"\hat\theta + x^* + \ell": "theta_hat + x_star + ell",
    r"\sqrt{\log n / n} + KLT": "sqrt(log(n)/n) + K L T",
    r"x^23 + \frac{k!}{2} + 10\,000": "3 x^2 + 10003",
    r"\exp\!\Big(-\frac{t^2/2}{\sigma^2 + bt/3}\Big)": "exp(-(t^2/2)/(sigma^2 + b t/3))",
    r"\operatorname{erf}(x/\sqrt2) + \mathrm{e}^{-x} + log(n)": "erf(x/sqrt(2)) + exp(-x) + log(n)",
    r"{d \over n} + \underbrace{\eta G^2}_{\text{bias}}": "d/n + eta G^2",
    r"n(n+1) + (a - b)_+ + c\,(a + b)": "56 + c a + c b",
    r"\prod_{i=1}^{k}\left(1-\frac{i}{n}\right)": "120/343",
    r"\sum_{1 \le i < j \le k} ij + 1": "12",
    r"\frac{1}{k}\sum_{i \in [k]} i^2 \sum_{j=0}^1 2^j": "14",
    r"\int_0^1 \frac{du}{1+u^2} + \int_0^x u \,\mathrm{d}u": "pi/4 + x^2/2",
    r"\det\begin{pmatrix} a & b \\ c & d \end{pmatrix}": "a d - b c",
    r"\begin{aligned} &a + b \\ &\quad + c \label{eq:1} \end{aligned}": "a + b + c",
}


def value_of(formula):
    claim = icl_verify.claim(f"0 <= {formula}")
    names = claim.lemma and {*claim.lemma.sizes, *claim.lemma.unknowns}
    names = {x.name for x in claim.symbols} if names is None else names
    return icl_verify.evaluate(claim, **{name: POINT[name] for name in names}).value


@pytest.mark.parametrize(("latex", "plain"), FORMULAS.items())
def test_a_formula_has_the_value_that_it_means(latex, plain):
    assert value_of(f"${latex}$") == pytest.approx(value_of(plain), rel=1e-9)


def keys_of(text, dollars=""):
    """From "holds ; let ; let ; ? where"."""
    holds, *others = (part.strip() for part in text.split(" ; "))
    wrapped = (dollars + "{}" + dollars).format
    return {
        "holds": wrapped(holds),
        "let": [wrapped(line) for line in others if not line.startswith("?")],
        "where": [wrapped(line[2:]) for line in others if line.startswith("?")],
    }


def as_read(keys):
    summary = summarise(icl_verify.claim(**keys))
    lines = (summary.claim, *summary.also, *summary.where, *summary.assuming)
    return sorted(lines), sorted(re.findall(r"\w+", summary.reading))


VECTORS = r"x, y \in \mathbb{R}^d"
LEMMAS = {
    r"\mathbb{E}\|X\|^2 \le \sigma^2 d ; X \sim \mathcal{N}(0, \sigma^2 I_d)": (
        "E[norm(X)^2] <= sigma^2 d ; X ~ normal(0, sigma^2 eye(d))"
    ),
    r"\sum_{t=1}^T a_t/S_t \le S_T ; a_1, \dots, a_T > 0 ; S_0 = 1 ; S_t = S_{t-1} + a_t": (
        "sum(a[t]/S[t] for t in 1..T) <= S[T] ; a[1..T]: real ; S[0] = 1 ; "
        "S[t] = S[t-1] + a[t] for t in 1..T ; ? a[i] > 0 for i in 1..T"
    ),
    rf"|x^T y| \le \max_i |x_i| \sum_j |y_j| ; {VECTORS}": (
        "abs(x' y) <= max(abs(x[i]) for i in 1..d) sum(abs(y[j]) for j in 1..d) ; x, y: vector(d)"
    ),
    rf"x \cdot y \le ||x||_1 \lVert y \rVert_\infty ; {VECTORS}": (
        "dot(x, y) <= norm(x, 1) norm(y, inf) ; x, y: vector(d)"
    ),
    r"\sup_{\|w\|_1 \le 1} w^\top x \ge 0 ; x \in \mathbb R^d": (
        "sup(w' x for w in ball(d, 1, 1)) >= 0 ; x: vector(d)"
    ),
    r"X^\top X + c I \succeq 0 ; X \in \mathbb{R}^{n \times d} ; c > 0": (
        "X' X + c eye(d) >> 0 ; X: matrix(n, d) ; ? c > 0"
    ),
    r"A_{ii} \ge \sum_{j \ne i} A_{ij} ; A \in \mathbb{S}^n_{++}": (
        "A[i, i] >= sum(A[i, j] for j in 1..n if j != i) for i in 1..n ; A: pd(n)"
    ),
    r"\Pr[|X - \mathbb E X| \ge t \mid X > 0] \le 1, \quad \forall t > 0. ; X \sim \chi^2_k": (
        "P(abs(X - E[X]) >= t given X > 0) <= 1 ; X ~ chi2(k) ; ? t > 0"
    ),
    r"\mathbb P(\exists i \in [n]: X_i > 0) \le 1 ; X_1, \dots, X_n \sim \mathrm{Unif}\{\pm1\}": (
        "P(any(X[i] > 0 for i in 1..n)) <= 1 ; X[1..n] ~ rademacher"
    ),
    r"\mathbb E \sigma_{\min}(G) \ge 0 ; G \in \mathbb R^{n \times d} ; G_{ij} \sim N(0, 1)": (
        "E[sigma_min(G)] >= 0 ; G: matrix(n, d) ~ normal(0, 1)"
    ),
    rf"f(y) \ge \nabla f(x)^\top y ; f: \mathbb R^d \to \mathbb R, L\text{{-smooth}} ; {VECTORS}": (
        "f(y) >= grad(f, x)' y ; f: function(d), smooth(L) ; x, y: vector(d)"
    ),
    r"a_1^2 + a_2^2 + \dots + a_n^2 \ge \max\{a_1, \dots, a_n\}": (
        "sum(a[i]^2 for i in 1..n) >= max(a) ; a[1..n]: real"
    ),
    r"\sum_{t=1}^T \eta_t \le T ; \eta_t = 1/t": ("sum(eta(t) for t in 1..T) <= T ; eta(t) = 1/t"),
    r"\det A \ge \det B ; A, B \in \mathbb R^{d \times d} ; ? A \succeq 0": (
        "det(A) >= det(B) ; A: psd(d) ; B: matrix(d, d)"
    ),
    r"x \ge 2 \implies x^2 \ge 4": "x^2 >= 4 ; ? x >= 2",
}


@pytest.mark.parametrize(("latex", "plain"), LEMMAS.items())
def test_a_lemma_reads_as_its_plain_twin(latex, plain):
    assert as_read(keys_of(latex, "$")) == as_read(keys_of(plain))


@pytest.mark.parametrize(
    ("mixed", "plain"),
    [
        (r"$a + b$ * 2 <= $c - d$^2", "2 (a + b) <= (c - d)^2"),
        (r"$a \le b$ for all $a < 0$ and $b > 1$", "a <= b ; ? a < 0 ; ? b > 1"),
        (r"E[Z] >= 1 ; Z ~ any ; ? $Z \ge 1$ almost surely", "E[Z] >= 1 ; Z ~ any ; ? Z >= 1"),
        (r"\[ a \le b. \]", "a <= b"),
        (r"sum($i^2$ for i in 1..n) >= 0", "sum(i^2 for i in 1..n) >= 0"),
        (r"$\|x\| \ge 0$ ; x: $\mathbb R^d$ ", "norm(x) >= 0 ; x: vector(d)"),
        (r"$\mathbb E X = 0$ ; X ~ $\mathcal N(0, 1)$", "E[X] == 0 ; X ~ normal(0, 1)"),
    ],
)
def test_latex_and_plain_text_mix(mixed, plain):
    assert as_read(keys_of(mixed)) == as_read(keys_of(plain))


REFUSED = {
    r"1/2n \le 1": "/2n",
    r"e^{-t^2/2\sigma^2} \le 1": r"/2\sigma",
    r"f(x) + g(x) \le 1": "f(x)",
    r"C(\theta) \le C": r"C(\theta)",
    r"\log 2n \le 1": r"\log 2n",
    r"\log n / d \le 1": r"\log n / d",
    r"\log(1+x)^2 \le 1": r"\log(1+x)^2",
    r"\sin^{-1} x \le 1": r"\sin^{-1}",
    r"|a|b|c| \le 1": "|a|b|c|",
    r"{a+b}^2 \le 1": "{a+b}",
    r"2\frac12 \le x": r"2\frac12",
    r"2^10 \le x": "2^10",
    r"2e-3 \le x": "2e-3",
    r"a + b \vee c \le 1": r"a + b \vee c",
    r"risk \le 1": "risk",
    r"\Delta t \le 1": r"\Delta t",
    r"\frac{d}{dx} x^2 \le 1": r"\frac{d}{dx}",
    r"\varepsilon \le \epsilon": r"\epsilon",
    r"\log|\mathcal H| \le 1": r"|\mathcal H|",
    r"\foo{x} \le 1": r"\foo",
    r"a \not\le b": r"\not",
    r"MSE \le 1": "MSE",
    r"a \ll b": r"\ll",
    r"x != 0": "!=",
    r"X \overset{d}{=} Y": r"\overset{d}{=}",
    r"a \le b \quad \text{w.h.p.}": "w.h.p.",
    r"\|x\|_1 \le \|x\|_2": r"\|x\|",
    r"x^T y \le 1": "x^T",
    rf"\bar x \le \|x\| + \|y\| ; {VECTORS}": r"\bar x",
    rf"x_{{(1)}} \le \|y\| ; {VECTORS}": "x_{(1)}",
    r"\prod_{i=1}^n i c \le 1": r"\prod_{i=1}^n i c",
    r"\sup_{x \in [0,1]} x - x^2 \le 1": r"\sup_{x \in [0,1]} x",
    r"\mathbb E(X - 1)^2 \le 1 ; X \sim N(0, 1)": r"\mathbb E(X - 1)^2",
    r"\|X\|_4 \le 2 ; X \sim N(0, 1)": r"\|X\|_4",
    r"x \le y, \quad x > 0": "x > 0",
    r"pq \le 1 ; ? 0 \le p, q \le 1": r"\le p, q \le",
    r"x > 0 ; x \in \mathbb R_+": r"\mathbb R_+",
    r"|S| \ge 1 ; S \subseteq [n]": r"S \subseteq [n]",
    r"x^3 \ge 5x \text{ for } x \ge 0 \text{ and } x^2 \ge x \text{ for } x \ge 3": r"x^2 \ge x",
    r"a \le 1 ; ? a \le x \quad \forall x > 0": "x > 0",
}


@pytest.mark.parametrize(("latex", "place"), REFUSED.items())
def test_what_has_two_readings_is_refused_at_its_place(latex, place):
    with pytest.raises(InputError) as refusal:
        icl_verify.claim(**keys_of(latex, "$"))
    assert place in str(refusal.value).split("$")[1]


@pytest.mark.parametrize(
    "where", [r"$x \ge 1$ always", r"x >= $1$ typically", r"suppose $x$ >= 1", r"$x \ge 1$ y"]
)
def test_a_word_beside_a_formula_is_no_factor(where):
    with pytest.raises(InputError, match=r"beside the word|whole relation"):
        icl_verify.claim("x^2 >= 1", where=[where])


def test_a_condition_in_one_formula_does_not_reach_the_next():
    with pytest.raises(InputError, match="may not be meant for the rest"):
        icl_verify.claim(r"$x^3 \ge 5x \text{ if } x \ge 0$ and $x^2 \ge x \text{ if } x \ge 3$")


def test_a_probability_is_not_taken_for_each_value_apart():
    keys = {"let": ["X ~ normal(0, 1)"], "probability": "1/2"}
    with pytest.raises(InputError, match="real numbers"):
        icl_verify.claim(r"$tX \le 1 \quad \forall t > 0$", **keys)


@pytest.mark.parametrize(
    "latex", [r"$\tau \ge 0$", r"$\frac12 x$ >= 0", r"$x \le 1$", r"$\nu > 0$"]
)
def test_double_quotes_that_eat_a_backslash_are_named(tmp_path, latex):
    (tmp_path / "a.toml").write_text(f'[[claim]]\nholds = "{latex}"')
    with pytest.raises(InputError, match="single quotes"):
        icl_verify.claims(tmp_path / "a.toml")


def test_a_dollar_in_a_column_or_a_filter_is_no_latex(claim_file):
    rows = [{"cost ($)": 1, "unit": "$", "n": 2}]
    (claim,) = icl_verify.claims(claim_file("`cost ($)` <= n", "unit == '$'", rows=rows))
    assert {x.name for x in claim.symbols} == {"cost ($)", "n"}


def test_shared_lines_may_be_latex(tmp_path):
    lines = [rf"let = ['${VECTORS}$']", "[[claim]]", r"holds = '$x_1 y_1 \le \|x\| \|y\|$'"]
    (tmp_path / "a.toml").write_text("\n".join(lines))
    assert summarise(*icl_verify.claims(tmp_path / "a.toml")).claim == "x[1]·y[1] ≤ ‖x‖·‖y‖"


@pytest.mark.parametrize(("factor", "verdict"), [("", "pass"), (r"\frac{9}{10}", "fail")])
def test_the_command_judges_a_claim_with_no_file(run, tmp_path, factor, verdict):
    holds = rf"$\sqrt{{ab}} \le {factor} \frac{{a+b}}{{2}}$"
    flags = ("--holds", holds, "--where", "a, b >= 0", "--witness", tmp_path / "witness.py")
    status, out, _ = run("check", *flags)
    assert (status, f"claim: {verdict}" in out) == (int(verdict == "fail"), True)
    assert (tmp_path / "witness.py").exists() == (verdict == "fail")


@pytest.mark.parametrize(
    "line", ["check", "check --where x>0", "check a.toml --holds x>0", "check --holds a --holds b"]
)
def test_the_command_takes_a_file_or_one_claim(run, line):
    status, _, err = run(line)
    assert (status, "--holds" in err) == (2, True)


@pytest.mark.parametrize("rounds", [400, pytest.param(15_000, marks=pytest.mark.slow)])
def test_a_garbled_formula_is_read_or_refused(rounds):
    texts = [*(f"0 \\le {formula}" for formula in FORMULAS), *LEMMAS, *REFUSED]
    tokens = [re.findall(r"\\[A-Za-z]+|\\?.", text) for text in texts]
    generator, outcomes = random.Random(0), set()
    for _ in range(rounds):
        garbled = [*generator.choice(tokens)]
        for _ in range(generator.randint(1, 3)):
            at = generator.randrange(len(garbled) + 1)
            piece = generator.sample(generator.choice(tokens), generator.randint(0, 1))
            garbled[at : at + generator.randint(0, 2)] = [f"{x} " for x in piece]
        try:
            outcomes.add(type(icl_verify.claim(**keys_of("".join(garbled), "$"))))
        except InputError as error:
            outcomes.add(type(error))
    assert {x.__name__ for x in outcomes} == {"Statement", "InputError"}
