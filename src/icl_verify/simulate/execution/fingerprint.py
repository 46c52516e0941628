"""All that decides a stored result: an experiment's fields, and the code that it imports."""

import ast
import math
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass
from functools import cache
from hashlib import sha256
from importlib import metadata
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

import numpy as np

from icl_verify.errors import InputError

_PACKAGE = "icl_verify"
# A module's text as it was first seen, since an edit on disk does not change what is loaded.
_loaded: dict[str, tuple[object, bytes]] = {}


@dataclass(frozen=True)
class Code:
    fingerprint: str
    users_modules: tuple[str, ...]  # a worker may not be able to import these


def described(experiment: Any) -> tuple[dict[str, Any], list[type]]:
    """Its fields as JSON, with an inner dataclass's under dotted names, and their types."""
    kind = type(experiment)
    if not is_dataclass(experiment):
        raise InputError(f"{kind.__name__} asks to be stored, so make it a frozen dataclass.")
    values, kinds = {}, [kind]
    for field in fields(experiment):
        if is_dataclass(value := getattr(experiment, field.name)):
            inner, more = described(value)
            values[field.name] = type(value).__qualname__
            values |= {f"{field.name}.{name}": part for name, part in inner.items()}
            kinds += more
        else:
            values[field.name] = _plain(value, f"{kind.__name__}.{field.name}")
    return values, kinds


def _plain(value: Any, place: str) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, tuple):
        return [_plain(part, place) for part in value]
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": repr(value)}
    if value is None or isinstance(value, int | float | str):
        return value
    raise InputError(
        f"{place} is a {type(value).__name__}, so the experiment cannot be stored.\n"
        "Keep to numbers, text, tuples of those and frozen dataclasses, or remove stored = True."
    )


def code_of(modules: Iterable[str], *, with_versions: bool = True) -> Code | None:
    """These modules and all that they import. None if one has no file, or has been edited since.

    An installed library counts by its version, and any other module by its text.
    """
    waiting = sorted(modules)
    if not all(map(_file, waiting)):
        return None
    own_packages = {_PACKAGE, *(name.partition(".")[0] for name in waiting)}
    texts: dict[str, bytes] = {}
    versions: dict[str, bytes] = {}
    while waiting:
        package = (name := waiting.pop()).partition(".")[0]
        if name in texts or package in versions:
            continue
        if package not in own_packages and _is_installed(package):
            versions[package] = _version(package).encode() * with_versions
        elif file := _file(name):
            if (text := _text(name, file)) is None:
                return None
            texts[name] = text
            parent = name if file.stem == "__init__" else name.rpartition(".")[0]
            waiting += _imports(texts[name], parent) if file.suffix == ".py" else ()
    digest = sha256(repr(sorted((texts | versions).items())).encode()).hexdigest()
    return Code(digest, tuple(name for name in texts if not _is_ours(name)))


def _is_installed(package: str) -> bool:
    if file := _file(package):
        is_standard = package in sys.stdlib_module_names and file.is_relative_to(sys.base_prefix)
        return is_standard or not {"site-packages", "dist-packages"}.isdisjoint(file.parts)
    return package in sys.stdlib_module_names


@cache
def _version(package: str) -> str:
    if package in sys.stdlib_module_names:
        return ""
    with suppress(metadata.PackageNotFoundError):
        return metadata.version(package)
    return " ".join(map(metadata.version, metadata.packages_distributions().get(package, ())))


def _file(name: str) -> Path | None:
    """Nothing is imported to find it."""
    if name in sys.modules:
        found = [Path(getattr(sys.modules[name], "__file__", None) or "")]
    else:
        package, *inside = name.split(".")
        try:
            spec = find_spec(package)
        except ValueError:
            spec = None
        if spec is None:
            return None
        folders = (Path(root, *inside) for root in spec.submodule_search_locations or ())
        found = [file for stem in folders for file in (stem / "__init__.py", Path(f"{stem}.py"))]
        found = found if inside else [Path(spec.origin or "")]
    return next((file for file in found if file.is_file()), None)


def _text(name: str, file: Path) -> bytes | None:
    if name not in sys.modules:
        return file.read_bytes()
    loading = sys.modules[name].__spec__ or sys.modules[name]
    if name not in _loaded or _loaded[name][0] is not loading:
        if _is_newer_than_its_bytecode(file, getattr(loading, "cached", None)):
            return None
        _loaded[name] = loading, file.read_bytes()
    return _loaded[name][1]


def _is_newer_than_its_bytecode(file: Path, bytecode: str | None) -> bool:
    """Importing writes the bytecode, so such a file was edited after it was loaded."""
    is_written = bytecode and not sys.dont_write_bytecode and os.access(bytecode, os.W_OK)
    return bool(is_written and Path(str(bytecode)).stat().st_mtime < file.stat().st_mtime)


@cache
def _imports(text: bytes, package: str) -> frozenset[str]:
    """Wherever they stand. Some of the names are not modules, and have no file."""
    names: set[str] = set()
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names.update([module, *(f"{module}.{alias.name}" for alias in node.names)])
    parents = {parent for name in names for parent in _parents(name)} - {_PACKAGE}
    # The package's front door imports everything, and our own modules take nothing from it.
    return frozenset(parents | (names - {_PACKAGE} if _is_ours(package) else names))


def _is_ours(module: str) -> bool:
    return module.partition(".")[0] == _PACKAGE


def _parents(name: str) -> Iterator[str]:
    while name := name.rpartition(".")[0]:
        yield name
