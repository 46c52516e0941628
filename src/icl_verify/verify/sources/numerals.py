"""Reads numbers as people write them: 1.5, 1,5, 1,500.25, 1 500, 12%."""

import contextlib
import math
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from icl_verify.verify.measured.estimates import Array

Texts = NDArray[Any]

_OTHER = {".": ",", ",": "."}
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}([{other}'’ \xa0\u202f]\d{{3}})+(\{mark}\d*)?")
    for mark, other in _OTHER.items()
}
_SAMPLE = 5000


def value_of(text: str, mark: str) -> float:
    """NaN if `text` is no number with that decimal mark."""
    text, scale = text.replace("−", "-"), 1
    if text.endswith("%"):
        text, scale = text[:-1].rstrip(), 100
    if _GROUPED[mark].fullmatch(text):
        text = re.sub(rf"[^-\d{mark}]", "", text)
    if _OTHER[mark] in text or "_" in text:
        return math.nan
    try:
        return float(text.replace(",", ".")) / scale
    except ValueError:
        return math.nan


def values_of(texts: Texts, mark: str) -> Array:
    if not any((np.strings.find(texts, sign) >= 0).any() for sign in (_OTHER[mark], "_")):
        with contextlib.suppress(ValueError):
            return (texts if mark == "." else np.strings.replace(texts, ",", ".")).astype(float)
    return np.fromiter((value_of(text, mark) for text in texts), float, len(texts))


def _readings(texts: Texts) -> Iterable[tuple[str, float, float]]:
    marked = texts[(np.strings.find(texts, ",") >= 0) | (np.strings.find(texts, ".") >= 0)]
    sample = marked[:: -(-len(marked) // _SAMPLE) or 1]
    return ((text, value_of(text, "."), value_of(text, ",")) for text in sample)


def evident_marks(texts: Texts) -> set[str]:
    """The decimal marks without which some value would be no number."""
    return {
        "," if math.isnan(with_point) else "."
        for _, with_point, with_comma in _readings(texts)
        if math.isnan(with_point) != math.isnan(with_comma)
    }


def ambiguous_value(texts: Texts) -> str | None:
    """One such as 1,500. A point alone is taken as a decimal point."""
    found = (text for text, *both in _readings(texts) if "," in text and not np.isnan(both).any())
    return next(found, None)
