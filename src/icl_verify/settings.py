"""Reads NAME=VALUE settings. A value is parsed as a number or a word, never evaluated."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from icl_verify.errors import InputError, unknown_name

PRESETS = ("quick", "standard", "paper")
DEVICES = ("auto", "cpu", "cuda")
PLOT_FORMATS = ("png", "pdf", "svg")
TOLERANCE = 0.05  # of an exponent
TIME_LIMIT = 20.0  # seconds, for one attempt of a solver


def split_assignments(assignments: Iterable[str]) -> dict[str, str]:
    values: dict[str, str] = {}
    for assignment in assignments:
        name, equals, value = (part.strip() for part in assignment.partition("="))
        if not (name and equals and value):
            raise InputError(f"Expected NAME=VALUE, such as t=30, but got {assignment!r}.")
        if name in values:
            raise InputError(f"{name!r} is set twice. Give it once.")
        values[name] = value
    return values


def parse_number(name: str, text: str) -> Fraction:
    """The exact value of "30", "0.2", "1e6" or "1/2"."""
    try:
        # Through float, so that 1e999999999 is refused instead of being written out.
        top, *bottom = (Fraction(repr(float(part))) for part in text.split("/", 1))
        value = top / math.prod(bottom)
        float(value)
    except (ValueError, ZeroDivisionError, OverflowError):
        raise InputError(
            f"{name} must be a finite number, such as 30, 0.2 or 1/2, but got {text!r}."
        ) from None
    return value


@dataclass(frozen=True)
class Number:
    """A numeric setting and the range that it accepts, ends included."""

    least: float
    most: float
    whole: bool = False
    several: bool = True

    def parse(self, name: str, text: str) -> float:
        value = parse_number(name, text)
        if self.whole and value.denominator != 1:
            raise InputError(f"{name} must be a whole number, but got {text}.")
        if not self.least <= float(value) <= self.most:
            raise InputError(
                f"{name} must lie between {self.least:g} and {self.most:g}, but got {text}."
            )
        return int(value) if self.whole else float(value)


@dataclass(frozen=True)
class Word:
    """A setting that takes one of a few words."""

    choices: tuple[str, ...]
    several: bool = True

    def parse(self, name: str, text: str) -> str:
        if text.lower() not in self.choices:
            raise InputError(f"{name} must be one of {', '.join(self.choices)}, but got {text!r}.")
        return text.lower()


Schema = Mapping[str, Number | Word]
Settings = Mapping[str, tuple[Any, ...]]


def read_settings(values: Mapping[str, str], schema: Schema) -> Settings:
    """Each setting's comma-separated values, checked, in order and without repeats."""
    settings = {}
    for name, text in values.items():
        if name not in schema:
            raise unknown_name(name, schema)
        parsed = tuple(schema[name].parse(name, part.strip()) for part in text.split(","))
        if len(parsed) > 1 and not schema[name].several:
            raise InputError(f"{name} takes one value, but got {text!r}.")
        settings[name] = tuple(dict.fromkeys(parsed))
    return settings
