"""Puts the keys of one claim into the plain language."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from icl_verify.errors import InputError
from icl_verify.theory.language.latex import signs
from icl_verify.theory.language.latex.items import Refusal, has
from icl_verify.theory.language.latex.known import Known, free_names
from icl_verify.theory.language.latex.lines import Line, LineReader, with_spans
from icl_verify.theory.language.latex.nesting import items_of
from icl_verify.theory.language.latex.reader import ATOM, Notes
from icl_verify.theory.language.latex.stretches import Stretch, has_latex, stretches
from icl_verify.theory.language.lemmas import read_lemma
from icl_verify.theory.language.names import NAME_LISTS
from icl_verify.theory.language.shared_lines import heads_of
from icl_verify.theory.language.tokens import LONGEST
from icl_verify.theory.letters import spelled
from icl_verify.theory.statement import LIMITS

_OF_NAMES = (*NAME_LISTS, "measured")
_MOST_READINGS = 6
_LONGEST = 5 * LONGEST


def _typed_lines(entry: Mapping[str, Any]) -> list[Line]:
    lists = [(key, text) for key in ("let", "where") for text in entry[key]]
    return lists + [(key, entry[key]) for key in ("holds", "probability") if key in entry]


def uses_latex(entry: Mapping[str, Any]) -> bool:
    names = (name for key in _OF_NAMES for name in entry.get(key, ()))
    return any(map(has_latex, [*(text for _, text in _typed_lines(entry)), *names]))


def in_plain(entry: Mapping[str, Any], shared: Sequence[str] = ()) -> dict[str, Any]:
    """`shared` are the file's lines of let, which are plain already."""
    if not uses_latex(entry):
        return dict(entry)
    claim = _Claim(entry, shared)
    known = claim.settled(Known())
    if not claim.notes.unsized:
        return claim.read(replace(known, is_sure=True))
    place, line = claim.unsized
    found = []
    for size in known.sizes:
        try:
            plain = claim.read(replace(claim.settled(replace(known, size=size)), is_sure=True))
            if known.sizes[1:]:
                lines = [x for x in shared if not heads_of(x)[0].keys() & _declared(plain["let"])]
                read_lemma(plain | {"let": [*lines, *plain["let"]]}, is_inherited=True)
            found.append(plain)
        except (InputError, KeyError):
            if not known.sizes[1:]:
                raise
    if len(found) != 1:
        fault = r"has a size that the claim leaves open. Give it, as in I_d or w \in \mathbb{R}^d."
        raise Refusal(fault, place).quoting(line)
    return found[0]


def _declared(let: Sequence[str]) -> set[str]:
    return {name for line in let for name in heads_of(line)[0]}


