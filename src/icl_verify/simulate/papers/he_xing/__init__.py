"""The models and experiments of He & Xing."""

from icl_verify import settings
from icl_verify.settings import Number, Word

SCHEMA = {
    **settings.SCHEMA,
    "C_PE": Number(0, 1e6),
    "B_P": Number(0, 1e6),
    "radius": Number(0, 1e6),
    "class_width": Number(1, 256, whole=True),
    "trained_t": Number(1, 1e4, whole=True),
    "encoding": Word(("none", "trainable", "rotary")),
    "data": Word(("fresh", "shared")),
    "stop": Word(("never", "settled")),
    "products": Word(("float32", "bfloat16")),
    "context": Word(("fresh", "shared")),
    "attack": Word(("context", "queries")),
    "of": Word(("function", "loss")),
}

# What `simulate` offers: each name's summary, and its measurement for each value of `class`.
MEASUREMENTS = {
    "gap": (
        "generalisation gap of trained transformers, clean and attacked",
        {"": "measurements:GAP"},
    ),
    "rademacher": (
        "empirical Rademacher complexity; --set class=linear or class=transformer",
        {"linear": "measurements:LINEAR", "transformer": "measurements:TRANSFORMER"},
    ),
    "sigma-min": ("smallest singular value of a Gaussian context", {"": "measurements:SIGMA_MIN"}),
}
