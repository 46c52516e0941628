"""The notation of Song et al. Factors of a product print in the order of this file."""

from sympy import Function

from icl_verify.theory.statement import Glossary, Paper

_NOTATION = Glossary()
_symbol, _count, _quantity = _NOTATION.symbol, _NOTATION.count, _NOTATION.quantity

PAPER = Paper(
    key="song",
    authors="Song, Wu, Oko & Suzuki",
    title="Transformer Efficiently Learns Low-dimensional Target Functions In-context",
    reference="TF2M workshop, ICML 2024",
    notation=_NOTATION,
    keeps_bare_labels=True,
)

_MEAN = r"\mathbb{E}"

gamma_norm = _symbol("Gamma", "Frobenius norm of the attention matrix", "‖Γ‖", r"\|\Gamma\|_F")
a_2 = _symbol("a_2", "second Hermite coefficient of ReLU", "a₂")
c_2_squared = _symbol(
    "c2", "mean square of a task's second coefficient", "E[c₂²]", _MEAN + "[c_2^2]"
)
r = _count("r", "rank of the subspace S of the tasks")
m = _count("m", "width of the ReLU layer")
G = _symbol("G", "bound on the Frobenius norm of Γ")
d = _count("d", "ambient dimension")
P = _count("P", "highest degree of the link function")
T_1 = _count("T1", "number of tasks in stage 1", "T₁", "T_1")
N_1 = _count("N1", "prompt length in stage 1", "N₁", "N_1")
T_2 = _count("T2", "number of tasks in stage 2", "T₂", "T_2")
N_2 = _count("N2", "prompt length in stage 2", "N₂", "N_2")
N_star = _count("N_star", "prompt length at test time", "N*", r"N^{\ast}")
T = _count("T", "number of tasks")
N = _count("N", "prompt length")
M = _count("M", "another prompt length")
eta = _symbol("eta", "step size of stage 1", "η₁", r"\eta_1")
eps = _symbol("eps", "excess risk that is aimed at", "ε", r"\epsilon")
tau = _symbol("tau", "size of the label noise", "τ", r"\tau", nonnegative=True)
delta = _symbol("delta", "probability of failure", "δ", r"\delta")
C_star = _symbol("C_star", "a large constant that does not depend on d", "C*", r"C^{\ast}")
c = _symbol("c", "a positive constant")
k = _count("k", "an order: of a derivative, a tensor or a moment")
k_star = _count("k_star", "information exponent: the lowest degree of the link", "k*", r"k^{\ast}")
i = _count("i", "number of the tensor's indices that are left open")
p = _count("p", "a degree")
s = _count("s_g", "degree of the basis function g", "s", "s")
D = _count("D", "degree of the product f·g")
L = _symbol("L", "Lipschitz constant of σ(x)·y·σ(z) on the data")
W = _symbol("W", "bound on each neuron's weights")
B = _symbol("B", "bound on each neuron's bias")
R = _symbol("R", "largest norm of an input within S")
R_out = _symbol("R_out", "largest norm of an input outside S", "R′", "R'")
R_1 = _symbol("R_1", "bound on |x|", "R₁")
R_2 = _symbol("R_2", "bound on |y|", "R₂")
R_3 = _symbol("R_3", "bound on |z|", "R₃")
v = _symbol("v", "the corner entry of the merged value matrix", real=True)
inside_norm = _symbol("rho", "norm of the part of w within S", "‖w_S‖", r"\|w_{1:r}\|")
coordinate = _symbol("w_j", "a coordinate of w within S", "wⱼ", real=True)

relu_coefficient = Function("a")
label_bound = Function("g")
derivative_norm = Function("n")
along_w = Function("F")
along_w_and_u = Function("G")

# Sections 2 and 3
input_variance = _quantity("E xᵢ²", _MEAN + " x_i^2", "variance of an input's coordinate")
input_kurtosis = _quantity("E xᵢ⁴", _MEAN + " x_i^4", "its fourth moment")
input_covariance = _quantity("E xᵢxⱼ", _MEAN + " x_i x_j", "covariance of two neighbours")
label_noise = _quantity("|y - f(x)|", r"|y - f_*(x)|", "noise in a label")
beta_kurtosis = _quantity("E βᵢ⁴", _MEAN + r" \beta_i^4", "fourth moment of a coordinate of β")
task_variance = _quantity("E f²", _MEAN + " f_*^2", "variance of a task")
excess_risk = _quantity(
    "R(N*) - τ",
    r"\mathcal{R}_{N^{\ast}}(f) - \tau",
    "E|prediction - y|, less the noise",
    "E |f(X, y, x; W, Γ, b) - y_query| - τ, on a new prompt of N* examples",
)
needed_width = _quantity("m(ε)", r"m(\epsilon)", "width that brings its term down to ε")
needed_tasks = _quantity("T₂(ε)", r"T_2(\epsilon)", "number of tasks that does so")
needed_length = _quantity("N*(ε)", r"N^{\ast}(\epsilon)", "prompt length that does so")
length_exponent = _quantity(
    "lim log N*(ε)/log r",
    r"\lim_{r \to \infty} \frac{\log N^{\ast}(\epsilon)}{\log r}",
    "exponent in r of the prompt length that is needed",
    "that limit, for the least N* with R(N*) - τ ≤ ε",
)
examples_needed = _quantity(
    "n(ε)",
    r"n(\epsilon)",
    "examples that it needs for an excess risk of ε",
    "min {n : E |prediction from n examples - y| - τ ≤ ε}",
)
squared_error = _quantity(
    "E (prediction - f)²", _MEAN + r" (\hat{y} - f_*)^2", "squared error on a new prompt"
)
attention_output = _quantity(
    "f_Attn",
    r"(\tilde{f}_{\mathrm{Attn}})_{m+1,N+1}",
    "bottom right entry of the attention's output",
)
attention_score = _quantity(
    "⟨Kᵀσ(WX + b)y, σ(Wx + b)⟩",
    r"\langle K^\top \sigma(WX + b) y, \sigma(Wx + b) \rangle",
    "the context's features against the query's",
)

