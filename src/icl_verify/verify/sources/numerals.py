"""Reads numbers as people write them: 1.5, 1,5, 1,500.25, 1 500, 12%, 1.3B."""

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
_SIZES = {"k": 3, "K": 3, "M": 6, "B": 9, "b": 9, "G": 9, "T": 12}
_SAMPLE = 5000


def value_of(text: str, mark: str) -> float:
    """NaN if `text` is no number with that decimal mark."""
    text, scale, power = text.replace("−", "-"), 1, ""
    if text.endswith("%"):
        text, scale = text[:-1].rstrip(), 100
    elif text[-1:] in _SIZES:
        text, power = text[:-1].rstrip(), f"e{_SIZES[text[-1]]}"
    if _GROUPED[mark].fullmatch(text):
        text = re.sub(rf"[^-\d{mark}]", "", text)
    if _OTHER[mark] in text or "_" in text:
        return math.nan
    try:
        return float(text.replace(",", ".") + power) / scale
    except ValueError:
        return math.nan


def values_of(texts: Texts, mark: str) -> Array:
    if not any((np.strings.find(texts, sign) >= 0).any() for sign in (_OTHER[mark], "_")):
        with contextlib.suppress(ValueError):
            return (texts if mark == "." else np.strings.replace(texts, ",", ".")).astype(float)
    if "m" in (endings := size_endings(texts)) and "b" in endings:
        texts = np.strings.replace(texts, "m", "M")  # 70m is a size beside 1.4b, and else unclear
    return np.fromiter((value_of(text, mark) if text else math.nan for text in texts), float)


def size_endings(texts: Texts) -> set[str]:
    found = (re.fullmatch(r"[\d.,]+ ?([a-zA-Z])", text) for text in _sample(texts))
    return {size[1] for size in found if size} & {*_SIZES, "m"}


def may_be_bytes(texts: Texts) -> bool:
    """As in 512B, 1K, 1G, where B is no billion."""
    endings = size_endings(texts)
    counts = {text[:-1].strip() for text in _sample(texts) if text.endswith("B")}
    are_binary = counts <= {str(2**power) for power in range(10)}
    return "B" in endings and ("G" in endings or (are_binary and bool(endings & {"k", "K"})))


def _sample(texts: Texts) -> Texts:
    return texts[:: -(-len(texts) // _SAMPLE) or 1]


def _readings(texts: Texts) -> Iterable[tuple[str, float, float]]:
    marked = texts[(np.strings.find(texts, ",") >= 0) | (np.strings.find(texts, ".") >= 0)]
    return ((text, value_of(text, "."), value_of(text, ",")) for text in _sample(marked))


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
