"""Keeps those lines of a statement that can be read, and says why the others cannot."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from icl_verify.errors import InputError
from icl_verify.theory.language.claim_file import Written, read_claim
from icl_verify.theory.language.latex.known import free_names
from icl_verify.theory.language.latex.merging import declared_in
from icl_verify.theory.language.shared_lines import heads_of
from icl_verify.theory.manuscript.prose import Line, read


@dataclass
class Drafted:
    """`refused` has each line that was left out, as its key, its text and the reason.

    open_names  the names in its formula that no line says anything about
    """

    keys: dict[str, Any] = field(default_factory=dict)
    refused: list[tuple[str, str, str]] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    open_names: list[str] = field(default_factory=list)


def drafted(latex: str, *, is_assumed: bool = False) -> Drafted:
    """What `is_assumed` has no formula to judge."""
    reading = read(latex)
    reader, found = _Trials(latex), Drafted()
    lines = [] if is_assumed else reading.lines
    claims = [line for line in lines if line.key == "holds"]
    others = sorted((x for x in lines if x.key != "holds"), key=lambda x: x.key != "let")
    kept = lines if claims and not reader.fault(lines) else reader.longest(claims, others)
    for line in (x for x in lines if x not in kept):
        is_stranded = line.key == "probability" and not any(x.key == "holds" for x in kept)
        fault = "It needs the claim's formula." if is_stranded else reader.fault([*kept, line])
        found.refused.append((line.key, line.text, fault))
        reading.unread.append(line.sentence)
    found.refused += (
        ("holds", x, "The words around it may change what it says.") for x in reading.doubted
    )
    found.keys, found.unread = _keys(kept), [*dict.fromkeys(reading.unread)]
    if "holds" in found.keys:
        plain = reader.written(kept).keys
        said = [
            *plain["where"],
            *plain["exists"],
            *(x for y in plain["let"] for x in heads_of(y)[0]),
        ]
        names = free_names(plain["holds"]) - set().union(*map(free_names, [*said, *plain["let"]]))
        found.open_names = sorted(names - {"e", "pi"})
    return found


def _keys(lines: Sequence[Line]) -> dict[str, Any]:
    keys: dict[str, Any] = {}
    for key in ("let", "where", "holds", "probability", "exists", "constants"):
        if texts := [*dict.fromkeys(line.text for line in lines if line.key == key)]:
            keys[key] = " and ".join(texts) if key in ("holds", "probability") else texts
    return keys


class _Trials:
    def __init__(self, latex: str) -> None:
        self._has_a_cdf = "distribution function" in latex or "cdf" in latex.lower()

    def written(self, lines: Sequence[Line]) -> Written:
        return read_claim("", {"holds": "0 <= 1", **_keys(lines), "draft": True})

    def fault(self, lines: Sequence[Line]) -> str:
        try:
            plain = self.written(lines).keys
        except InputError as error:
            return str(error).partition("\n")[0]
        said = " ".join([plain["holds"], *plain["let"], *plain["where"]])
        if "normal_cdf" in said and not self._has_a_cdf:
            return r"$\Phi$ may not be the normal distribution function. Define it in let."
        sizes = re.findall(r"abs\(([A-Z]\w*)\)", said)
        if sets := [name for name in sizes if name not in declared_in(plain["let"])]:
            return f"|{sets[0]}| may be the size of a set. Give that size a name."
        return ""

    def longest(self, claims: Sequence[Line], others: Sequence[Line]) -> list[Line]:
        """A line may need a later one, so each gets a second try. A claim keeps its probability."""
        chances = [line for line in others if line.key == "probability"]
        steps = [[line] for line in others if line not in chances]
        steps += ([line, *chances] for line in claims)
        kept: list[Line] = []
        for step in steps * 2:
            if step[0] not in kept and not self.fault([*kept, *step]):
                kept += (line for line in step if line not in kept)
        return kept