# Appendices A and B
expansion_coefficient = _quantity(
    "C_α", r"C_\alpha", "coefficient of Π He_αᵢ(xᵢ) in He_p(⟨x, β⟩), where Σ αᵢ = p"
)
hermite_task = _quantity(
    "He_p(⟨x, β⟩)", r"\mathrm{He}_p(\langle x, \beta \rangle)", "a task of degree p"
)
expansion = _quantity(
    "Σ C_α·Π He_αᵢ(xᵢ)",
    r"\sum_\alpha C_\alpha \prod_i \mathrm{He}_{\alpha_i}(x_i)",
    "its parts of degree p in the coordinates",
)
beta_power = _quantity("Π βᵢ^αᵢ", r"\prod_i \beta_i^{\alpha_i}", "a monomial in β")
factorials = _symbol("Π αᵢ!", "product of the degrees' factorials", "", r"\prod_i \alpha_i!")
w_along_u = _quantity("⟨w, u⟩", r"\langle w, u \rangle", "w along any vector u")
gradient_correlation = _quantity(
    "E[y·σ′(w·x)·⟨x, u⟩]",
    _MEAN + r"[y \sigma'(w^\top x) \langle x, u \rangle]",
    "a label's correlation with a neuron's gradient, along u",
)
neuron_correlation = _quantity(
    "E[y·σ(w·x)]", _MEAN + r"[y \sigma(w^\top x)]", "a label's correlation with a neuron"
)
main_gradient = _quantity(
    "a₂²·E[(Hw)ⱼ·wᵀHw]",
    r"a_2^2 " + _MEAN + r"[(Hw)_j \, w^\top H w]",
    "the gradient's main term; H = 2c₂ββᵀ is a task's mean Hessian",
)
worst_residual = _quantity(
    "sup_w ‖E s(y, w)‖",
    r"\sup_w \|" + _MEAN + r" s(y, w)\|",
    "half of what the population gradient has beyond its main term",
    "sup over unit w of ‖E g_T(w) - 2a₂²·E[Hw·wᵀHw]‖/2, with H = 2c₂ββᵀ",
)
typical_residual = _quantity(
    "rms_w ‖E s(y, w)‖",
    r"\operatorname{rms}_w \|" + _MEAN + r" s(y, w)\|",
    "half the gradient's residual, in root mean square over a uniform w",
    "√(E_w ‖E g_T(w) - 2a₂²·E[Hw·wᵀHw]‖²)/2, with H = 2c₂ββᵀ",
)
worst_context_noise, worst_query_noise, typical_context_noise, typical_query_noise = (
    _quantity(
        f"{over}_w ‖z{small} - E z{small}‖",
        rf"\operatorname*{{{over}}}_w \|z_{index}(w) - {_MEAN} z_{index}(w)\|",
        f"sampling noise of the gradient's part through the {part}",
        f"{over}_w ‖z(w) - E z(w)‖, where z(w) is the mean over T tasks of {product}",
    )
    for over in ("sup", "rms")
    for index, small, part, product in (
        (1, "₁", "context", "y·σ(w·x)·(1/N)·Σᵢ yᵢ·σ′(w·xᵢ)·xᵢ"),
        (2, "₂", "query", "y·σ′(w·x)·x·(1/N)·Σᵢ yᵢ·σ(w·xᵢ)"),
    )
)
gradient_norm = _quantity(
    "‖g_T(w)‖",
    r"\|g_T(w)\|",
    "norm of the sampled gradient",
    "‖z₁(w) + z₂(w)‖, the gradient's parts through the context and the query",
)
gradient_outside = _quantity(
    "‖g_T(w) outside S‖",
    r"\|g_T(w)_{r+1:d}\|",
    "norm of its part outside S",
    "‖(I - Π_S)·(z₁(w) + z₂(w))‖",
)

