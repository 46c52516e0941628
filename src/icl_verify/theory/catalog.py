"""Finds a statement by its label."""

from collections.abc import Sequence
from difflib import get_close_matches

from icl_verify.errors import InputError
from icl_verify.theory import positional, single_index
from icl_verify.theory.statement import Statement

_PAPERS = {each.PAPER.key: each.STATEMENTS for each in (positional, single_index)}


def statements(paper: str | None = None) -> list[Statement]:
    """Every built-in statement, or those of one paper, in the paper's order."""
    if paper is None:
        return [statement for each in _PAPERS.values() for statement in each]
    if paper.lower() not in _PAPERS:
        raise InputError(f"Unknown paper {paper!r}. Choose from: {', '.join(_PAPERS)}.")
    return list(_PAPERS[paper.lower()])


def find(label: str, paper: str | None = None) -> Statement:
    """The statement called `label`, such as "theorem 4.4", in any letter case."""
    wanted = " ".join(label.lower().split())
    known = statements(paper)
    matches = [each for each in known if each.label.lower() == wanted]
    if len(matches) > 1:
        raise InputError(f"More than one paper has a {wanted}. Choose one with --paper.")
    if not matches:
        nearest = _nearest(wanted, known)
        hint = f" Did you mean {nearest}?" if nearest else ""
        raise InputError(f"There is no statement {label!r}.{hint}\nSee them all: icl-verify list")
    return matches[0]


def _nearest(wanted: str, known: list[Statement]) -> str | None:
    labels = {each.label.lower(): each.label for each in known}
    closest = get_close_matches(wanted, labels, n=1, cutoff=0.5)
    return labels[closest[0]] if closest else None


def chosen_by_name(wanted: str, names: Sequence[str], source: str) -> int:
    """The place of `wanted` among the names in a user's file. Letter case may differ."""
    for form in (str, str.lower):
        if (typed := form(" ".join(wanted.split()))) in (known := [form(x) for x in names]):
            return known.index(typed)
    nearest = get_close_matches(wanted, names, n=1, cutoff=0)[0]
    raise InputError(f"{source} has nothing called {wanted!r}. Did you mean {nearest!r}?")
