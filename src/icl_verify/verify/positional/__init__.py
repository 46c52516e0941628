"""Which check tests which statement of He & Xing."""

from icl_verify.verify.positional.plan import SETTINGS

__all__ = ["CHECKS", "SETTINGS"]

CHECKS = {
    "theorem 4.1": "theorems:without_encoding",
    "theorem 4.2": "theorems:with_encoding",
    "theorem 4.3": "theorems:attacked_without_encoding",
    "theorem 4.4": "theorems:attacked_with_encoding",
    "assumption 4.3": "inverse_lipschitz:check_assumption",
}
