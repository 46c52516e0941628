"""Splits text into a header and rows: CSV with any usual separator, Markdown, or aligned text.

Where a row could be put under the columns in two ways, it is refused.
"""

import csv
import itertools
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from icl_verify.errors import InputError
from icl_verify.verify.sources import aligned, numerals
from icl_verify.verify.sources.column_names import as_header, matching

Row = tuple[int, list[str]]  # its number, as a spreadsheet counts, and its cells

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_REMARKS = ("#", "```")  # a comment, or the fence around a pasted table
_LINES_SEARCHED = 200  # for the header
_RULE = re.compile(r"[-:=+| ─]*[-=─][-:=+| ─]*")  # as under the header of a Markdown table


class _Header(NamedTuple):
    separator: str
    row: int
    names: list[str]


def table_in(
    text: str, name: str, asked: Sequence[str], notes: list[str]
) -> tuple[list[str], Iterator[Row]]:
    header = _find_header(text, name, asked)
    if header.separator != ",":
        notes.append(f"Its columns are separated by {_SEPARATORS[header.separator]}.")
    if header.row > 1:
        notes.append(f"Its header is row {header.row}.")
    read = {" ": _spaced, "\t": _tabbed, "|": _barred}.get(header.separator, _separated)
    rows = read(text, name, header)
    names = _names(next(rows)[1])
    return names, _body(rows, name, names, notes)


def lines_of(text: str) -> Iterator[str]:
    return (match[0] for match in re.finditer(r"[^\r\n]*(?:\r*\n|\r)|[^\r\n]+", text))


def _rows(text: str, separator: str) -> Iterator[Row]:
    """Those that are not blank."""
    reader = csv.reader(lines_of(text), delimiter=separator, skipinitialspace=True)
    cells = map(aligned.words, lines_of(text)) if separator == " " else reader
    return (row for row in enumerate(cells, 1) if "".join(row[1]).strip())


def _names(row: Iterable[str]) -> list[str]:
    first, *others = map(as_header, row)
    return [first.removeprefix("#").strip(), *others]


def _find_header(text: str, name: str, asked: Sequence[str]) -> _Header:
    """The row with most of the names. Among equals, the likeliest to head a table."""
    candidates = []
    for rank, separator in enumerate(_SEPARATORS):
        try:
            rows = list(itertools.islice(_rows(text, separator), _LINES_SEARCHED))
        except csv.Error:
            continue
        widths = Counter(len(row) for _, row in rows)
        for number, row in rows:
            names = _names(map(_unadorned, row) if separator == "|" else row)
            options = set(names)
            if separator == " ":  # a name may be several words
                options = {" ".join(names[at : at + n]) for at in range(40) for n in (1, 2, 3)}
            found = sum(bool(matching(column, options)) for column in asked)
            fits = widths[len(row)] > len(rows) / 2 and len(row) > 1
            is_prose = separator == " " and not _heads_numbers(rows, number)
            key = found * (not is_prose), fits, -rank, -number
            candidates.append((key, _Header(separator, number, names)))
    if not candidates:
        raise InputError(
            f"{name} is empty, or is not CSV. It needs a header, then rows of numbers."
        )
    return max(candidates)[1]


def _heads_numbers(rows: Sequence[Row], number: int) -> bool:
    """A title can mention the columns too, but no row of numbers follows it."""
    below = (row for at, row in rows if at > number and not _is_a_rule(row))
    row = next((row for row in below if not row[0].startswith(_REMARKS)), ["0", "0"])
    return sum(map(_is_a_number, row)) > 1


def _is_a_number(cell: str) -> bool:
    return not all(math.isnan(numerals.value_of(cell.strip(), mark)) for mark in ".,")


def _is_a_rule(row: Sequence[str]) -> bool:
    return bool(_RULE.fullmatch("".join(row)))


def _unadorned(cell: str) -> str:
    """Without Markdown's bold, code and mathematics marks."""
    return cell.strip().strip("*`$").replace("\\_", "_")


def _separated(text: str, name: str, header: _Header) -> Iterator[Row]:
    """From the header on."""
    number, separator = header.row, header.separator
    has_quotes = '"' in text
    try:
        for number, row in _rows(text, separator):
            if number < header.row:
                continue
            if has_quotes and _swallows_a_row(separator.join(row), separator):
                raise InputError(
                    f"{name}, row {number} opens a quote that takes in the rows after it. "
                    "Close the quote, or remove it."
                )
            yield number, row
    except csv.Error as error:
        raise InputError(
            f"{name} cannot be read after row {number}: {error}. Look for an unclosed quote."
        ) from None


def _swallows_a_row(record: str, separator: str) -> bool:
    """A note may have several lines, but they do not have numbers where its row has them."""
    if "\n" not in record and "\r" not in record:
        return False
    first, *others = (line.split(separator) for line in record.splitlines())
    places = [at for at, cell in enumerate(first) if _is_a_number(cell)]
    return any(
        len(row) >= max(2, len(first) - 1)
        and 2 * sum(_is_a_number(row[at]) for at in places if at < len(row)) > len(places)
        for row in others
    )


