"""Single-index tasks, and the learners that are tried on them."""

from icl_verify import settings
from icl_verify.settings import Number, Word

_LENGTH = Number(1, 65_536, whole=True)

SCHEMA = {
    **settings.SCHEMA,
    "r": Number(1, 32, whole=True),
    "m": Number(2, 4096, whole=True),
    "P": Number(2, 6, whole=True),
    "T1": Number(1, 1e8, whole=True),
    "T2": Number(1, 1e7, whole=True),
    "N1": _LENGTH,
    "N2": _LENGTH,
    "N_star": _LENGTH,
    "tau": Number(0, 10),
    "target": Number(1e-6, 10),
    "ridge": Number(1e-9, 1e9),
    "sampled_d": Number(2, 64, whole=True),
    "learner": Word(("transformer", "ideal", "kernel", "two-layer")),
    "stage_one": Word(("population", "sampled", "none")),
}

MEASUREMENTS = {
    "single-index": (
        "in-context risk of a pretrained transformer, or of a baseline",
        {"": "measurements:RISK"},
    ),
}