# Appendix C
training_excess = _quantity(
    "|f - y| - τ",
    r"|f(X, y, x) - y| - \tau",
    "error on a prompt of stage 2, less the noise",
    "|⟨Γ·σ(WX + b)·y/N₂, σ(Wx + b)⟩ - y_query| - τ",
)
fit_error = _quantity(
    "εᵢ(x)²",
    r"\epsilon_i(x)^2",
    "squared error of Σⱼ aⱼσ(wⱼ·x + bⱼ) as the basis function gᵢ",
    "(Σⱼ aⱼ·σ(wⱼ·x + bⱼ) - gᵢ(x))²",
)
fit_norm = _quantity(
    "‖a‖²", r"\|a^i\|^2", "squared norm of those weights", "Σⱼ aⱼ², for the same weights"
)
remainder = _quantity(
    "rms_w ‖Π_S r(w)‖",
    _MEAN + r"_w[\|\Pi_{\mathcal{S}} r(w)\|^2]^{1/2}",
    "distance within S of the sampled gradient from its main term",
    "√(E_w ‖Π_S·(g_T(w) - 2a₂²·E[Hw·wᵀHw])‖²), with H = 2c₂ββᵀ",
)
full_contraction = _quantity(
    "E T(u^k)²",
    _MEAN + r"[T(u^{\otimes k})^2]",
    "a tensor contracted with u in every index",
    "E_w (Σⱼ T[j]·Πₗ u[jₗ])², where j runs over all k-tuples of indices",
)
partial_contraction = _symbol(
    "E‖T(u^(k-i))‖²",
    "the same with i indices left open",
    latex=_MEAN + r"\|T(u^{\otimes (k-i)})\|_F^2",
)
label_deviation = _quantity(
    "|mean y·g - E y·g|",
    r"\Bigl|\frac{1}{N} \sum_j y_j g(x_j) - " + _MEAN + r"[y g(x)]\Bigr|",
    "error in a prompt's estimate of a task's coordinate",
    "|(1/N)·Σⱼ yⱼ·g(xⱼ) - E[y·g(x)]|",
)
task_deviation = _quantity(
    "|mean f·g - E f·g|",
    r"\Bigl|\frac{1}{N} \sum_j f_*(x_j) g(x_j) - " + _MEAN + r"[f_*(x) g(x)]\Bigr|",
    "error in a noiseless prompt's estimate of a task's coordinate",
    "|(1/N)·Σⱼ f(xⱼ)·g(xⱼ) - E[f(x)·g(x)]|",
)
squared_derivative_norm = _quantity(
    "‖E ∇^k(f·g)‖²",
    r"\|" + _MEAN + r"[\nabla^k (f_* g)]\|_F^2",
    "squared norm of a mean derivative of a task times a basis function",
    "Σⱼ (E ∂ⱼ(f·g)(x))², where ∂ⱼ runs over all partial derivatives of order k",
)
basis_value = _quantity("|g(x)|", "|g_i(x)|", "size of a basis function")
leak = _quantity(
    "|mean y·εᵢ(x)|",
    r"\Bigl|\frac{1}{N_2} \sum_j y_j \epsilon_i(x_j)\Bigr|",
    "what the fit's error adds to a coordinate's estimate",
    "|(1/N₂)·Σⱼ yⱼ·(Σₗ aₗ·σ(wₗ·xⱼ + bₗ) - gᵢ(xⱼ))|",
)

# Appendix D
complexity = _quantity(
    "Rad_T(F)",
    r"\mathrm{Rad}_T(\mathcal{F}_{N,G,W,B})",
    "Rademacher complexity of the transformers",
    "E sup over W, Γ and b of (1/T)·Σₜ εₜ·f(Xₜ, yₜ, xₜ; W, Γ, b)",
)
lipschitz = _quantity(
    "Lip(σ(x)·y·σ(z))", r"\mathrm{Lip}(\sigma(x) y \sigma(z))", "Lipschitz constant on the box"
)
product_average = _quantity(
    "Rad[σ(w·x + b)·y·σ(w′·x′ + b′)]",
    r"\mathrm{Rad}[\sigma(w^\top x + b) \, y \, \sigma(w'^\top x' + b')]",
    "Rademacher average of a product of two neurons and a label",
)
linear_average = _quantity(
    "Rad[w·x + b, y, w′·x′ + b′]",
    r"\mathrm{Rad}[w^\top x + b, \, y, \, w'^\top x' + b']",
    "that of the three factors, each with its own signs",
)
largest_chi = _quantity(
    "E max zₜ^k",
    _MEAN + r" \max_{t \le 2T} z_t^k",
    "mean of the largest of 2T draws of χ(r)^k",
    "E max over t = 1..2T of zₜ^k, where each zₜ² is χ² with r degrees of freedom",
)
risk_change = _quantity(
    "|R(N) - R(M)|",
    r"|\mathcal{R}_N - \mathcal{R}_M|",
    "change in risk with the prompt length",
    "|E |f - y| with N examples - E |f - y| with M examples|",
)
