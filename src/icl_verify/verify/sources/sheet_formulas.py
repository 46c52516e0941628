"""Formulas in a sheet's columns: a derived column, and the conditions that choose rows."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
from sympy import Expr, Rel

from icl_verify.errors import InputError
from icl_verify.theory.conditions import RELATIONS
from icl_verify.theory.language import parsing
from icl_verify.theory.language.names import Names
from icl_verify.theory.language.row_filters import TextFilter, split_filters
from icl_verify.theory.language.tokens import standing_alone
from icl_verify.verify.measured.estimates import Array
from icl_verify.verify.measured.measurements import Mask
from icl_verify.verify.numeric.floats import numerically
from icl_verify.verify.sources import numerals
from icl_verify.verify.sources.column_names import as_header, matching, missing_column
from icl_verify.verify.sources.sheet import Sheet

_BARE_WORD = re.compile(r"\s*(`[^`]+`|[^\W\d]\w*)\s*(==|=|!=|≠)\s*([^\s=]+)\s*")
_SIZE = re.compile(r"(?<![\w.])[\d.]+([kKMBGT])\b")


def names_in(texts: Iterable[str]) -> list[str]:
    """Each text, and all in it that may be the name of a column."""
    found = []
    for text in texts:
        filters, formulas = split_filters(text)
        found += [text, *(condition.column for condition in filters)]
        for formula in formulas:
            with suppress(InputError):
                found += sorted(name.strip("`") for name in standing_alone(formula))
    return list(dict.fromkeys(found))


def formula_in(sheet: Sheet, text: str) -> Expr | None:
    """None if the text is the name of a column."""
    if matching(text, sheet.columns):
        return None
    names = _names(sheet, text)
    try:
        formula = names.lowering().value(parsing.formula(text, names.is_variable))
        if headers_of(sheet, formula):
            return formula
    except InputError:
        is_a_name = difflib.get_close_matches(text, sheet.columns, n=1, cutoff=0.85)
        if re.search(r"[-+*/^(`]", text) and not is_a_name:
            raise
    raise missing_column(sheet.name, text, list(sheet.columns))


def _names(sheet: Sheet, text: str) -> Names:
    with suppress(InputError):
        return Names([text], listed=[name for name in ("e", "pi") if name in sheet.columns])
    return Names([])


def headers_of(sheet: Sheet, formula: Expr) -> list[str]:
    return sorted(sheet.header(symbol.name) for symbol in formula.free_symbols)


def values_of(sheet: Sheet, formula: Expr) -> Array:
    columns = {x: sheet.numbers(sheet.header(x.name)) for x in formula.free_symbols}
    return np.array(np.broadcast_to(numerically(formula, columns), len(sheet.rows)), float)


def with_column(sheet: Sheet, text: str, formula: Expr | None) -> tuple[Sheet, str]:
    """With the formula as a column of its own, and that column's header."""
    if formula is None:
        return sheet, sheet.header(text)
    header = as_header(text)
    columns = {**sheet.columns, header: values_of(sheet, formula)}
    derived = {**sheet.derived, header: headers_of(sheet, formula)}
    return replace(sheet, columns=columns, derived=derived), header


def filtered(sheet: Sheet, conditions: Sequence[str]) -> Sheet:
    """The rows that meet each condition of `fit --where`."""
    for condition in conditions:
        filters, formulas = split_filters(condition)
        sheet = with_texts(sheet, filters)
        for text in formulas:
            if word := _as_a_word(sheet, text):
                sheet = with_texts(sheet, [word])
            else:
                sheet = _kept(sheet, meeting(sheet, _comparisons(sheet, text)), as_header(text))
    return sheet


def _as_a_word(sheet: Sheet, text: str) -> TextFilter | None:
    """As in method == sgd, whose quotes a shell has eaten."""
    if not (found := _BARE_WORD.fullmatch(text)) or matching(found[3].strip("`"), sheet.columns):
        return None
    header = sheet.header(found[1].strip("`"))
    is_wordy = (np.isnan(sheet.rough_numbers(header)) & ~sheet.blank(header)).any()
    is_wordy |= sheet.columns[header].dtype.kind == "b"
    return TextFilter(header, found[2][0] == "=", found[3]) if is_wordy else None


def _comparisons(sheet: Sheet, text: str) -> list[Rel]:
    def written_out(size: re.Match[str]) -> str:
        value = numerals.value_of(size[0], ".")
        if matching(size[1], sheet.columns):
            raise InputError(
                f"{size[0]} may be a size, or a multiple of the column {size[1]}. "
                f"Write {value:g} or {size[0][:-1]}*{size[1]}."
            )
        return str(value)

    text = text if "`" in text else _SIZE.sub(written_out, text)
    names = _names(sheet, text)
    links, value = parsing.comparisons(text, names.is_variable), names.lowering().value
    if any("~" in link.relation for link in links):
        raise InputError("A condition on rows cannot hide a constant. Use <, <=, == or !=.")
    return [Rel(value(x.lhs), value(x.rhs), x.relation, evaluate=False) for x in links]


def meeting(sheet: Sheet, comparisons: Iterable[Rel]) -> Mask:
    """An empty cell meets nothing. A row is not left out for a value that is no number."""
    kept = np.ones(len(sheet.rows), bool)
    for comparison in comparisons:
        lhs, rhs = (values_of(sheet, side) for side in comparison.args)
        # 0.1 + 0.2 was logged as 0.30000000000000004.
        lhs = np.where(np.isclose(lhs, rhs, rtol=1e-12, atol=0), rhs, lhs)
        holds = RELATIONS[comparison.rel_op](lhs, rhs) & ~np.isnan(lhs - rhs)
        headers = headers_of(sheet, comparison)
        bad = {x: np.isnan(sheet.numbers(x)) & ~sheet.blank(x) & kept for x in headers}
        if any(rows.any() for rows in bad.values()):
            raise InputError(
                f"In {sheet.name}, {sheet.name_values(bad)}.\n"
                "Correct that, or compare the column with text in quotes."
            )
        kept &= holds
    return kept


def with_texts(sheet: Sheet, filters: Sequence[TextFilter]) -> Sheet:
    for condition in filters:
        header = sheet.header(condition.column)
        cells = sheet.columns[header].astype(np.dtypes.StringDType())
        spellings = condition.text, unicodedata.normalize("NFC", condition.text)
        if not (is_it := (cells == spellings[0]) | (cells == spellings[1])).any():
            seen = ", ".join(dict.fromkeys(sheet.text(header, x) for x in range(len(cells[:500]))))
            raise InputError(
                f"In {sheet.name}, {header} is never {condition.text!r}.\nIts values: {seen[:200]}."
            )
        sheet = _kept(sheet, is_it == condition.is_equal, as_header(str(condition)))
    return sheet


def _kept(sheet: Sheet, rows: Mask, condition: str) -> Sheet:
    if not rows.any():
        raise InputError(f"No row of {sheet.name} meets {condition!r}. Check it against the file.")
    note = f"{rows.sum():,} of {len(rows):,} rows meet the condition {condition}."
    return sheet.where(np.flatnonzero(rows)).noting(note)
