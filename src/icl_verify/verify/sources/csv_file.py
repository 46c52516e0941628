"""Reads CSV as people save it: any usual separator or encoding, titles, blank rows."""

import csv
import itertools
import re
import sys
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from icl_verify.errors import InputError
from icl_verify.files import decoded, printable, read_text
from icl_verify.verify.sources.sheet import Sheet, matching, missing_column

STDIN = Path("-")

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_LINES_SEARCHED = 200  # for the header
_CHUNK = 20_000  # rows that are held as Python objects at a time

_Row = tuple[int, list[str]]


class _Header(NamedTuple):
    separator: str
    row: int
    names: list[str]


def read_sheet(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] | None = None,
    *,
    decimal: str | None = None,
) -> Sheet:
    """Keeps the `required` columns and the `optional` ones, or else all."""
    name = "the input" if path == STDIN else printable(path.name)
    text = decoded(sys.stdin.buffer.read(), name) if path == STDIN else read_text(path)
    header = _find_header(text, name, required)
    wanted = {
        column for name in (*required, *(optional or ())) for column in matching(name, header.names)
    }
    for column in wanted:
        if header.names.count(column) > 1:
            raise InputError(f"{name} has two columns called {column!r}. Rename one.")
    kept = wanted if optional is not None else set(filter(None, header.names))
    places = {column: place for place, column in enumerate(header.names) if column in kept}
    notes = []
    if header.separator != ",":
        notes.append(f"Its columns are separated by {_SEPARATORS[header.separator]}.")
    if header.row > 1:
        notes.append(f"Its header is row {header.row}.")

    numbers, *columns = _columns(_body(text, name, header, notes), list(places.values()))
    return Sheet(name, numbers, dict(zip(places, columns, strict=True)), decimal, notes)


def _columns(body: Iterator[_Row], places: Sequence[int]) -> list[NDArray[Any]]:
    """The rows' numbers, then the cells at each of `places`."""
    parts, text = [], np.dtypes.StringDType()
    while True:
        # No row is kept as a list, so the garbage collector has nothing to walk.
        numbers, cells = [], list[str]()
        for number, row in itertools.islice(body, _CHUNK):
            numbers.append(number)
            cells += map(row.__getitem__, places)
        columns = (np.array(cells[at :: len(places)], text) for at in range(len(places)))
        parts.append([np.array(numbers, np.intp), *map(np.strings.strip, columns)])
        if len(numbers) < _CHUNK:
            return [np.concatenate(chunks) for chunks in zip(*parts, strict=True)]


def _rows(text: str, separator: str) -> Iterator[_Row]:
    """Those that are not blank, numbered as a spreadsheet numbers them."""
    lines = (match[0] for match in re.finditer(r"[^\r\n]*(?:\r*\n|\r)|[^\r\n]+", text))
    if separator == " ":
        lines = (line.strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return (row for row in enumerate(reader, 1) if any(map(str.strip, row[1])))


def _find_header(text: str, name: str, required: Sequence[str]) -> _Header:
    """The row with most of the required names. Among equals, the likeliest to head a table."""
    candidates = []
    for rank, separator in enumerate(_SEPARATORS):
        try:
            rows = list(itertools.islice(_rows(text, separator), _LINES_SEARCHED))
        except csv.Error:
            continue
        widths = Counter(len(row) for _, row in rows)
        for number, row in rows:
            names = [" ".join(cell.split()) for cell in row]
            names[0] = names[0].removeprefix("#").strip()
            found = sum(bool(matching(column, names)) for column in required)
            fits = widths[len(row)] > len(rows) / 2 and len(row) > 1
            candidates.append(((found, fits, -rank, -number), _Header(separator, number, names)))
    if not candidates:
        raise InputError(
            f"{name} is empty, or is not CSV. It needs a header, then rows of numbers."
        )
    _, header = max(candidates)
    _require(name, required, header.names)
    return header


def _require(source: str, required: Sequence[str], names: Collection[str]) -> None:
    for column in required:
        if not matching(column, names):
            raise missing_column(source, column, list(filter(None, names)))


def _body(text: str, name: str, header: _Header, notes: list[str]) -> Iterator[_Row]:
    width, number, passed_over = len(header.names), header.row, []
    try:
        for number, row in _rows(text, header.separator):
            if number <= header.row:
                continue
            if row == header.names or (len(row) != width and row[0].startswith("#")):
                passed_over.append(number)
                continue
            if len(row) != width:
                if any(map(str.strip, row[width:])):
                    raise InputError(
                        f"{name}, row {number} has {len(row)} values under {width} columns. "
                        "Put quotes around any value that has the separator in it."
                    )
                row += [""] * (width - len(row))
            yield number, row
    except csv.Error as error:
        raise InputError(
            f"{name} cannot be read after row {number}: {error}. Look for an unclosed quote."
        ) from None
    if passed_over:
        rows = ", ".join(map(str, passed_over[:5])) + ", ..." * (len(passed_over) > 5)
        notes.append(f"Comments and repeated headers are left out: row {rows}.")
