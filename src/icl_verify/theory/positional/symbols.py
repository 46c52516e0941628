"""The notation of He & Xing. A symbol's name is what the command line takes."""

from sympy import Function, Symbol, symbols

from icl_verify.theory.statement import Notation, Paper

t, d, m, D, d_m = symbols("t d m D d_m", positive=True, integer=True)
r, K, D_t, L_f, L_G, L_h, L_x, M, M_y = symbols("r K D_t L_f L_G L_h L_x M M_y", positive=True)
eps, C_PE = symbols("eps C_PE", nonnegative=True)
lambda_min = Symbol("lambda_min", positive=True)


def _quantity(name: str) -> Symbol:
    """Something that is measured, not chosen. Its name is how it prints, so no user can set it."""
    return Symbol(name, nonnegative=True)


complexity = _quantity("Rad(F)")
complexity_with_pe = _quantity("Rad(F_PE)")
attacked_complexity = _quantity("Rad′(F)")
adversarial_complexity = _quantity("Rad′(loss∘F)")
adversarial_complexity_with_pe = _quantity("Rad′(loss∘F_PE)")
class_diameter = _quantity("Diam(F)")
ellipsoid_diameter = _quantity("Diam(E)")
parameter_diameter = _quantity("Diam(Θ)")
attacked_diameter = _quantity("Diam(W′)")
parameter_entropy = _quantity("log N(Θ, ε)")
parameter_distance = _quantity("‖θ₁ - θ₂‖")
weight_distance = _quantity("‖G(θ₁) - G(θ₂)‖")
encoding_shift = _quantity("‖w_PE - w_NoPE‖")

# The covering number of the function class, at a radius.
N = Function("N", positive=True)

_RAD, _RAD_ATTACKED = r"\operatorname{Rad}_S", r"\operatorname{Rad}_{S'}"
_DIAM = r"\operatorname{Diam}"

PAPER = Paper(
    key="he-xing",
    authors="He & Xing",
    title=(
        "Impact of Positional Encoding: Clean and Adversarial Rademacher Complexity "
        "for Transformers under In-Context Regression"
    ),
    reference="arXiv:2512.09275",
    notation={
        L_h: Notation("Lipschitz constant of the surrogate loss"),
        L_f: Notation("Lipschitz constant from parameters to predictions"),
        L_G: Notation("inverse Lipschitz constant from effective weights to parameters"),
        M: Notation("bound on the model's output"),
        M_y: Notation("bound on the labels"),
        L_x: Notation("Lipschitz constant from prompts to predictions"),
        C_PE: Notation(
            "how far the encoding can move the effective weight", latex=r"C_{\mathrm{PE}}"
        ),
        K: Notation("a constant"),
        r: Notation("tolerance of the ellipsoid of solutions"),
        D: Notation("number of parameters in W_in and W_QK"),
        D_t: Notation("diameter of the parameter space"),
        m: Notation("number of prompts"),
        d: Notation("dimension of an input"),
        d_m: Notation("width of the model"),
        eps: Notation("size of the attack, or radius of a cover", "ε", r"\varepsilon"),
        t: Notation("examples in a prompt"),
        lambda_min: Notation(
            "smallest eigenvalue of the ellipsoid's matrix", "λ_min", r"\lambda_{\min}"
        ),
        complexity: Notation(
            "Rademacher complexity of the models with no encoding",
            latex=_RAD + r"(\mathcal{F}_{S_t})",
        ),
        complexity_with_pe: Notation(
            "Rademacher complexity of the models with a trainable encoding",
            latex=_RAD + r"(\mathcal{F}_{S_t,\mathrm{PE}})",
        ),
        attacked_complexity: Notation(
            "Rademacher complexity of the models on attacked prompts",
            latex=_RAD_ATTACKED + r"(\mathcal{F}_{S'_t})",
        ),
        adversarial_complexity: Notation(
            "Rademacher complexity of the worst-case loss under attack, with no encoding",
            latex=_RAD_ATTACKED + r"(\tilde{\mathcal{L}}_{\mathcal{F}_{S'_t}})",
        ),
        adversarial_complexity_with_pe: Notation(
            "Rademacher complexity of the worst-case loss under attack, with a trainable encoding",
            latex=_RAD_ATTACKED + r"(\tilde{\mathcal{L}}_{\mathcal{F}_{S'_t,\mathrm{PE}}})",
        ),
        class_diameter: Notation(
            "diameter of the function class on the sample", latex=_DIAM + r"(\mathcal{F}_{S_t})"
        ),
        ellipsoid_diameter: Notation("diameter of the ellipsoid", latex=_DIAM + "(E)"),
        parameter_diameter: Notation(
            "diameter of the parameter space", latex=_DIAM + r"(\Theta_{S_t})"
        ),
        attacked_diameter: Notation(
            "diameter of the solution set of an attacked context", latex=_DIAM + "(W_{S'_t})"
        ),
        parameter_entropy: Notation(
            "logarithm of the parameter space's covering number",
            latex=r"\log N(\Theta_{S_t}, \varepsilon)",
        ),
        parameter_distance: Notation(
            "distance between two settings of (W_in, W_QK)", latex=r"\|\theta_1 - \theta_2\|_2"
        ),
        weight_distance: Notation(
            "distance between their effective linear weights",
            latex=r"\|G(\theta_1) - G(\theta_2)\|_2",
        ),
        encoding_shift: Notation(
            "change in the effective linear weight when the encoding is added",
            latex=r"\|w_{\mathrm{PE}} - w_{\mathrm{NoPE}}\|_2",
        ),
    },
)
