"""A reproduced table or figure, as plain data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from icl_verify.settings import Schema
from icl_verify.verify.results.finding import Finding


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """One table or figure of a paper. `function` runs it, and `defaults` are its settings."""

    title: str
    function: Any
    models: tuple[str, ...]
    schema: Schema
    defaults: Mapping[str, Sequence[Any]]


class Measured(NamedTuple):
    mean: float
    standard_error: float  # NaN if there is only one seed


@dataclass(frozen=True, kw_only=True)
class Curve:
    name: str
    ours: Mapping[int, Measured]
    published: Mapping[int, Measured]


@dataclass(frozen=True, kw_only=True)
class Reproduction:
    title: str
    subject: str
    x_name: str
    x_label: str
    y_label: str
    curves: Sequence[Curve]
    findings: Sequence[Finding]
    notes: Sequence[str]
    rows: Sequence[Mapping[str, Any]]  # one to a run
