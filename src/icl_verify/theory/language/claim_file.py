"""Reads a user's claims from TOML into statements."""

import itertools
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sympy import Expr, Rel, S, Symbol
from sympy.logic.boolalg import Boolean

from icl_verify.errors import InputError, unknown_name
from icl_verify.files import printable, read_text
from icl_verify.theory.claims import BY_RELATION, Claim
from icl_verify.theory.language.parsing import Parser, split_relations
from icl_verify.theory.letters import spelled
from icl_verify.theory.statement import LIMITS, Statement

FORMAT = 1

_TEXTS = ("name", "holds", "data", "unit", "probability", "decimal")
_LISTS = ("where", "integers", "constants")
_KEYS = (*_TEXTS, *_LISTS, "limits", "tolerance")
_NUMBERS = {"e": S.Exp1, "pi": S.Pi}
_EXAMPLE = 'Write a line [[claim]], and under it: holds = "a*b <= (a^2 + b^2)/2"'


@dataclass(frozen=True, kw_only=True)
class Written:
    """One [[claim]]. `needs` are the conditions under which its formula is defined."""

    statement: Statement
    needs: Sequence[Boolean]
    uses_eulers_number: bool
    data: Path | None
    unit: str | None
    decimal: str | None
    tolerance: float | None


def read_claims(path: Path) -> list[Written]:
    try:
        content = tomllib.loads(read_text(path))
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path.name!r} is not TOML: {error}.\n{_EXAMPLE}") from None
    if content.pop("format", FORMAT) != FORMAT:
        raise InputError(f"{path.name!r} is not in format {FORMAT}. Upgrade icl-verify.")
    entries = content.pop("claim", [])
    entries = [entries] if isinstance(entries, dict) else entries
    if content:
        raise InputError(f"{path.name!r} has {next(iter(content))!r} outside a claim.\n{_EXAMPLE}")
    if not (
        entries and isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries)
    ):
        raise InputError(f"{path.name!r} has no claim.\n{_EXAMPLE}")
    claims: dict[str, Written] = {}
    for number, entry in enumerate(entries, 1):
        name = " ".join(printable(str(entry.get("name", ""))).split()) or f"claim {number}"
        try:
            if name in claims:
                raise InputError("An earlier claim has this name. Give each its own.")
            claims[name] = read_claim(name, entry, path.parent)
        except InputError as error:
            raise InputError(f"{path.name}, claim {number} ({name[:60]!r}): {error}") from None
    return list(claims.values())


def read_claim(name: str, entry: Mapping[str, Any], folder: Path = Path()) -> Written:
    entry = _checked(entry)
    hypotheses = [part.strip() for text in entry["where"] for part in re.split(r"\band\b", text)]
    variables = _Variables(entry, hypotheses)
    parser = Parser(variables.meaning)
    claim, *also = _claims(entry["holds"], parser)
    needs = list(parser.needs)
    probability = parser.parse(entry["probability"]) if "probability" in entry else None
    if probability is not None and probability.is_number and not 0 < probability < 1:
        raise InputError(f"A probability must lie between 0 and 1, but got {entry['probability']}.")
    assuming = [hypothesis for text in hypotheses for hypothesis in _hypotheses(text, parser)]
    statement = Statement(
        label=name,
        title=name,
        claim=claim,
        also={f"part {number}": part for number, part in enumerate(also, 2)},
        probability=probability,
        assuming={
            f"hypothesis {number}": hypothesis for number, hypothesis in enumerate(assuming, 1)
        },
        constants=[variables.used(constant, "constants") for constant in entry["constants"]],
        limits={
            variables.used(variable, "limits"): end for variable, end in entry["limits"].items()
        },
        given=[f"{variables.used(integer, 'integers')} is whole" for integer in entry["integers"]],
    )
    return Written(
        statement=statement,
        needs=needs,
        uses_eulers_number="e" in variables.read_as_numbers,
        data=folder / Path(entry["data"]).expanduser() if "data" in entry else None,
        unit=entry.get("unit"),
        decimal=entry.get("decimal"),
        tolerance=entry.get("tolerance"),
    )


