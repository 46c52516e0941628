"""Writes the paper file that is drafted from a manuscript."""

import json
import re
import textwrap
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pylatexenc.latex2text import LatexNodes2Text

from icl_verify.errors import InputError
from icl_verify.files import printable
from icl_verify.theory.manuscript.drafting import Drafted, drafted
from icl_verify.theory.manuscript.expansion import expanded
from icl_verify.theory.manuscript.sources import Folder
from icl_verify.theory.manuscript.statements import REFERENCE, Found, Manuscript

_WIDTH = 100
_HOW = (
    "Each claim is a draft, and stays inconclusive until you remove its line draft = true. Before "
    "you do, compare holds, let and where with its text, add what they miss, and empty unread."
)
_SEAL = "# Checksum, by which draft knows that this file has no edits to lose: "


class Draft(NamedTuple):
    """`read` counts the claims that have a formula."""

    text: str
    claims: int
    read: int
    asides: int
    warnings: Sequence[str]


def draft_of(path: Path) -> Draft:
    folder = Folder(path)
    manuscript = Manuscript(expanded(folder))
    claims = [found for found in manuscript.found if not found.is_an_aside]
    if not claims:
        raise InputError(
            " ".join(
                [
                    f"{path.name!r} has no theorem or lemma. Name the paper's main file.",
                    *folder.skipped[:3],
                ]
            )
        )
    warnings = [*folder.skipped]
    if guessed := sorted(manuscript.numbering.guessed):
        warnings.append(f"No file here declares {', '.join(guessed)}, so the numbers are guessed.")
    writer = _Writer(manuscript)
    drafts = {
        x.name: drafted(writer.text(x), is_assumed=x.name.startswith("assumption")) for x in claims
    }
    faults = " ".join(reason for x in drafts.values() for *_, reason in x.refused)
    if unknown := Counter(re.findall(r"\$(\\\w+)\$ is no macro", faults)).most_common(8):
        warnings.append(
            f"Some macros could not be read: {' '.join(name for name, _ in unknown)}. "
            "If a missing style file defines any of them, put it beside the paper."
        )
    paper = {
        "key": re.sub(r"[^\w-]+", "-", path.stem).strip("-").lower(),
        "title": _in_words(manuscript.title) or printable(path.name),
        "authors": _names(manuscript.authors),
    }
    blocks = [
        "\n".join(map(_comment, [f"Drafted by icl-verify from {path.name}. {_HOW}", *warnings])),
        "\n".join(["[paper]", *_lines(paper)]),
        *(
            writer.aside(x) if x.is_an_aside else writer.claim(x, drafts[x.name])
            for x in manuscript.found
        ),
    ]
    text = "\n\n".join(blocks) + "\n\n"
    read = sum("holds" in x.keys for x in drafts.values())
    return Draft(
        text + _seal(text), len(claims), read, len(manuscript.found) - len(claims), warnings
    )


def _seal(text: str) -> str:
    return f"{_SEAL}{zlib.crc32(text.encode()):08x}\n"


def is_unedited(text: str) -> bool:
    body = text.rpartition(_SEAL)[0]
    return not text or text == body + _seal(body)


