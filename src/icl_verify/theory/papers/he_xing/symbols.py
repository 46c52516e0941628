"""The notation of He & Xing. Factors of a product print in the order of this file."""

from sympy import Function

from icl_verify.theory.statement import Glossary, Paper

_NOTATION = Glossary()
_symbol, _count, _quantity = _NOTATION.symbol, _NOTATION.count, _NOTATION.quantity

PAPER = Paper(
    key="he-xing",
    authors="He & Xing",
    title=(
        "Impact of Positional Encoding: Clean and Adversarial Rademacher Complexity "
        "for Transformers under In-Context Regression"
    ),
    reference="AISTATS 2026, arXiv:2512.09275",
    notation=_NOTATION,
    keeps_bare_labels=True,
)

L_h = _symbol("L_h", "Lipschitz constant of the surrogate loss")
L_f = _symbol("L_f", "Lipschitz constant from parameters to predictions")
L_G = _symbol("L_G", "inverse Lipschitz constant, from effective weights to parameters")
M = _symbol("M", "bound on the model's output")
M_y = _symbol("M_y", "bound on the labels")
L_x = _symbol("L_x", "Lipschitz constant from prompts to predictions")
L_Psi = _symbol("L_Psi", "Lipschitz constant of the ideal attention matrix", "L_Ψ", r"L_\Psi")
C_PE = _symbol(
    "C_PE",
    "how far the encoding can move the effective weight",
    "",
    r"C_{\mathrm{PE}}",
    nonnegative=True,
)
C_r = _symbol("C_r", "a constant that does not depend on t")
c = _symbol("c", "bound on the loss")
c_1 = _symbol("c_1", "a constant that depends only on the sub-Gaussian norm")
c_2 = _symbol("c_2", "another such constant")
C_zeta = _symbol("C_zeta", "a constant that does not depend on t", "C_ζ", r"C_\zeta")
c_G = _symbol("c_G", "lower bound on the singular values of G's Jacobian")
c_U = _symbol("c_U", "upper bound on them")
rho = _symbol("rho", "Lipschitz constant of the maps φ", "ρ", r"\rho")
K = _symbol("K", "a constant; in Appendix D, the sub-Gaussian norm")
r = _symbol("r", "tolerance of the ellipsoid of solutions")
D = _count("D", "number of parameters in W_in and W_QK")
D_t = _symbol("D_t", "diameter of the parameter space")
m = _count("m", "number of prompts")
d = _count("d", "dimension of an input")
d_m = _count("d_m", "width of the model")
eps = _symbol(
    "eps", "size of the attack, or radius of a cover", "ε", r"\varepsilon", nonnegative=True
)
eps_2 = _symbol("eps_2", "a larger attack", "ε₂", r"\varepsilon_2", nonnegative=True)
t = _count("t", "examples in a prompt")
t_2 = _count("t_2", "a longer prompt", "t₂")
k = _symbol("k", "a margin in a tail bound")
delta = _symbol("delta", "probability of failure", "δ", r"\delta")
V = _symbol("V", "volume of the set, over that of the unit ball")
lambda_min = _symbol("lambda_min", "smallest eigenvalue of A", "λ_min", r"\lambda_{\min}")
sigma_min = _symbol("sigma_min", "smallest singular value of X", "σ_min", r"\sigma_{\min}")
sigma_max = _symbol("sigma_max", "largest singular value of X", "σ_max", r"\sigma_{\max}")
z = _symbol("z", "a prediction", real=True)
z_2 = _symbol("z_2", "another prediction", "z₂", real=True)
y = _symbol("y", "a label", real=True)

# The covering number of the function class, at a radius.
N = Function("N", positive=True)

_RAD, _RAD_ATTACKED = r"\operatorname{Rad}_S", r"\operatorname{Rad}_{S'}"
_DIAM, _MEAN = r"\operatorname{Diam}", r"\mathbb{E}"
_OF = "Rademacher complexity of"

