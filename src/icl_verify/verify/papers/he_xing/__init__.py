"""Which check supplies the numbers for which statement of He & Xing."""

from icl_verify.settings import VARIATIONS, taken_from
from icl_verify.simulate.papers.he_xing import SCHEMA
from icl_verify.verify.results.reproduction import Recipe

_VARIED = " ".join(VARIATIONS)
SETTINGS = taken_from(
    SCHEMA,
    several="m t r d eps C_PE trained_t",
    single=f"seeds contexts class_width width rate steps stop validation {_VARIED}",
    least={"r": 1e-12, "seeds": 3, "contexts": 10, "steps": 1},
)
# What the paper itself says of the changes that --set can make.
ALLOWS = {
    "activation": "Section 3.1 allows any Lipschitz activation; the verdicts on record use one.",
    "design": "Appendix D extends the theorems to sub-Gaussian laws, which are all but Student's.",
}
IN_THIS_SETTING = "other_laws:in_this_setting"


def _recipe(title: str, encodings: str, *attacks: float) -> Recipe:
    return Recipe(
        title=title,
        function="reproduction:reproduce",
        models=("block", "theorem"),
        schema=taken_from(
            SCHEMA,
            several="t encoding eps",
            single="seeds data d m validation width rate steps stop products attack_steps threads "
            + _VARIED,
            least={"t": 2},
        ),
        defaults={"encoding": encodings.split(), "eps": attacks},
    )


REPRODUCTIONS = {
    "table-1": _recipe("Table 1: the gap for each encoding", "none trainable rotary", 0.0),
    "figure-1": _recipe("Figure 1: the gap with and without an encoding", "none trainable", 0.0),
    "figure-2": _recipe("Figure 2: the gap, clean and attacked", "none trainable", 0.0, 0.02),
    "figure-3": _recipe("Figure 3: the gap for each attack", "none", 0.05, 0.2, 0.3),
}

CHECKS = {
    "theorem 4.1": "theorems:without_encoding",
    "theorem 4.2": "theorems:with_encoding",
    "theorem 4.3": "theorems:attacked_without_encoding",
    "theorem 4.4": "theorems:attacked_with_encoding",
    "proposition 3.1": "general_bounds:generalisation",
    "proposition 4.2": "attacked_loss:check",
    "proposition 4.3": "diameters:attacked",
    "proposition C.1": "random_matrices:gram_concentration",
    "proposition C.1 (corrected)": "random_matrices:gram_concentration",
    "lemma 4.1": "general_bounds:dudley",
    "lemma 4.2": "covering:parameter_space",
    "lemma 4.2 (corrected)": "covering:parameter_space",
    "lemma 4.3": "diameters:clean",
    "lemma 4.4": "model_constants:constants_exist",
    "lemma B.3": "covering:any_ball",
    "lemma B.3 (corrected)": "covering:large_ball",
    "lemma D.1": "random_matrices:sub_gaussian_singular_value",
    "lemma D.1 (corrected)": "random_matrices:singular_value_shortfall",
    "assumption 4.1": "data:data_model",
    "assumption 4.2": "model_constants:bounded_encoding_effect",
    "assumption 4.3": "inverse_lipschitz:check_assumption",
    "assumption 4.3 (corrected)": "model_constants:right_inverse",
    "assumption C.1": "model_constants:smooth_ideal_attention",
    "assumption D.1": "data:sub_gaussian_design",
    "observation lipschitz": "responses:lipschitz",
    "observation residual": "responses:residual",
    "observation clean-penalty": "encoding_costs:clean_penalty",
    "observation adversarial-penalty": "encoding_costs:adversarial_penalty",
    "observation sub-gaussian": "encoding_costs:beyond_gaussian",
    "observation rotary": "encoding_costs:rotary",
    "observation gap-falls": "gaps:observation",
    "observation encoding-gap": "gaps:observation",
    "observation rotary-gap": "gaps:observation",
    "observation gap-peak": "gaps:peak",
    "observation attack-size": "gaps:observation",
    "observation attack-gap": "gaps:observation",
    "observation attack-encoding-gap": "gaps:observation",
}
