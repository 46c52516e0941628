"""Which check supplies the numbers for which statement of Song et al."""

from icl_verify.settings import VARIATIONS, taken_from
from icl_verify.simulate.papers.song import SCHEMA

SETTINGS = taken_from(
    SCHEMA,
    several="P r d m T2 N2 N_star",
    single=f"tau target sampled_d seeds {' '.join(VARIATIONS)}",
    least={"seeds": 3},
)

CHECKS = {
    "assumption 1": "data:data_model",
    "theorem 1": "theorem:as_printed",
    "theorem 1 (corrected)": "theorem:corrected",
    "theorem 8": "construction:good_attention",
    "proposition 9": "construction:basis_fit",
    "proposition 14": "concentration:with_noise",
    "proposition 14 (corrected)": "concentration:with_noise",
    "proposition 20": "generalisation:complexity_as_printed",
    "proposition 20 (corrected)": "generalisation:complexity",
    "proposition 24": "generalisation:length_transfer",
    "lemma 4": "identities:stein_expansion",
    "lemma 5": "gradients:worst_residual",
    "lemma 5 (corrected)": "gradients:typical_residual",
    "lemma 6": "gradients:worst_noise",
    "lemma 6 (corrected)": "gradients:typical_noise",
    "lemma 10": "gradients:remainder",
    "lemma 11": "tensors:unscaled",
    "lemma 13": "tensors:of_the_gradient",
    "lemma 13 (corrected)": "tensors:of_the_gradient",
    "lemma 15": "concentration:polynomial_tail",
    "lemma 16": "concentration:derivative_norm",
    "lemma 19": "construction:leak",
    "lemma 23": "generalisation:chi_maximum",
    "lemma 23 (corrected)": "generalisation:chi_maximum",
    "corollary 7": "gradients:size_as_printed",
    "corollary 7 (corrected)": "gradients:size",
    "corollary 12": "tensors:scaled",
    "corollary 12 (corrected)": "tensors:scaled",
    "corollary 17": "concentration:without_noise",
    "corollary 17 (corrected)": "concentration:without_noise",
    "observation prompt-length": "ranks:theta_of_degree",
    "observation kernel-baseline": "dimensions:kernel",
    "observation linear-transformer": "linear:cannot_learn",
    "observation descent-baseline": "dimensions:descent",
}