complexity = _quantity(
    "Rad(F)",
    _RAD + r"(\mathcal{F}_{S_t})",
    f"{_OF} the models with no encoding",
    "E_σ sup over f in F of (1/m)·Σⱼ σⱼ·f(Xⱼ)",
)
complexity_with_pe = _quantity(
    "Rad(F_PE)",
    _RAD + r"(\mathcal{F}_{S_t,\mathrm{PE}})",
    f"{_OF} the models with an encoding",
    "E_σ sup over f in F_PE of (1/m)·Σⱼ σⱼ·f(Xⱼ)",
)
bias_complexity = _quantity(
    "Rad(F_bias)",
    _RAD + r"(\mathcal{F}_{\mathrm{bias}})",
    f"{_OF} what the encoding adds",
    "E_σ sup over f in F_bias of (1/m)·Σⱼ σⱼ·f(Xⱼ)",
)
attacked_complexity = _quantity(
    "Rad′(F)",
    _RAD_ATTACKED + r"(\mathcal{F}_{S'_t})",
    f"{_OF} the models on attacked prompts",
    "E_σ sup over f in F of (1/m)·Σⱼ σⱼ·f(X′ⱼ), on attacked prompts X′ⱼ",
)
attacked_complexity_with_pe = _quantity(
    "Rad′(F_PE)",
    _RAD_ATTACKED + r"(\mathcal{F}_{S'_t,\mathrm{PE}})",
    "the same with an encoding",
    "E_σ sup over f in F_PE of (1/m)·Σⱼ σⱼ·f(X′ⱼ), on attacked prompts X′ⱼ",
)
adversarial_complexity = _quantity(
    "Rad′(loss∘F)",
    _RAD_ATTACKED + r"(\tilde{\mathcal{L}}_{\mathcal{F}_{S'_t}})",
    f"{_OF} the worst-case loss under attack, with no encoding",
    "E_σ sup over f in F of (1/m)·Σⱼ σⱼ·max over ‖X′ - Xⱼ‖ ≤ ε of (f(X′) - yⱼ)²",
)
adversarial_complexity_with_pe = _quantity(
    "Rad′(loss∘F_PE)",
    _RAD_ATTACKED + r"(\tilde{\mathcal{L}}_{\mathcal{F}_{S'_t,\mathrm{PE}}})",
    f"{_OF} the worst-case loss under attack, with a trainable encoding",
    "E_σ sup over f in F_PE of (1/m)·Σⱼ σⱼ·max over ‖X′ - Xⱼ‖ ≤ ε of (f(X′) - yⱼ)²",
)
surrogate_complexity = _quantity(
    "Rad′(h∘F)", _RAD_ATTACKED + r"(\mathcal{L}_{\mathrm{rob}})", f"{_OF} the surrogate loss"
)
loss_complexity = _quantity(
    "Rad(loss∘H)",
    r"\operatorname{Rad}_m(\ell \circ \mathcal{H})",
    f"{_OF} the losses of a class H",
    "E_σ sup over h in H of (1/m)·Σⱼ σⱼ·loss(h, zⱼ)",
)
set_complexity = _quantity(
    "Rad(A)", r"\operatorname{Rad}_m(\mathcal{A})", f"{_OF} a set of vectors"
)
image_complexity = _quantity(
    "Rad(φ∘A)", r"\operatorname{Rad}_m(\Phi \circ \mathcal{A})", f"{_OF} its image"
)
clean_penalty = _quantity(
    "Δ(clean)", r"\Delta_{\mathrm{clean}}", "Rad(F_PE) - Rad(F)", "Rad(F_PE) - Rad(F)"
)
adversarial_penalty = _quantity(
    "Δ(adv)", r"\Delta_{\mathrm{adv}}", "the same under attack", "Rad′(F_PE) - Rad′(F)"
)
largest_gap = _quantity(
    "sup(R - R̂)",
    r"\sup_{h \in \mathcal{H}} (R(h) - \hat{R}_S(h))",
    "largest generalisation gap in H",
    "sup over h in H of E loss(h, z) - (1/m)·Σⱼ loss(h, zⱼ)",
)
adversarial_loss = _quantity(
    "sup loss",
    r"\tilde{\ell}_\theta(X, y)",
    "largest squared error within distance ε of the prompt",
)

