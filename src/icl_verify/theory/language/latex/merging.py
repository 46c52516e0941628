"""Puts together what several lines, in the plain language, say of one name."""

import re
from collections.abc import Iterable, Sequence

from icl_verify.theory.language.latex.reader import mentions
from icl_verify.theory.language.shared_lines import heads_of

_DEFINITE = re.compile(r"([\w, ]+) >> 0((?: and lambda_min\(\w+\) > 0)*)")


def declared_in(let: Iterable[str]) -> set[str]:
    return {name for line in let for name in heads_of(line)[0]}


def merged(let: Sequence[str], implied: Iterable[str], shared: Sequence[str]) -> list[str]:
    """`implied` declare a name only if nothing else does."""
    lines = [*dict.fromkeys(let)]
    for heads, rest in map(heads_of, implied):
        taken = declared_in([*lines, *shared])
        lines += (head + rest for name, head in heads.items() if name not in taken)
    for typed in [x for x in lines if re.fullmatch(r":[^~∼]*", heads_of(x)[1].strip())]:
        lines += _first_terms(typed, lines)
        if drawn := next((x for x in lines if _draws(x, typed)), None):
            lines[lines.index(typed)] = f"{typed} {heads_of(drawn)[1].strip()}"
            lines.remove(drawn)
    return lines


def with_definite_types(let: Sequence[str], where: Sequence[str]) -> tuple[list[str], list[str]]:
    """A search has to build a matrix that is ⪰ 0, since it would never hit on one."""
    kinds = {
        name: "pd" if found[2] else "psd"
        for found in filter(None, map(_DEFINITE.fullmatch, where))
        for name in found[1].split(", ")
    }
    lines: list[str] = []
    typed: set[str] = set()
    for line in let:
        heads, rest = heads_of(line)
        square = re.fullmatch(r":\s*(?:matrix\((.+),\s*\1\)|symmetric\((.+)\))", rest.strip())
        chosen = [head for head in heads.values() if head in kinds] if square else []
        others = ", ".join(head for head in heads.values() if head not in chosen)
        lines += (f"{x}: {kinds[x]}({square[1] or square[2]})" for x in chosen if square)
        lines += [others + rest] * bool(others) if chosen else [line]
        typed |= {*chosen}
    said = (x for x in where if (y := _DEFINITE.fullmatch(x)) and {*y[1].split(", ")} <= typed)
    needless = {*said}
    return lines, [line for line in where if line not in needless]


def _first_terms(typed: str, lines: Sequence[str]) -> list[str]:
    """Beside a recursion for x, a declared x_0 is where that starts."""
    heads = {head for line in lines for head in heads_of(line)[0].values() if " = " in line}
    terms = (re.fullmatch(r"(\w+)_([01])", name) for name in heads_of(typed)[0].values())
    return [
        f"{term[1]}[{term[2]}] = {term[0]}"
        for term in filter(None, terms)
        if any(re.match(rf"{term[1]}\[[^\d]", head) for head in heads)
        if not any(re.match(rf"{term[1]}\[\d+\]", head) for head in heads)
    ]


def _draws(line: str, typed: str) -> bool:
    """Does it give one law to the whole of those objects, or to each of their entries?"""
    (own, law), (heads, kind) = heads_of(line), heads_of(typed)
    sizes = kind.replace(" ", "").partition("(")[2][:-1].split(",")

    def spans(head: str) -> list[str]:
        return re.findall(r"[^\[\],]+\.\.[^\[\],]+", head.replace(" ", ""))

    def covers(name: str) -> bool:
        outer = spans(heads[name])
        return spans(own[name]) in (outer, [*outer, *(f"1..{size}" for size in sizes)])

    is_a_law = law.lstrip().startswith("~") and " for " not in law
    return is_a_law and own.keys() == heads.keys() and all(map(covers, heads))


def with_spans(line: str) -> str:
    """Makes "x[i]: real for i in 1..n" into "x[1..n]: real", and likewise for one law of all."""
    declared, *ranges = re.split(r"\s+for\s+(?=\w+\s+in\s)", line)
    found = re.fullmatch(r"((?:\s*\w+\[[\w, ]+\],?)+)\s*([:~].*)", declared)
    spans = dict(re.split(r"\s+in\s+", x.strip(), maxsplit=1) for x in ranges)
    if not found or " if " in line or mentions(found[2].lstrip(":~") or "1", *spans):
        return line
    indices = [x for own in re.findall(r"\[(.*?)\]", found[1]) for x in re.findall(r"\w+", own)]
    if {*indices} != spans.keys():
        return line
    heads = re.sub(r"\w+(?=[^\[\]]*\])", lambda index: spans[index[0]], found[1])
    return heads + " " * found[2].startswith("~") + found[2]