class _Claim:
    def __init__(self, entry: Mapping[str, Any], shared: Sequence[str]) -> None:
        self._entry, self._shared = entry, shared
        self._sequences: dict[str, str] = {}  # that only their subscripts declare
        self.notes = Notes()

    def settled(self, known: Known) -> Known:
        for _ in range(_MOST_READINGS):
            before, known = known, self._learnt(self.read(known), known)
            if known == before:
                break
        return known

    def read(self, known: Known) -> dict[str, Any]:
        self.notes = Notes()
        self._loose: dict[Line, set[str]] = {}
        self._as_numbers: set[str] = set()
        lines = []
        for key, text in _typed_lines(self._entry):
            try:
                lines += self._line(key, text, known) if has_latex(text) else [(key, text)]
            except InputError:
                if known.is_sure:
                    raise
        lines += self.notes.added
        plain = {**self._entry, "holds": "0 <= 1"} if "holds" in self._entry else {**self._entry}
        plain |= {key: text for key, text in lines if key in ("holds", "probability")}
        plain |= {key: [text for own, text in lines if own == key] for key in ("let", "where")}
        plain["let"] = _merged(
            plain["let"],
            [text for key, text in lines if key == "implied"],
            self._shared,
            self._sequences,
        )
        for key in (key for key in _OF_NAMES if key in self._entry and key != "limits"):
            own = (text for own, text in lines if own == key)
            plain[key] = [*dict.fromkeys([*(self._name(x, known) for x in self._entry[key]), *own])]
        limits = {self._name(x, known): end for x, end in self._entry.get("limits", {}).items()}
        added = (text.rsplit(" ", 1) for key, text in lines if key == "limits")
        if limits := limits | {name: LIMITS[end] for name, end in added}:
            plain["limits"] = limits
        return plain

    def _name(self, text: str, known: Known) -> str:
        found = self._line("probability", text, known)[0][1] if has_latex(text) else text
        return found.strip()

    def _line(self, key: str, text: str, known: Known) -> list[Line]:
        if len(text) > _LONGEST:
            raise InputError(
                f"The formula has {len(text):,} characters, and the limit is {_LONGEST:,}."
            )
        reader = LineReader(known, self.notes, known.loose.get(text, set()))
        reader.has_a_probability = "probability" in self._entry
        parts = stretches(text)
        plain = " ".join(part.text for part in parts if not part.is_latex)
        ranged = re.findall(r"\bfor\s+(\w+(?:\s*,\s*\w+)*)\s+in\b", plain)
        line, others = "", []
        with reader.binding(dict.fromkeys(re.findall(r"\w+", " ".join(ranged)), ())):
            for place, part in enumerate(parts):
                piece, more = (
                    self._stretch(reader, key, parts, place) if part.is_latex else (part.text, [])
                )
                line += " " * bool(re.match(r"\w\w", line[-1:] + piece[:1])) + piece
                others += more
        for span in re.finditer(
            r"\bfor\s+(\w+)\s+in\s+([^.]+?)\.\.(.+?)(?=\s+for\b|\s+if\b|\)|$)", plain
        ):
            reader.note_sequences(span[1], (span[2].strip(), span[3].strip()), 0)
        lines = [(key, line.strip())] * bool(line.strip()) + others
        self._loose[key, text] = set().union(*(free_names(x) for _, x in lines))
        indexed = set().union(*(free_names(use.subscript) for use in reader.uses))
        self._as_numbers |= self._loose[key, text] - indexed if key != "let" else set()
        return [
            (
                own,
                with_spans(self._ranged(reader, own, x)) if own in ("let", "where", "holds") else x,
            )
            for own, x in lines
        ]

    def _stretch(
        self, reader: LineReader, key: str, parts: Sequence[Stretch], place: int
    ) -> tuple[str, list[Line]]:
        """Its own text, and the lines that it adds elsewhere."""
        latex, before = parts[place].text, parts[place - 1].text.rstrip()
        is_alone = len(parts) == 3 and not (before or parts[-1].text.strip())
        try:
            items = items_of(latex)
            if key == "let" and before.endswith(("~", "∼")):
                return reader.law(items), []
            if key == "let" and before.endswith(":"):
                members = reader.set_of(items)
                if members.conditions or not members.kind:
                    raise Refusal(r"is no type. Write the whole line as in $x \in [0, 1]$.")
                return members.kind, []
            if (
                key == "let"
                and not before
                and parts[place + 1].text.lstrip()[:1] in (":", "~", "∼")
                and not has(items, signs.LINKS)
            ):
                return reader.heads(items), []
            if key == "probability" or not (
                has(items, {*signs.LINKS, r"\subset"}) or (is_alone and key != "probability")
            ):
                value = reader.formula(items)
                is_a_head = key == "let" and not before
                return value.text if is_alone or is_a_head else value.at(ATOM), []
            lines = reader.lines(items, key)
            own = [text for name, text in lines if name == key and not is_alone]
            if not is_alone and (not own or (key == "let" and own[1:])):
                raise Refusal("cannot be joined to the text around it. Give it a line of its own.")
            return " and ".join(own), [line for line in lines if is_alone or line[0] != key]
        except Refusal as refusal:
            raise refusal.quoting(latex) from None
        finally:
            if self.notes.unsized and not hasattr(self, "unsized"):
                self.unsized = self.notes.unsized[0], latex

    def _ranged(self, reader: LineReader, key: str, line: str) -> str:
        """An index that is left free stands for each of its values, as in a_i > 0."""
        known = reader.known
        if key == "let" and re.match(r"\w+\(", line):
            return line
        for name in sorted(free_names(line) - {*known.sizes}):
            ends = reader.extent_of(name)
            if not ends or known.is_declared(name) or (name in known.fixed and key != "let"):
                continue
            if key == "where" and name in known.in_the_claim and known.is_sure:
                raise InputError(
                    f"{name} may be one index or each. End the hypothesis with a range, "
                    rf"as in \forall {name} \in [n], or declare {name} in let."
                )
            typed = next(x for x in re.findall(r"\w+", line) if spelled(x) == name)
            line += " for {} in {}..{}".format(typed, *ends)
        return line

    def _learnt(self, plain: Mapping[str, Any], known: Known) -> Known:
        own = _declared(plain["let"])
        texts = [text for key, text in _typed_lines(plain) if key != "let"]
        listed = [name for key in _OF_NAMES for name in plain.get(key, ())]
        typed = [text for _, text in _typed_lines(self._entry)]
        outside = [x.text for text in typed for x in _safe_stretches(text) if not x.is_latex]
        bounded = (
            x for text in plain["where"] for x in re.findall(r"(?:^|, )(\w+)(?= [<>=i,]|,)", text)
        )
        named = {*listed, *bounded, *re.findall(r"[^\W\d]\w*", " ".join(outside))}
        plain_names = (
            free_names(text)
            for key, text in _typed_lines(self._entry)
            if key != "let" and not has_latex(text)
        )
        known = replace(
            known,
            let=[*(x for x in self._shared if not heads_of(x)[0].keys() & own), *plain["let"]],
            texts=texts,
            listed=listed,
            loose={text: names for (_, text), names in self._loose.items()},
            in_the_claim=frozenset().union(
                *(x for (key, _), x in self._loose.items() if key == "holds")
            ),
            fixed=frozenset(self._as_numbers).union(*plain_names),
            named=frozenset(map(spelled, named)),
            indexed=frozenset(spelled(text) for key, text in self.notes.added if key == "indexed"),
        )
        self._sequences = {name: x for name, x in self._sequences.items() if not known.has_vectors}
        for name, ends in self.notes.sequences.items():
            is_a_stranger = not (
                known.is_declared(name) or known.has_namesakes(name) or known.has_vectors
            )
            if (
                len(ends) == 1
                and (span := next(iter(ends)))
                and is_a_stranger
                and not known.has_draws
            ):
                self._sequences[name] = "{}[{}..{}]: real".format(name, *span)
        return known


