"""Reads the keys of one claim into a statement."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sympy import Symbol

from icl_verify.errors import InputError, unknown_name
from icl_verify.files import printable
from icl_verify.theory.claims import InWords
from icl_verify.theory.language.latex.claims import in_plain, uses_latex
from icl_verify.theory.language.lemmas import lemma_statement, read_lemma
from icl_verify.theory.language.outlines import outline
from icl_verify.theory.language.row_filters import TextFilter
from icl_verify.theory.language.shared_lines import SharedLines
from icl_verify.theory.language.statements import StatementReader, is_measured
from icl_verify.theory.language.tokens import is_a_draw
from icl_verify.theory.language.vocabulary import is_about_objects
from icl_verify.theory.objects.terms import Lemma
from icl_verify.theory.statement import LIMITS, Paper, Statement

_PROSE = ("notes", "departures", "unread")
_LISTS = ("let", "where", "integers", "constants", "exists", "measured", "rests_on", *_PROSE)
_ON_DATA = ("unit", "decimal", "tolerance", "margin", "last", "best", "highest", "measured")
_OF_A_REPAIR = ("suffices", "was_meant")
_NOT_INHERITED = (
    "source",
    "label",
    "text",
    "unread",
    "notes",
    "departures",
    "defence",
    "rests_on",
    "reading",
)
_OF_AN_OUTLINE = ("largest", "reading")
_KEYS = (
    *("name", "title", "holds", "data", "experiment", "probability", "method", "source"),
    *("draft", "label", "text"),
    *("limits", "corrected", "defence", "derived", *_LISTS, *_ON_DATA, *_OF_A_REPAIR),
)


@dataclass(frozen=True, kw_only=True)
class Written:
    """One [[claim]]."""

    statement: Statement
    corrected: "Written | None"
    uses_eulers_number: bool
    data: Path | None
    experiment: str | None
    filters: Sequence[TextFilter]
    measured: Sequence[Symbol]
    unit: str | None
    decimal: str | None
    tolerance: float | None
    margin: float | None
    last: str | None
    best: str | None
    highest: bool | None
    keys: Mapping[str, Any]

    def as_lemma(self) -> Lemma:
        """Any claim with no data can be read as one."""
        return self.statement.lemma or read_lemma(self.keys, is_inherited=True)


def read_claim(
    name: str,
    given: Mapping[str, Any],
    folder: Path = Path(),
    *,
    paper: Paper | None = None,
    shared: SharedLines | None = None,
    is_inherited: bool = False,
) -> Written:
    """What it rests on is left to its file."""
    own = {key: value for key, value in given.items() if key != "corrected"}
    has_a_glossary = bool(paper and paper.notation)  # and so may repair a statement in Python
    if not (is_inherited or has_a_glossary) and (
        odd := [key for key in _OF_A_REPAIR if key in own]
    ):
        raise InputError(f"{odd[0]} is about a corrected form. Put it under [claim.corrected].")
    extras = {key: own[key] for key in _OF_AN_OUTLINE if key in own and has_a_glossary}
    plain = {key: value for key, value in own.items() if key not in extras}
    shared, typed = shared or SharedLines(), _with_types(plain)
    if "holds" not in typed:
        return _unformulated(name, typed, given, paper)
    entry = shared.added_to(in_plain(typed, shared.let))
    _require_a_fit(entry, own)
    is_inherited |= entry.get("draft", False)  # a draft may declare more than it has come to use
    reader, corrected = None, None
    if paper and has_a_glossary:
        readings = {
            title: _variant(name, own, changes, folder, paper, shared).statement
            for title, changes in extras.get("reading", {}).items()
        }
        statement = outline(name, {"largest": []} | entry | extras, paper)
        statement = replace(statement, readings=readings)
    else:
        with _saying_back(typed, entry):
            if is_about_objects(entry):
                statement = lemma_statement(name, entry, is_inherited=is_inherited)
            else:
                reader = StatementReader(entry, is_inherited=is_inherited)
                statement = reader.statement(name)
    if "corrected" in given:
        corrected = _variant(f"{name} (corrected)", own, given["corrected"], folder, paper, shared)
    return Written(
        statement=_in_words(statement, entry, paper, corrected),
        corrected=corrected,
        uses_eulers_number=reader is not None and "e" in reader.names.read_as_numbers,
        data=folder / Path(entry["data"]).expanduser() if "data" in entry else None,
        experiment=entry.get("experiment"),
        filters=reader.filters if reader else (),
        measured=reader.symbols(entry["measured"], "measured") if reader else (),
        keys=entry,
        **{key: entry.get(key) for key in _ON_DATA if key != "measured"},
    )


def _unformulated(
    name: str, entry: Mapping[str, Any], given: Mapping[str, Any], paper: Paper | None
) -> Written:
    """A draft that has only its text so far."""
    if odd := [key for key in ("corrected", "data", "experiment", *_ON_DATA) if key in given]:
        raise InputError(f"{odd[0]} needs a formula. Add a line: holds = '...'")
    text = " ".join(printable(entry.get("text", "")).split()) or "It has no formula yet."
    statement = Statement(
        label=name,
        title=name,
        claim=InWords(text),
        given=[printable(line) for line in (*entry["let"], *entry["where"])],
    )
    return Written(
        statement=_in_words(statement, entry, paper, None),
        corrected=None,
        uses_eulers_number=False,
        data=None,
        experiment=None,
        filters=(),
        measured=(),
        keys=entry,
        **{key: None for key in _ON_DATA if key != "measured"},
    )


@contextmanager
def _saying_back(typed: Mapping[str, Any], plain: Mapping[str, Any]) -> Iterator[None]:
    """An error quotes the plain language, which whoever typed LaTeX has not seen."""
    try:
        yield
    except InputError as error:
        if not uses_latex(typed):
            raise
        lines = "; ".join([*plain["let"], *plain["where"], plain["holds"]])
        raise InputError(f"{error}\nThe LaTeX was read as: {printable(lines)[:400]}") from None


def _in_words(
    statement: Statement, entry: Mapping[str, Any], paper: Paper | None, corrected: Written | None
) -> Statement:
    """With all that is said about the claim, and is no part of it."""
    said = {key: printable(entry.get(key, "")) for key in ("title", "source", "defence", "derived")}
    run = printable(entry.get("experiment", ""))
    label, text = (" ".join(printable(entry.get(key, "")).split()) for key in ("label", "text"))
    notes, departures, unread = ([*map(printable, entry[key])] for key in _PROSE)
    return replace(
        statement,
        paper=paper,
        corrected=corrected.statement if corrected else None,
        title=" ".join(said["title"].split()) or statement.label,
        source=", ".join(filter(None, [said["source"], label and f"labelled {label}"])),
        printed=text,
        is_draft=entry.get("draft", False),
        defence=said["defence"],
        derived=said["derived"],
        notes=[*notes, *filter(None, [said["derived"]])],
        departures=[*departures, *(f"This was left out: {x}" for x in unread if "holds" in entry)],
        suffices=entry.get("suffices"),
        was_meant=entry.get("was_meant", False),
        measured_in=f"the experiment {run}" if run else entry.get("data", ""),
    )


def _variant(
    name: str,
    printed: Mapping[str, Any],
    changes: Any,
    folder: Path,
    paper: Paper | None,
    shared: SharedLines | None,
) -> Written:
    differs = isinstance(changes, dict) and changes.keys() - {*_OF_A_REPAIR}
    if not differs or {"name", "corrected"} & changes.keys():
        raise InputError(
            "Under a line [claim.corrected], give the keys that differ, such as holds or where."
        )
    keys = {key: value for key, value in printed.items() if key not in _NOT_INHERITED} | changes
    try:
        return read_claim(name, keys, folder, paper=paper, shared=shared, is_inherited=True)
    except InputError as error:
        raise InputError(f"In its corrected form: {error}") from None


def as_texts(key: str, value: Any) -> list[str]:
    value = [value] if isinstance(value, str) else value
    if not (isinstance(value, list) and all(isinstance(item, str) for item in value)):
        raise InputError(f'{key} must be a list of texts, such as {key} = ["..."].')
    return value


def _with_types(given: Mapping[str, Any]) -> dict[str, Any]:
    """With every list present, and each value of the right type."""
    entry: dict[str, Any] = {"limits": {}, **{key: [] for key in _LISTS}}
    for key, value in given.items():
        if key not in _KEYS:
            raise unknown_name(key, _KEYS)
        if key in _LISTS:
            value = as_texts(key, value)
        elif key == "limits":
            if not isinstance(value, dict) or any(str(end) not in LIMITS for end in value.values()):
                raise InputError('limits must be such as: limits = {eps = 0, n = "infinity"}')
            value = {name: LIMITS[str(end)] for name, end in value.items()}
        elif key in ("tolerance", "margin"):
            if type(value) not in (int, float) or not 0 <= value <= 10:
                raise InputError(f"{key} must be a number from 0 to 10, such as 0.05.")
        elif key in ("highest", "draft", *_OF_A_REPAIR):
            if not isinstance(value, bool):
                raise InputError(f"{key} must be true or false.")
        elif key == "probability" and isinstance(value, float | int):
            value = str(value)
        elif not isinstance(value, str):
            raise InputError(f'{key} must be text in quotes: {key} = "..."')
        entry[key] = value
    if "holds" not in entry and not entry.get("draft"):
        raise InputError('It claims nothing. Add a line such as: holds = "error <~ 1/sqrt(n)"')
    return entry


def _require_a_fit(entry: Mapping[str, Any], given: Mapping[str, Any]) -> None:
    """Each key has to have an effect beside the others."""
    if "data" in entry and "experiment" in entry:
        raise InputError("It has both data and an experiment. Keep one.")
    if entry["exists"] and is_measured(entry):
        raise InputError("With data, hide the constant by writing <~ or >~, and remove exists.")
    if "decimal" in entry and "experiment" in entry:
        raise InputError("decimal is about a file of data. Remove it.")
    if "highest" in entry and "best" not in entry:
        raise InputError('highest says how to choose the best. Add a line such as: best = "lr"')
    if entry.get("margin") == 0:
        raise InputError("No data can rule out a difference of 0. Give a margin above it.")
    has_draws = any(map(is_a_draw, entry["let"]))
    if "method" in entry and not (has_draws and entry["method"] == "sampling"):
        raise InputError('A claim with a random name takes method = "sampling". Else remove it.')
    for key in ("probability", *_ON_DATA):
        is_of_draws = key in ("probability", "tolerance") and has_draws
        if key in given and not is_measured(entry) and not is_of_draws:
            other = ', or a law in let, such as "X ~ normal(0, 1)"' * (key == "probability")
            raise InputError(f'{key} is about measurements. Add a line: data = "runs.csv"{other}')