def _barred(text: str, name: str, header: _Header) -> Iterator[Row]:
    """A Markdown table ends where its bars do."""
    rows = _separated(text.replace("\\|", "¦"), name, header)
    start = list(itertools.islice(rows, 2))
    is_markdown = _is_a_rule(start[-1][1])
    for number, row in itertools.chain(start, rows):
        if is_markdown and len(row) == 1:
            yield number, ["#"]
        else:
            yield number, list(map(_unadorned, row)) if is_markdown else row


def _tabbed(text: str, name: str, header: _Header) -> Iterator[Row]:
    """Tabs may be doubled to line the columns up, and then mark no empty cell."""
    titled = [at for at, cell in enumerate(header.names) if cell]

    def is_astray(row: list[str]) -> bool:
        return any(
            cell.strip() for at, cell in enumerate(row) if at > titled[0] and at not in titled
        )

    def rows() -> Iterator[Row]:
        return _separated(text, name, header)

    is_padded = "\t\t" in text and any(
        is_astray(row) and sum(map(bool, row)) == len(titled) for _, row in rows()
    )
    if not is_padded:
        return rows()
    return _even(((number, list(filter(str.strip, row))) for number, row in rows()), name)


def _spaced(text: str, name: str, header: _Header) -> Iterator[Row]:
    def lines() -> Iterator[tuple[int, str]]:
        numbered = itertools.islice(enumerate(lines_of(text), 1), header.row - 1, None)
        return ((number, line.expandtabs().rstrip()) for number, line in numbered if line.strip())

    _, title = next(lines())
    title = re.sub(r"^(\s*)#", r"\1 ", title)
    titles = set(title.split())

    def is_plain(line: str) -> bool:
        is_remark = line.lstrip().startswith(_REMARKS) or _RULE.fullmatch(line)
        return not (is_remark or titles.issuperset(line.split()))

    split = aligned.splitter(title, (line for _, line in lines() if is_plain(line)))
    rows = (
        (number, split(line) if is_plain(line) else _by_wide_gaps_or_words(line, len(split(title))))
        for number, line in itertools.islice(lines(), 1, None)
    )
    return _even(itertools.chain([(header.row, split(title))], rows), name)


def _by_wide_gaps_or_words(line: str, width: int) -> list[str]:
    """A line that took no part in finding the columns: a rule, a comment, or another header."""
    if line.lstrip().startswith(_REMARKS):
        return ["#"]
    cells = aligned.by_wide_gaps(line)
    return cells if len(cells) == width else line.split()


def _even(rows: Iterator[Row], name: str) -> Iterator[Row]:
    """With nothing to mark an empty cell, a short row can lack only words at its end."""
    yield (header := next(rows))
    width, short = len(header[1]), dict[tuple[bool, ...], int]()
    whole: set[tuple[bool, ...]] = set()
    for count, (number, row) in enumerate(rows):
        if not (row[0].startswith(_REMARKS) or len(row) > width):
            if len(row) < width and not _is_a_rule(row):
                short.setdefault(tuple(map(_is_a_number, row)), number)
            elif len(row) == width and (count < _LINES_SEARCHED or short):
                whole.add(tuple(map(_is_a_number, row)))
        yield number, row
    for kinds, number in short.items():
        if any(kinds) and (*kinds, *[False] * (width - len(kinds))) not in whole:
            raise InputError(
                f"{name}, row {number} has {len(kinds)} values under {width} names, and nothing "
                "shows which is missing. Line the columns up, or separate them by commas."
            )


def _body(rows: Iterator[Row], name: str, names: list[str], notes: list[str]) -> Iterator[Row]:
    known, width = set(filter(None, names)), len(names)
    order: list[int] | None = None  # of the columns, under a later header
    passed_over, short = list[int](), list[int]()
    for count, (number, row) in enumerate(rows):
        if (len(row) != width or not count) and _is_a_rule(row):
            continue
        if len(row) != width and row[0].startswith(_REMARKS):
            passed_over.append(number)
            continue
        if not known.isdisjoint(row) and _is_a_header(titles := _names(row), known):
            passed_over.append(number)
            if titles != names or order:
                order, width = [titles.index(x) if x in titles else -1 for x in names], len(titles)
                notes.append(f"From row {number} on, the columns follow the header on that row.")
            continue
        if len(row) != width:
            if any(map(str.strip, row[width:])):
                raise InputError(
                    f"{name}, row {number} has {len(row)} values under {width} columns. "
                    "Put quotes around any value that has the separator in it."
                )
            short += [number] * any(names[len(row) :])
            row += [""] * (width - len(row))
        elif row[width // 2].startswith((":-", "--")) and _is_a_rule(row):
            continue
        yield number, row if order is None else ["" if at < 0 else row[at] for at in order]
    if passed_over:
        notes.append(f"Comments and repeated headers are left out: row {_listed(passed_over)}.")
    if short:
        notes.append(f"Where a row is short, its last cells count as empty: row {_listed(short)}.")


def _is_a_header(cells: Sequence[str], known: set[str]) -> bool:
    return len(known.intersection(cells)) >= min(2, len(known)) and (
        known.issubset(cells) or not any(map(_is_a_number, cells))
    )


def _listed(numbers: Sequence[int]) -> str:
    return ", ".join(map(str, numbers[:5])) + ", ..." * (len(numbers) > 5)