class_diameter = _quantity(
    "Diam(F)",
    _DIAM + r"(\mathcal{F}_{S_t})",
    "diameter of F on the sample",
    "sup over f, g in F of √((1/m)·Σⱼ (f(Xⱼ) - g(Xⱼ))²)",
)
ellipsoid_diameter = _quantity("Diam(E)", _DIAM + "(E)", "diameter of the ellipsoid")
parameter_diameter = _quantity(
    "Diam(Θ)",
    _DIAM + r"(\Theta_{S_t})",
    "diameter of the parameter space",
    "sup over θ₁, θ₂ in Θ of ‖θ₁ - θ₂‖",
)
solutions_diameter = _quantity("Diam(W)", _DIAM + "(W_{S_t})", "diameter of the solution set")
attacked_diameter = _quantity(
    "Diam(W′)",
    _DIAM + "(W_{S'_t})",
    "that of an attacked context",
    "sup of ‖u - v‖ over u, v in {w : ‖X′·(w - ŵ)‖² ≤ r}, for an attacked context X′",
)
covering_number = _quantity(
    "N(Θ, ε)",
    r"N(\Theta, \varepsilon)",
    "fewest balls of radius ε that cover Θ",
    "min {n : Θ lies in n balls of radius ε}",
)
parameter_entropy = _quantity(
    "log N(Θ, ε)",
    r"\log N(\Theta_{S_t}, \varepsilon)",
    "logarithm of Θ's covering number",
    "log min {n : Θ lies in n balls of radius ε}",
)

parameter_distance = _quantity(
    "‖θ₁ - θ₂‖", r"\|\theta_1 - \theta_2\|_2", "distance between two settings of (W_in, W_QK)"
)
weight_distance = _quantity(
    "‖G(θ₁) - G(θ₂)‖",
    r"\|G(\theta_1) - G(\theta_2)\|_2",
    "distance between their effective weights",
    "‖w(f₁) - w(f₂)‖, where w(f) minimises E (f(X, x) - w·x)² over queries x",
)
encoding_shift = _quantity(
    "‖w_PE - w_NoPE‖",
    r"\|w_{\mathrm{PE}} - w_{\mathrm{NoPE}}\|_2",
    "change in the effective weight when the encoding is added",
    "‖w(f_PE) - w(f_NoPE)‖, where w(f) minimises E (f(X, x) - w·x)² over queries x",
)
output_slope = _quantity(
    "‖f₁ - f₂‖/‖θ₁ - θ₂‖",
    r"\frac{\|f_{\theta_1} - f_{\theta_2}\|_{m,2}}{\|\theta_1 - \theta_2\|_2}",
    "change in the outputs, in root mean square, over that in (W_in, W_QK)",
)
linear_effect = _quantity(
    "‖Δw·x‖", r"\|\Delta w^\top x_q\|_{m,2}", "the part of the encoding's effect that is linear"
)
residual_effect = _quantity(
    "‖ζ‖",
    r"\|\zeta\|_{m,2}",
    "the rest of that effect",
    "√((1/m)·Σⱼ (f_PE(xⱼ) - f_NoPE(xⱼ) - Δw·xⱼ)²)",
)
needed_tolerance = _quantity(
    "r*", "r^*", "‖X(w_eff - ŵ)‖², the least r whose ellipsoid holds w_eff", "‖X·(w_eff - ŵ)‖²"
)
attention_shift = _quantity(
    "‖Ψ(G) - Ψ(I)‖", r"\|\Psi(G) - \Psi(I_d)\|_F", "change in the ideal attention matrix"
)
gram_deviation = _quantity(
    "‖G - I‖",
    r"\|G_t - I_d\|_2",
    "distance of G = XᵀX/t from the identity",
    "‖XᵀX/t - I‖, in the spectral norm",
)
singular_shortfall = _quantity(
    "√t - σ_min",
    r"\sqrt{t} - \sigma_{\min}",
    "how far X's smallest singular value falls short of √t",
    "√t - (the least ‖X·u‖ over unit vectors u)",
)
gram_shift = _quantity(
    "‖G′ - G‖",
    r"\|G'_t - G_t\|_2",
    "how far an attack moves G = XᵀX/t",
)
singular_value_shift = _quantity(
    "|σᵢ(A + B) - σᵢ(A)|", r"|\sigma_i(A + B) - \sigma_i(A)|", "change in a singular value"
)
perturbation_norm = _quantity("‖B‖", r"\|B\|_2", "spectral norm of the perturbation")
query_energy = _quantity(
    "Σ‖xⱼ‖²", r"\sum_{j=1}^m \|x_q^{(j)}\|_2^2", "summed squares of the queries"
)
projection = _quantity("|u·x|", r"|u^\top x|", "size of an input along a unit vector")

