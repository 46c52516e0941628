"""Reads a file of measurements into a sheet, whichever way it was saved."""

import itertools
import re
import sys
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from icl_verify.errors import InputError
from icl_verify.files import decoded, printable, read_text
from icl_verify.verify.sources import delimited, json_rows
from icl_verify.verify.sources.column_names import is_bookkeeping, matching, missing_column
from icl_verify.verify.sources.delimited import Row
from icl_verify.verify.sources.sheet import Sheet

STDIN = Path("-")

_CHUNK = 20_000  # rows that are held as Python objects at a time
_MOST_UNNAMED = 5  # columns that are kept of a file that is longer than that
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


def read_sheet(
    path: Path, required: Sequence[str], optional: Sequence[str] = (), *, decimal: str | None = None
) -> Sheet:
    """Columns that are not asked for are kept too, since they may tell runs or groups apart."""
    name = "the input" if path == STDIN else printable(path.name)
    text = decoded(sys.stdin.buffer.read(), name) if path == STDIN else read_text(path)
    text, notes = unicodedata.normalize("NFC", _COLOUR.sub("", text)), list[str]()
    reader = json_rows if json_rows.is_json(text) else delimited
    names, body = reader.table_in(text, name, [*required, *optional], notes)
    for column in required:
        if not matching(column, names):
            raise missing_column(name, column, list(filter(None, names)))
    asked = {header for column in (*required, *optional) for header in matching(column, names)}
    if twice := [header for header in asked if names.count(header) > 1]:
        raise InputError(f"{name} has two columns called {twice[0]!r}. Rename one.")
    first = list(itertools.islice(body, _CHUNK))
    places = {header: place for place, header in enumerate(names) if header}
    if len(first) == _CHUNK and (idle := _least_telling(places, asked, first)):
        places = {header: place for header, place in places.items() if header not in idle}
        notes.append(f"In so long a file, {len(idle)} of its other columns are not looked at.")
    numbers, *columns = _columns(itertools.chain(first, body), list(places.values()))
    return Sheet(name, numbers, dict(zip(places, columns, strict=True)), decimal, notes, asked)


def _least_telling(places: dict[str, int], asked: Collection[str], rows: list[Row]) -> list[str]:
    """To save memory. What counts runs or steps tells most, then gaps, then few values."""

    def rank(header: str) -> tuple[bool, bool, int]:
        values = {row[places[header]] for _, row in rows}
        return not is_bookkeeping(header), "" not in values, len(values)

    return sorted((header for header in places if header not in asked), key=rank)[_MOST_UNNAMED:]


def _columns(body: Iterator[Row], places: Sequence[int]) -> list[NDArray[Any]]:
    """The rows' numbers, then the cells at each of `places`."""
    parts: list[list[NDArray[Any]]] = [[] for _ in range(len(places) + 1)]
    while True:
        # No row is kept as a list, so the garbage collector has nothing to walk.
        numbers, cells = [], list[str]()
        for number, row in itertools.islice(body, _CHUNK):
            numbers.append(number)
            cells += map(row.__getitem__, places)
        parts[0].append(np.array(numbers, np.intp))
        for at, chunks in enumerate(parts[1:]):
            column = np.array(cells[at :: len(places)], np.dtypes.StringDType())
            chunks.append(np.strings.strip(column))
        if len(numbers) < _CHUNK:
            return [np.concatenate(parts.pop(0)) for _ in range(len(parts))]
