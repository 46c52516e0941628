"""A statement put into words and one-line formulas, for display and for saved reports."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from itertools import chain

from sympy import Basic, Expr

from icl_verify.theory.claims import Claim, Equal
from icl_verify.theory.expressions import NamedFunction
from icl_verify.theory.objects.terms import Lemma, Relation, Term
from icl_verify.theory.statement import Paper, Statement
from icl_verify.theory.typeset.escaping import symbol_latex
from icl_verify.theory.typeset.formulas import as_latex, as_text
from icl_verify.theory.typeset.lemmas import definitions_of, objects_of, reading_of
from icl_verify.theory.typeset.quantifiers import quantifiers
from icl_verify.theory.typeset.terms import written as as_typed


@dataclass(frozen=True, kw_only=True)
class Summary:
    title: str
    source: str
    claim: str
    also: tuple[str, ...] = ()
    probability: str | None = None
    where: tuple[str, ...] = ()
    assuming: tuple[str, ...] = ()
    reading: str = ""  # the quantifiers, and the part that the constants play
    notes: tuple[str, ...] = ()
    departures: tuple[str, ...] = ()
    defence: str = ""
    printed: str = ""  # its text in the paper, if a claims file gives that
    is_draft: bool = False
    latex: Mapping[str, str] = field(default_factory=dict)  # of each formula in the lines above


def definitions(statement: Statement) -> list[Claim]:
    """What the named functions and defined symbols of a statement stand for."""
    calls = {
        call for expression in statement.expressions for call in expression.atoms(NamedFunction)
    }
    functions = sorted({type(call) for call in calls}, key=lambda function: function.text)
    found: list[Claim] = [
        Equal(function(*function.definition.variables), function.definition.expr)
        for function in functions
    ]
    found += [Equal(symbol, meaning) for symbol, meaning in statement.where.items()]
    return [definition for definition in found if definition != statement.claim]


def summarise(statement: Statement, measured: Collection[Expr] = ()) -> Summary:
    if statement.lemma:
        return _of_a_lemma(statement, statement.lemma)
    paper, claim = statement.paper, statement.claim
    latex = {}

    def text(formula: Basic | Claim, name: str = "") -> str:
        """A name that only counts the formula is left out."""
        written = as_text(formula, paper, statement.decimals)
        latex[written] = as_latex(formula, paper, statement.decimals)
        return f"{written}  ({name})" if name and not re.fullmatch(r"\w+ \d+", name) else written

    hypotheses = [text(hypothesis, name) for name, hypothesis in statement.assuming.items()]
    meanings, conditions, objects = _defined(statement)
    latex |= {_unquoted(x): _in_its_notation(x, paper) for x in (*meanings, *conditions)}
    hypotheses += map(_unquoted, conditions)
    logs = ", ".join(f"log {as_text(symbol, paper)}" for symbol in statement.up_to_logs)
    soft = f", up to powers of {logs}" if logs else ""
    return Summary(
        title=statement.title,
        source=_source(statement),
        claim=text(claim) + soft if isinstance(claim, Claim) else claim.text,
        also=tuple(text(claim, name) for name, claim in statement.also.items()),
        probability=None if statement.probability is None else text(statement.probability),
        where=(
            *map(text, definitions(statement)),
            *map(_unquoted, meanings),
            *_in_the_glossary(statement),
        ),
        assuming=(*hypotheses, *statement.given),
        reading=" ".join(filter(None, [quantifiers(statement, measured), objects])),
        notes=tuple(statement.notes),
        departures=tuple(statement.departures),
        defence=statement.defence,
        printed=statement.printed,
        is_draft=statement.is_draft,
        latex=latex,
    )


def _unquoted(relation: Relation) -> str:
    """A glossary's names are printed as they are, and not as a file has to type them."""
    return as_typed(relation).replace("`", "")


def _in_its_notation(relation: Relation, paper: Paper | None) -> str:
    latex = as_typed(relation, latex=True)
    for symbol, written in paper.notation.items() if paper else ():
        if written.latex and (written.is_quantity or not symbol.name.isidentifier()):
            latex = latex.replace(symbol_latex(symbol.name), written.latex)
    return latex


def _defined(statement: Statement) -> tuple[list[Relation], list[Relation], str]:
    """Its definitions in the claim language, the conditions on their objects, and their range."""
    if not statement.defined:
        return [], [], ""
    lemma = statement.defined.printed()
    own = {symbol.name for symbol in statement.where}
    numbers = {x.name for x in (statement.paper.notation if statement.paper else ())}
    numbers -= {name for name, x in lemma.unknowns.items() if x.term.shape}
    return (
        [x for x in definitions_of(lemma) if _unquoted(x).partition(" = ")[0] not in own],
        [x for x in lemma.hypotheses if x.ranges or not lemma.reached(*x.terms) <= numbers],
        objects_of(lemma, statement.defined.largest),
    )


def _in_the_glossary(statement: Statement) -> list[str]:
    """What its other quantities are. A name that is a formula already needs no line."""
    notation = statement.paper.notation if statement.paper else {}
    others = statement.symbols - statement.defined_symbols
    return [
        f"{as_text(symbol, statement.paper)} = {written.formula}"
        for symbol, written in notation.items()
        if written.formula and symbol in others
    ]


def _source(statement: Statement) -> str:
    authors = statement.paper.authors if statement.paper else ""
    return ", ".join(filter(None, [authors, statement.source]))


def _of_a_lemma(statement: Statement, lemma: Lemma) -> Summary:
    groups = lemma.conclusions, definitions_of(lemma), lemma.hypotheses
    conclusions, where, assuming = (tuple(map(as_typed, group)) for group in groups)
    chance = [lemma.probability] if lemma.probability else []
    rows = statement.measured_in
    formulas: list[Relation | Term] = [*chain(*groups), *chance]
    return Summary(
        title=statement.title,
        source=_source(statement),
        claim=conclusions[0],
        also=conclusions[1:],
        probability=next(map(as_typed, chance), None),
        where=where,
        assuming=assuming,
        reading=reading_of(lemma) + f" It is tried on the rows of {rows}." * bool(rows),
        notes=tuple(statement.notes),
        departures=tuple(statement.departures),
        defence=statement.defence,
        printed=statement.printed,
        is_draft=statement.is_draft,
        latex={as_typed(x): as_typed(x, latex=True) for x in formulas},
    )


def glossary(statement: Statement) -> list[tuple[str, str]]:
    """Each symbol as it is printed (and typed, if that differs), with its meaning."""
    notation, used = statement.paper.notation if statement.paper else {}, statement.symbols
    entries = []
    for symbol, written in notation.items():
        if symbol in used:
            typed = written.text and symbol.name.isidentifier()
            entries.append(
                (
                    f"{written.text} ({symbol})" if typed else written.text or symbol.name,
                    written.meaning,
                )
            )
    return entries