def _checked(given: Mapping[str, Any]) -> dict[str, Any]:
    """With every list present, and each value of the right type."""
    entry: dict[str, Any] = {"limits": {}, **{key: [] for key in _LISTS}}
    for key, value in given.items():
        if key not in _KEYS:
            raise unknown_name(key, _KEYS)
        if key in _LISTS:
            value = [value] if isinstance(value, str) else value
            if not (isinstance(value, list) and all(isinstance(item, str) for item in value)):
                raise InputError(f'{key} must be a list of texts, such as {key} = ["..."].')
        elif key == "limits":
            if not isinstance(value, dict) or any(str(end) not in LIMITS for end in value.values()):
                raise InputError('limits must be such as: limits = {eps = 0, n = "infinity"}')
            value = {name: LIMITS[str(end)] for name, end in value.items()}
        elif key == "tolerance":
            if type(value) not in (int, float) or not 0 <= value <= 10:
                raise InputError("tolerance must be a number from 0 to 10, such as 0.05.")
        elif key == "probability" and isinstance(value, float | int):
            value = str(value)
        elif not isinstance(value, str):
            raise InputError(f'{key} must be text in quotes: {key} = "..."')
        entry[key] = value
    if "holds" not in entry:
        raise InputError('It claims nothing. Add a line such as: holds = "error <~ 1/sqrt(n)"')
    for key in ("unit", "probability", "tolerance", "decimal"):
        if key in entry and "data" not in entry:
            raise InputError(f'{key} is about measurements. Add a line: data = "runs.csv"')
    return entry


class _Variables:
    """One symbol to a name. A Greek letter and its spelling are one name."""

    def __init__(self, entry: Mapping[str, Any], hypotheses: Sequence[str]) -> None:
        self._symbols: dict[str, Symbol] = {}
        self.read_as_numbers: set[str] = set()
        self._whole = {spelled(integer) for integer in entry["integers"]}
        # e and pi are numbers, unless the claim treats them as variables.
        chains = (split_relations(text)[0] for text in hypotheses)
        alone = [sides[1] if len(sides) > 2 else sides[0] for sides in chains]
        named = (*alone, *entry["integers"], *entry["constants"], *entry["limits"])
        self._numbers = {
            name: value
            for name, value in _NUMBERS.items()
            if name not in {spelled(variable.strip()) for variable in named}
        }
        self._signs: dict[str, dict[str, bool]] = {}
        plain = Parser(lambda name: Symbol(spelled(name), real=True))
        for hypothesis in (
            hypothesis for text in hypotheses for hypothesis in _hypotheses(text, plain)
        ):
            if (
                hypothesis.rel_op not in ("==", "!=")
                and hypothesis.gts.is_Symbol
                and hypothesis.lts.is_number
            ):
                is_strict = hypothesis.rel_op in ("<", ">")
                if hypothesis.lts > 0 or (hypothesis.lts == 0 and is_strict):
                    self._signs[hypothesis.gts.name] = {"positive": True}
                elif hypothesis.lts == 0:
                    self._signs.setdefault(hypothesis.gts.name, {"nonnegative": True})

    def meaning(self, name: str) -> Expr:
        key = spelled(name)
        if key in self._numbers:
            self.read_as_numbers.add(key)
            return self._numbers[key]
        domain = {"integer" if key in self._whole else "real": True, **self._signs.get(key, {})}
        return self._symbols.setdefault(key, Symbol(name, **domain))

    def used(self, name: str, key: str) -> Symbol:
        if spelled(name) not in self._symbols:
            raise InputError(f"{key} names {name!r}, which is in no formula. Check its spelling.")
        return self._symbols[spelled(name)]


def _chain(text: str, parser: Parser, example: str) -> list[tuple[Expr, str, Expr]]:
    texts, relations = split_relations(text)
    sides = [parser.parse(side) for side in texts]
    if not relations:
        raise InputError(f"{text[:60]!r} compares nothing. Write it as in: {example}")
    pairs = itertools.pairwise(sides)
    return [(lhs, relation, rhs) for (lhs, rhs), relation in zip(pairs, relations, strict=True)]


def _claims(text: str, parser: Parser) -> list[Claim]:
    links = _chain(text, parser, "error <~ 1/sqrt(n)")
    if any(relation not in BY_RELATION for _, relation, _ in links):
        raise InputError(f"A claim takes one of {' '.join(BY_RELATION)}. Use != in where alone.")
    return [BY_RELATION[relation](lhs, rhs) for lhs, relation, rhs in links]


def _hypotheses(text: str, parser: Parser) -> list[Boolean]:
    links = _chain(text, parser, "n >= 1")
    if any("~" in relation for _, relation, _ in links):
        raise InputError("A hypothesis cannot hide a constant. Use <, <=, ==, !=, >= or >.")
    return [Rel(lhs, rhs, relation, evaluate=False) for lhs, relation, rhs in links]
