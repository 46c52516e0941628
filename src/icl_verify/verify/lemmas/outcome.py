"""What a search is given, and what a method gives back for one goal."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from icl_verify.theory.objects.terms import Lemma
from icl_verify.verify.results.finding import Finding, Method, Table
from icl_verify.verify.results.rules import Trial, settle

Found = list[Finding | Trial | Table]
Item = Finding | Trial | Table | Method


class Search(NamedTuple):
    """All that decides what is found."""

    lemma: Lemma
    seed: int
    device: str
    time_limit: float
    effort: float
    error_budget: float


class Outcome(NamedTuple):
    """The first of what was found decides.

    constant    that served in every test, if one is hidden
    sizes       of the breach if there is one, and else of each test
    is_suspect  it is undecided, and leans toward a breach
    """

    found: Found
    constant: float = math.nan
    sizes: Sequence[Mapping[str, int]] = ()
    is_suspect: bool = False
    is_of_a_rival: bool = False

    @property
    def first(self) -> Finding:
        return settle([test for test in self.found if isinstance(test, Finding | Trial)])[0]