def _safe_stretches(text: str) -> list[Stretch]:
    with suppress(InputError):
        return stretches(text)
    return []


def _merged(
    let: Sequence[str], implied: Sequence[str], shared: Sequence[str], sequences: Mapping[str, str]
) -> list[str]:
    """A name may be given its type in one place, and its law in another."""
    lines = [*dict.fromkeys(let)]
    for line in (*implied, *sequences.values()):
        heads, rest = heads_of(line)
        taken = _declared([*lines, *shared])
        lines += (f"{head}{rest}" for name, head in heads.items() if name not in taken)
    for typed in [x for x in lines if re.fullmatch(r":[^~∼]*", heads_of(x)[1].strip())]:
        heads, kind = heads_of(typed)
        for drawn in [x for x in lines if heads_of(x)[0].keys() == heads.keys() and x != typed]:
            own, law = heads_of(drawn)
            if (
                law.lstrip().startswith("~")
                and " for " not in law
                and all(_covers(own[x], heads[x], kind) for x in heads)
            ):
                lines[lines.index(typed)] = f"{typed} {law.strip()}"
                lines.remove(drawn)
                break
    return lines


def _covers(drawn: str, typed: str, kind: str) -> bool:
    """Are the draws the whole object, or each of its entries?"""
    spans = [re.findall(r"[^\[\],]+\.\.[^\[\],]+", x.replace(" ", "")) for x in (drawn, typed)]
    sizes = kind.replace(" ", "").partition("(")[2][:-1].split(",")
    return spans[0] in (spans[1], [*spans[1], *(f"1..{size}" for size in sizes)])
