"""Conditions on a column of text, such as method == 'sgd'. They choose rows."""

import re
from typing import NamedTuple

_QUOTED = r"""'[^']*'|"[^"]*"|‘[^’]*’|“[^”]*”"""
_ON_TEXT = re.compile(
    rf"(?:^|,)\s*(`[^`]+`|[^\W\d]\w*)\s*(==|=|!=|≠)\s*({_QUOTED})\s*(?=$|,)",
)


class TextFilter(NamedTuple):
    column: str
    is_equal: bool
    text: str

    def __str__(self) -> str:
        return f"{self.column} {'is' if self.is_equal else 'is not'} {self.text!r}"


def conjuncts(text: str) -> list[str]:
    """The parts between each "and", but for one in quotes or backticks."""
    parts = [""]
    for piece in re.split(rf"({_QUOTED}|`[^`]*`|\band\b)", text):
        parts += [""] * (piece == "and")
        parts[-1] += piece * (piece != "and")
    return parts


def split_filters(condition: str) -> tuple[list[TextFilter], list[str]]:
    """Those on text, and the formulas that are left."""
    filters, formulas = [], []
    for part in conjuncts(condition):
        found = _ON_TEXT.findall(part)
        filters += [TextFilter(x.strip("`"), sign[0] == "=", text[1:-1]) for x, sign, text in found]
        rest = _ON_TEXT.sub("", part).lstrip(", ") if found else part
        formulas += [rest] * bool(rest or not found)
    return filters, formulas
