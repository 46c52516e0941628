"""He & Xing's definitions. They have no verdict."""

from collections.abc import Sequence

from icl_verify.theory.claims import InWords
from icl_verify.theory.papers.he_xing.concentration import GRAM_CONCENTRATION
from icl_verify.theory.papers.he_xing.symbols import PAPER
from icl_verify.theory.statement import Statement


def _definition(
    number: str, title: str, text: str, latex: str, rests_on: Sequence[Statement] = ()
) -> Statement:
    source = "Section 4.1" if number[0].isdigit() else f"Appendix {number[0]}"
    return Statement(
        paper=PAPER,
        label=f"definition {number}",
        title=title,
        source=source,
        claim=InWords(text, latex),
        rests_on=rests_on,
    )


PARAMETER_SPACE = _definition(
    "4.1",
    "The effective parameter space",
    "Θ = {(W_in, W_QK) : ‖W_QK - W*(S)‖_F ≤ γ + Δ*}, where W*(S) is the ideal attention matrix of "
    "the context, and Δ* bounds its distance from the global one.",
    r"$\Theta_{S_t} = \{(W_{\mathrm{in}}, W_{QK}) : \|W_{QK} - W^*_{QK}(S_t)\|_F \le \gamma + "
    r"\Delta^*\}$, where $\Delta^* = \sup_{t \ge t_{\min}} \|W^*_{QK}(S_t) - W^*_{QK}\|_F$.",
    rests_on=[GRAM_CONCENTRATION],
)

COVERING = _definition(
    "A.1",
    "Covering number",
    "N(A, ε) is the fewest points such that all of A lies within ε of one of them.",
    r"$N(A, \varepsilon) = \min \{ n : A \subseteq \bigcup_{i=1}^n B(c_i, \varepsilon) \}$.",
)

RADEMACHER = _definition(
    "A.2",
    "Rademacher complexity",
    "Rad(F) = E sup_f Σ σᵢ f(xᵢ)/m, with independent fair signs σᵢ.",
    r"With independent fair signs $\sigma_i$, \[\operatorname{Rad}_S(\mathcal{F}) = \frac{1}{m} "
    r"\mathbb{E}_\sigma \sup_{f \in \mathcal{F}} \sum_{i=1}^m \sigma_i f(x_i).\]",
)

ADVERSARIAL_RADEMACHER = _definition(
    "A.3",
    "Adversarial Rademacher complexity",
    "The Rademacher complexity of the losses (x, y) ↦ sup loss(f(x′), y), over ‖x′ - x‖ ≤ ε.",
    r"Under attack, \[\operatorname{ARC}_S(\mathcal{F}) = \frac{1}{m} \mathbb{E}_\sigma "
    r"\sup_{f \in \mathcal{F}} \sum_{i=1}^m \sigma_i \sup_{\|x' - x_i\| \le \varepsilon} "
    r"\ell(f(x'), y_i).\]",
)

MATRIX_NORMS = _definition(
    "A.4",
    "Matrix norms",
    "‖W‖_(q→p) = sup ‖Wx‖_p/‖x‖_q. ‖W‖_(q,p) is the p-norm of the columns' q-norms. ‖W‖_F is the "
    "root of the summed squares.",
    r"$\|W\|_{q \to p} = \sup_{x \ne 0} \|Wx\|_p / \|x\|_q$, "
    r"$\|W\|_{q,p} = \|(\|W_{:,j}\|_q)_j\|_p$ "
    r"and $\|W\|_F = (\sum_{i,j} W_{ij}^2)^{1/2}$.",
)

SUB_GAUSSIAN = _definition(
    "D.1",
    "Sub-Gaussian variable",
    "A centred X has sub-Gaussian norm K if P(|X| > k) ≤ 2·exp(-k²/K²) for every k > 0.",
    r"A centred $X$ has sub-Gaussian norm $K$ if $\mathbb{P}(|X| > k) \le 2 e^{-k^2/K^2}$ for "
    r"every $k > 0$.",
)
