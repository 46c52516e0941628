"""Finds the built-in papers by their folders, so that adding one edits nothing shared."""

from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType
from typing import Literal


def paper_modules(room: Literal["theory", "simulate", "verify"]) -> dict[str, ModuleType]:
    """What each paper has in that room, by the name of its folder or file."""
    package = import_module(f"icl_verify.{room}.papers")
    return {
        found.name: import_module(f"{package.__name__}.{found.name}")
        for found in iter_modules(package.__path__)
        if not found.name.startswith("_")
    }


def paper_module(room: Literal["simulate", "verify"], key: str) -> ModuleType | None:
    """A folder is named as its paper's key, with _ for -."""
    return paper_modules(room).get(key.replace("-", "_"))
