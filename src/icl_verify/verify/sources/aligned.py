"""Splits lines whose columns are separated by spaces, where a cell may have a space or be empty."""

import re
from collections.abc import Callable, Collection, Iterable
from itertools import pairwise

Splitter = Callable[[str], list[str]]

_WORD = re.compile(r'"([^"]*)"(?!\S)|(\S+)')
_WIDE_GAP = re.compile(r" {2,}")


def words(line: str) -> list[str]:
    if '"' not in line:
        return line.split()
    return [quoted or bare for quoted, bare in _WORD.findall(line)]


def splitter(header: str, body: Iterable[str]) -> Splitter:
    """By words, unless the way in which the lines are padded tells otherwise."""
    # Lines of one shape split alike, and a long file has few shapes.
    digits = str.maketrans("123456789", "0" * 9)
    shapes = {line.translate(digits).rstrip() for line in body}
    if not any(_WIDE_GAP.search(line.strip()) for line in (header, *shapes)):
        return words
    for split in (_by_position(header, shapes), by_wide_gaps):
        if split is None:
            continue
        heads, rows = split(header), [split(line) for line in shapes]
        if len(heads) > 1 and all(len(row) == len(heads) for row in rows):
            counts = {tuple(len(words(cell)) for cell in row) for row in (heads, *rows)}
            return words if len(counts) == 1 else _unquoting(split)
    return words


def by_wide_gaps(line: str) -> list[str]:
    return _WIDE_GAP.split(line.strip())


def _unquoting(split: Splitter) -> Splitter:
    return lambda line: [cell.strip('"') for cell in split(line)]


def _by_position(header: str, body: Collection[str]) -> Splitter | None:
    """Columns are what lies between the places that are blank on every line."""
    titled, filled = _places([header]), _places(body)
    used = titled | filled
    marks = "".join("x" if at in used else " " for at in range(max(used) + 1))
    spans: list[range] = []
    for span in (range(*found.span()) for found in re.finditer("x+", marks)):
        # The second word of a name or of a label, with nothing above or below it.
        is_spare = titled.isdisjoint(span) or filled.isdisjoint(span)
        if (
            spans
            and span.start == spans[-1].stop + 1
            and (is_spare or filled.isdisjoint(spans[-1]))
        ):
            span = range(spans.pop().start, span.stop)
        spans.append(span)
    starts = [0, *(span.start for span in spans[1:]), None]

    def split(line: str) -> list[str]:
        return [line[start:stop].strip() for start, stop in pairwise(starts)]

    is_ragged = any(_WIDE_GAP.search(cell) for line in (header, *body) for cell in split(line))
    # Only an index, as pandas and R print it, has no name. It stands beside every column.
    is_named = all(split(header)[1:]) and (
        split(header)[0] or not any(map(filled.isdisjoint, spans))
    )
    return split if is_named and not is_ragged else None


def _places(lines: Iterable[str]) -> set[int]:
    return {at for line in lines for at, character in enumerate(line) if character != " "}