class _Writer:
    def __init__(self, manuscript: Manuscript) -> None:
        self._manuscript = manuscript
        self._below: dict[str, set[str]] = {}

    def _resolved(self, latex: str) -> str:
        """With the number of each statement that it refers to."""

        def number(reference: re.Match[str]) -> str:
            found = self._manuscript.labelled(reference[1].strip())
            if not found or found.label != reference[1].strip() or "eqref" in reference[0]:
                return reference[0]
            return found.name.partition(" ")[2] if reference[0].startswith(r"\ref") else found.name

        return REFERENCE.sub(number, latex)

    def text(self, found: Found) -> str:
        return " ".join(re.sub(r"\\label ?\{[^{}]*\}", "", self._resolved(found.text)).split())

    def aside(self, found: Found) -> str:
        about = ", ".join(filter(None, [_in_words(found.title), found.label, found.place]))
        return _comment(f"{found.name} ({about}): {self.text(found)}")

    def claim(self, found: Found, draft: Drafted) -> str:
        rests_on, circular = self._supports(found)
        notes = [f"It is stated again as: {self._resolved(text)}" for text in found.restated]
        notes += (
            f"Its proof also cites {name}, whose own proof leads back to it." for name in circular
        )
        head = {
            "name": found.name,
            "title": _in_words(self._resolved(found.title)),
            "label": found.label,
            "source": found.place,
            "draft": True,
            "rests_on": rests_on,
            "text": self.text(found) or "(empty)",
            "notes": notes,
        }
        lines = ["[[claim]]", *_lines(head), *_lines(draft.keys)]
        for key, text, reason in draft.refused:
            lead = f"{key} =" if key in ("holds", "probability") else f"for {key}:"
            lines += [f"# {lead} {_quoted(text)}", _comment(f"Not read: {reason}", "  ")]
        if draft.open_names:
            lines.append(
                _comment(f"Nothing here says what these are: {', '.join(draft.open_names)}")
            )
        return "\n".join([*lines, *_lines({"unread": draft.unread})])

    def _supports(self, found: Found) -> tuple[list[str], list[str]]:
        """Those that it can rest on, and those that would close a circle."""
        cited = filter(None, map(self._manuscript.labelled, found.cites))
        names = [*dict.fromkeys(x.name for x in cited if not x.is_an_aside and x is not found)]
        circular = [name for name in names if found.name in self._reached(name)]
        self._below[found.name] = {*names} - {*circular}
        return [name for name in names if name not in circular], circular

    def _reached(self, name: str) -> set[str]:
        reached, waiting = set(), [name]
        while waiting:
            reached.add(own := waiting.pop())
            waiting += self._below.get(own, set()) - reached
        return reached


def _in_words(latex: str) -> str:
    latex = re.sub(r"\\(thanks|footnote)\{(?:[^{}]|\{[^{}]*\})*\}", "", latex)
    latex = re.sub(r"\\cite[a-z]*(?:\[.*?\])*\{(.*?)\}|\\[a-zA-Z]*ref\{(.*?)\}", r"[\1\2]", latex)
    try:
        return " ".join(printable(LatexNodes2Text().latex_to_text(latex)).split())
    except (
        IndexError,
        TypeError,
        ValueError,
        AttributeError,
        KeyError,
    ):  # a macro lacks its argument
        return latex


def _names(latex: str) -> str:
    """Each author's block begins with the name, and goes on to an address."""
    blocks = re.split(r"\\(?:and|And|AND|[nN]ame)\b", latex)
    heads = (re.split(r"\\\\|\{?\\(?:[eE]mail|addr)|\$", block)[0] for block in blocks)
    return ", ".join(filter(None, map(_in_words, heads)))


def _comment(text: str, indent: str = "") -> str:
    lead = f"# {indent}"
    return "\n".join(_wrapped(printable(text), initial_indent=lead, subsequent_indent=lead))


def _wrapped(text: str, **indents: Any) -> list[str]:
    return textwrap.wrap(text, _WIDTH, break_long_words=False, break_on_hyphens=False, **indents)


def _quoted(text: str) -> str:
    """In single quotes where it can be, so that its backslashes stay single."""
    text = printable(text)
    if "\\" not in text or "'''" in text:
        return json.dumps(text, ensure_ascii=False)
    return f"'{text}'" if "'" not in text else f"'''{text}'''"


def _lines(keys: dict[str, Any]) -> Iterator[str]:
    for key, value in keys.items():
        if value is True:
            yield f"{key} = true"
        elif key == "text" and len(value) > _WIDTH and "'''" not in value:
            yield "\n".join([f"{key} = '''", *_wrapped(printable(value)), "'''"])
        elif isinstance(value, str) and value:
            yield f"{key} = {_quoted(value)}"
        elif value:
            line = f"{key} = [{', '.join(map(_quoted, value))}]"
            tall = [f"{key} = [", *(f"    {_quoted(x)}," for x in value), "]"]
            yield line if len(line) <= _WIDTH else "\n".join(tall)
