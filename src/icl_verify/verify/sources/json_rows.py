"""Reads JSON Lines, a JSON list of records, or a Hugging Face trainer_state.json, as rows."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from icl_verify.errors import InputError
from icl_verify.verify.sources.column_names import as_header, matching
from icl_verify.verify.sources.delimited import Row, lines_of

_RECORDS_SEARCHED = 20_000  # for the names that were not asked for


class _RepeatedKeyError(Exception):
    pass


def _each_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        for key, value in pairs:
            if record[key] != value:
                raise _RepeatedKeyError(key)
    return record


# Numbers stay text, as in any other table.
_DECODER = json.JSONDecoder(
    parse_float=str, parse_int=str, parse_constant=str, object_pairs_hook=_each_once
)


def is_json(text: str) -> bool:
    return bool(re.match(r'\s*(\[\s*)?\{\s*["}]', text))


def table_in(
    text: str, name: str, asked: Sequence[str], notes: list[str]
) -> tuple[list[str], Iterator[Row]]:
    keys: dict[str, None] = {}
    for count, (_, record) in enumerate(_records(text, name), 1):
        keys |= dict.fromkeys(record)
        # A metric may first be logged late in a long file.
        if count % _RECORDS_SEARCHED == 0:
            rest = [x for x in asked if not matching(x, list(map(as_header, keys)))]
            if not any(json.dumps(x.rpartition(".")[2]) in text for x in rest):
                break
    notes.append("It is read as JSON, with a row for each record.")
    rows = ((number, [x.get(key, "") for key in keys]) for number, x in _records(text, name))
    return list(map(as_header, keys)), rows


def _records(text: str, name: str) -> Iterator[tuple[int, dict[str, str]]]:
    number = 0
    try:
        whole, end = _DECODER.raw_decode(text, re.search(r"\S", text).start())  # type: ignore[union-attr]
        whole = whole.get("log_history") if isinstance(whole, dict) else whole
        if isinstance(whole, list) and not text[end:].strip():
            for number, record in enumerate(whole, 1):
                yield number, _flat(record)
            return
        for number, line in enumerate(lines_of(text), 1):
            if line.strip():
                yield number, _flat(_DECODER.decode(line))
    except _RepeatedKeyError as error:
        place = f"{name}, row {number}" if number else f"A record of {name}"
        raise InputError(
            f"{place} has two values for {error.args[0][:50]!r}. Rename one."
        ) from None
    except (ValueError, AttributeError, RecursionError) as error:
        number = number or getattr(error, "lineno", 1)
        raise InputError(
            f"{name}, row {number} is no whole JSON record, such as "
            '{"n": 10, "error": 0.3}. Correct or remove it.'
        ) from None


def _flat(record: Any, prefix: str = "") -> dict[str, str]:
    """{"val": {"loss": 1}} has the column val.loss. A null is an empty cell."""
    cells = []
    for key, value in record.items():
        if isinstance(value, str):
            cells.append((prefix + key, value if value.isascii() else as_header(value)))
        elif isinstance(value, dict):
            cells += _flat(value, f"{prefix}{key}.").items()
        else:
            cells.append((prefix + key, "" if value is None else json.dumps(value)))
    return _each_once(cells)
