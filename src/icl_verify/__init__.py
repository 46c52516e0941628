"""A referee that runs: checks the bounds of learning-theory papers against measurements."""

from typing import TYPE_CHECKING, Any

from icl_verify.errors import InputError
from icl_verify.version import __version__

__all__ = [
    "InputError",
    "__version__",
    "check",
    "claims",
    "evaluate",
    "fit",
    "judge",
    "latex",
    "load",
    "save",
    "save_plots",
    "solve",
]

if TYPE_CHECKING:
    from icl_verify.api import (
        check,
        claims,
        evaluate,
        fit,
        judge,
        latex,
        load,
        save,
        save_plots,
        solve,
    )
else:
    # On first use, so that --help and the pytest plugin do not wait for SymPy.
    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from icl_verify import api

        return getattr(api, name)

    def __dir__() -> list[str]:
        return list(__all__)