input_mean = _quantity("E xᵢ", _MEAN + " x_i", "mean of an input's coordinate")
input_variance = _quantity("E xᵢ²", _MEAN + " x_i^2", "its variance")
input_kurtosis = _quantity("E xᵢ⁴", _MEAN + " x_i^4", "its fourth moment")
input_covariance = _quantity("E xᵢxⱼ", _MEAN + " x_i x_j", "covariance of two coordinates")
task_size = _quantity("E ‖μ‖²", _MEAN + r" \|\mu\|_2^2", "mean squared norm of a task")
label_noise = _quantity("E |y - μ·x|", _MEAN + r" |y - \mu^\top x|", "noise in a label")
mean_input_norm = _symbol("E‖x‖", "mean norm of a query", "", _MEAN + r" \|x\|_2")

# Section 5. Each gap is a mean over the context lengths.
_GAP = r"\mathrm{gap}"
gap_slope = _quantity(
    "∂gap/∂log t",
    rf"\partial {_GAP} / \partial \log t",
    "least-squares slope of the gap in log t",
    "the least-squares slope in log t of (validation loss - training loss)",
)
gap_plain = _quantity(
    "gap(no PE)",
    _GAP + r"_{\mathrm{none}}",
    "validation less training loss",
    "validation loss - training loss, with no encoding",
)
gap_trainable = _quantity(
    "gap(PE)",
    _GAP + r"_{\mathrm{PE}}",
    "the gap with a trainable encoding",
    "validation loss - training loss, with a trainable encoding",
)
gap_rotary = _quantity(
    "gap(RoPE)",
    _GAP + r"_{\mathrm{RoPE}}",
    "the gap with rotary encoding",
    "validation loss - training loss, with rotary encoding",
)
attacked_plain = _quantity(
    "gap′(no PE)",
    _GAP + r"'_{\mathrm{none}}",
    "attacked validation less clean training loss",
    "attacked validation loss - clean training loss, with no encoding",
)
attacked_trainable = _quantity(
    "gap′(PE)",
    _GAP + r"'_{\mathrm{PE}}",
    "the attacked gap with a trainable encoding",
    "attacked validation loss - clean training loss, with a trainable encoding",
)
gaps_by_attack = {
    size: _quantity(
        f"gap′(ε = {size})",
        _GAP + rf"'_{{\varepsilon = {size}}}",
        "the gap under that attack",
        f"validation loss under an attack of size {size} - clean training loss",
    )
    for size in (0.05, 0.2, 0.3)
}
gap_below, gap_near, gap_between, gap_above = (
    _quantity(
        f"gap(t {sign}d)",
        _GAP + rf"_{{t {latex} d}}",
        f"the gap with {count} examples",
        f"validation loss - training loss, with {count} examples",
    )
    for sign, latex, count in (
        ("< ", "<", "d/2"),
        ("≈ ", r"\approx", "d + 1"),
        ("≈ 3", r"\approx 3", "about 3d"),
        ("≈ 6", r"\approx 6", "about 6d"),
    )
)
