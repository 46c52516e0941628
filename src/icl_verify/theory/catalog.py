"""Finds a statement by its label."""

from collections.abc import Sequence
from difflib import get_close_matches
from functools import cache
from types import ModuleType

from icl_verify.discovery import paper_modules
from icl_verify.errors import InputError
from icl_verify.theory.statement import Paper, Statement


@cache
def _modules() -> dict[str, ModuleType]:
    found = paper_modules("theory")
    for name, module in found.items():
        if module.PAPER.key != (key := name.replace("_", "-").lower()):
            raise InputError(f"The paper in {module.__name__} must have the key {key!r}.")
    in_order = sorted(found.values(), key=lambda module: not module.PAPER.keeps_bare_labels)
    return {module.PAPER.key: module for module in in_order}


def papers() -> list[Paper]:
    """Those that keep their bare labels come first, and then the others, each kind by key."""
    return [module.PAPER for module in _modules().values()]


def statements(paper: str | None = None) -> list[Statement]:
    """Every built-in statement, or those of one paper, in the paper's order."""
    if paper is None:
        return [statement for module in _modules().values() for statement in module.STATEMENTS]
    if paper.lower() not in _modules():
        raise InputError(f"Unknown paper {paper!r}. Choose from: {', '.join(_modules())}.")
    return list(_modules()[paper.lower()].STATEMENTS)


def find(label: str, paper: str | None = None) -> Statement:
    """The statement called `label`, such as "lemma B.2" or "KEY:lemma B.2", in any letter case."""
    key, _, wanted = (" ".join(part.split()) for part in label.lower().rpartition(":"))
    if key and paper and key != paper.lower():
        raise InputError(f"{label!r} names another paper than {paper!r}. Leave one of them out.")
    known = statements(key or paper)
    matches = _called(wanted, known)
    if len(matches) > 1:
        choices = " or ".join(statement.full_label for statement in matches)
        raise InputError(f"More than one paper has a {wanted}. Say which: {choices}.")
    if not matches:
        labels = {statement.label.lower(): short_label(statement) for statement in known}
        nearest = get_close_matches(wanted, labels, n=1, cutoff=0.5)
        hint = f" Did you mean {labels[nearest[0]]}?" if nearest else ""
        raise InputError(f"There is no statement {label!r}.{hint}\nSee them all: icl-verify list")
    return matches[0]


def _called(label: str, known: Sequence[Statement]) -> list[Statement]:
    matches = [statement for statement in known if statement.label.lower() == label.lower()]
    return [found for found in matches if found.paper and found.paper.keeps_bare_labels] or matches


def short_label(statement: Statement) -> str:
    """The bare label if that finds the statement, and otherwise the one with its paper's key."""
    owners = [found.paper for found in _called(statement.label, statements())]
    return statement.label if owners == [statement.paper] else statement.full_label


def chosen_by_name(wanted: str, names: Sequence[str], source: str) -> int:
    """The place of `wanted` among the names in a user's file. Letter case may differ."""
    for form in (str, str.lower):
        if (typed := form(" ".join(wanted.split()))) in (known := [form(x) for x in names]):
            return known.index(typed)
    nearest = get_close_matches(wanted, names, n=1, cutoff=0)[0]
    raise InputError(f"{source} has nothing called {wanted!r}. Did you mean {nearest!r}?")
