"""Exports statements as LaTeX: an equation, an amsthm environment, or a whole article."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeAlias

from sympy import Basic, log

from icl_verify.theory.claims import AtMostOrder, Claim, InWords
from icl_verify.theory.expressions import expanded
from icl_verify.theory.objects.terms import Relation, Term
from icl_verify.theory.statement import Statement, capitalised
from icl_verify.theory.typeset.declarations import declarations, provisos
from icl_verify.theory.typeset.escaping import escape, with_scripts
from icl_verify.theory.typeset.formulas import as_latex
from icl_verify.theory.typeset.lemmas import definitions_of
from icl_verify.theory.typeset.line_breaks import LINE, broken, width
from icl_verify.theory.typeset.summary import definitions
from icl_verify.theory.typeset.terms import written

_Formula: TypeAlias = Basic | Claim | Relation | str

_RESULTS = ("lemma", "proposition", "corollary", "claim")
_UPRIGHT = ("assumption", "definition", "remark", "observation")
_PREAMBLE = "\n".join(
    [
        r"\documentclass{article}",
        r"\usepackage{amsmath,amssymb,amsthm,array,booktabs,longtable}",
        r"\newtheorem{theorem}{Theorem}",
        *(rf"\newtheorem{{{kind}}}[theorem]{{{kind.title()}}}" for kind in _RESULTS),
        r"\theoremstyle{definition}",
        *(rf"\newtheorem{{{kind}}}[theorem]{{{kind.title()}}}" for kind in _UPRIGHT),
        r"\setlength{\emergencystretch}{8em}",
    ]
)


def article(body: str, layout: str = "") -> str:
    preamble = "\n".join(filter(None, [_PREAMBLE, layout]))
    return f"{preamble}\n\\begin{{document}}\n\n{body.strip()}\n\n\\end{{document}}"


def as_equation(statement: Statement, *, expand: bool = False) -> str:
    """A displayed equation, followed by its definitions and hypotheses."""
    statement = _expanded(statement) if expand else statement
    title = "" if statement.title == statement.label else f": {statement.title}"
    clauses = [
        *_clauses(statement),
        *_clause(statement, "with probability at least", _chance(statement)),
        *_clause(statement, "provided that", _hypotheses(statement)),
        *_clause(statement, "for", declarations(statement)),
    ]
    heading = " ".join(f"{statement.name if statement.paper else statement.label}{title}".split())
    comment = "% " + "".join(character if character.isprintable() else "?" for character in heading)
    return "\n".join([comment, *_conclusions(statement, clauses), *provisos(statement)])


def as_theorem(statement: Statement, *, expand: bool = False, cited: bool = True) -> str:
    """An amsthm environment, with its hypotheses first. `cited` names its source in the heading."""
    statement = _expanded(statement) if expand else statement
    kind = statement.kind if statement.kind in ("theorem", *_RESULTS, *_UPRIGHT) else "claim"
    paper = statement.paper
    prose = with_scripts if statement.has_notation else escape
    source = f"{paper.byline}, {statement.name}: " if paper and cited else ""
    lines = [
        rf"\begin{{{kind}}}[{{{prose(source + statement.title)}}}]",
        rf"\label{{{_key(paper.key) if paper else 'claim'}:{_key(statement.label)}}}",
    ]
    lines += [f"{clause}." for clause in _clause(statement, "Let", declarations(statement))]
    lines += [f"{clause}." for clause in _clause(statement, "Suppose that", _hypotheses(statement))]
    if statement.given and not statement.lemma:
        lines.append(f"Given: {prose('; '.join(statement.given))}.")
    opening = ["Then"] if lines[2:] else []
    opening += [
        f"{clause},"
        for clause in _clause(statement, "with probability at least", _chance(statement))
    ]
    if isinstance(statement.claim, Claim):
        lines.append(capitalised(" ".join(opening)) or "We have")
    lines += [*_conclusions(statement, _clauses(statement)), *provisos(statement)]
    return "\n".join([*lines, rf"\end{{{kind}}}"])


def as_article(statements: Sequence[Statement], *, expand: bool = False) -> str:
    """Each statement under its own number, with any corrected form after it."""
    blocks = []
    for paper, own in itertools.groupby(statements, lambda statement: statement.paper):
        if paper:
            blocks.append(rf"\section*{{{escape(paper.byline)}}}")
            blocks.append(rf"\emph{{{escape(paper.title)}}}{escape(paper.venue)}.")
        for statement in (form for printed in own for form in (printed, printed.corrected) if form):
            number = escape(statement.label.partition(" ")[2])
            numbering = rf"\renewcommand{{\thetheorem}}{{{number}}}" + "\n" if paper else ""
            blocks.append(numbering + as_theorem(statement, expand=expand, cited=False))
    return article("\n\n".join(blocks))


def for_notebook(statement: Statement) -> str | None:
    if isinstance(statement.claim, InWords):
        return None
    rows = [("", claim) for claim in _claims(statement)]
    rows += [("with probability at least", chance) for chance in _chance(statement)]
    rows += [("up to powers of", log(symbol)) for symbol in statement.up_to_logs]
    rows += [("where", definition) for definition in _definitions(statement)]
    rows += [("if", hypothesis) for hypothesis in _hypotheses(statement)]
    lines = (rf"&\text{{{word} }} {_latex(formula, statement)}" for word, formula in rows)
    return r"$$\begin{aligned}" + r" \\ ".join(lines) + r"\end{aligned}$$"


def _latex(formula: _Formula, statement: Statement) -> str:
    if isinstance(formula, str):
        return formula
    if isinstance(formula, Relation | Term):
        return written(formula, latex=True)
    if isinstance(formula, AtMostOrder) and formula in statement.big_o and not statement.limits:
        return "{} = O({})".format(
            *(_latex(side, statement) for side in (formula.lhs, formula.rhs))
        )
    return as_latex(formula, statement.paper, statement.decimals)


def _claims(statement: Statement) -> Sequence[_Formula]:
    return statement.lemma.conclusions if statement.lemma else [*statement.claims.values()]


def _hypotheses(statement: Statement) -> Sequence[_Formula]:
    return statement.lemma.hypotheses if statement.lemma else [*statement.assuming.values()]


def _definitions(statement: Statement) -> Sequence[_Formula]:
    return definitions_of(statement.lemma) if statement.lemma else definitions(statement)


def _key(text: str) -> str:
    """A letter beyond ASCII becomes its code point, so that two names keep two labels."""
    words = re.findall(r"[A-Za-z0-9.]+|[^\W_]", text)
    return "-".join(word if word.isascii() else f"u{ord(word):x}" for word in words) or "unnamed"


def _chance(statement: Statement) -> list[_Formula]:
    chance = statement.lemma.probability if statement.lemma else statement.probability
    return [] if chance is None else [chance]


def _expanded(statement: Statement) -> Statement:
    def opened(claim: Claim) -> Claim:
        return replace(claim, lhs=expanded(claim.lhs), rhs=expanded(claim.rhs))

    if statement.kind == "definition" or isinstance(statement.claim, InWords) or statement.lemma:
        return statement
    return replace(
        statement,
        claim=opened(statement.claim),
        also={name: opened(claim) for name, claim in statement.also.items()},
        assuming={name: expanded(hypothesis) for name, hypothesis in statement.assuming.items()},
        where={symbol: expanded(meaning) for symbol, meaning in statement.where.items()},
    )


def _clauses(statement: Statement) -> list[str]:
    return [
        *_clause(statement, "up to powers of", [log(symbol) for symbol in statement.up_to_logs]),
        *_clause(statement, "where", [x for x in _definitions(statement) if not _is_a_draw(x)]),
    ]


def _is_a_draw(formula: _Formula) -> bool:
    """Those stand among the declarations."""
    return isinstance(formula, Relation) and formula.relation == "drawn"


def _clause(statement: Statement, words: str, formulas: Sequence[_Formula]) -> list[str]:
    if not formulas:
        return []
    *most, last = (inline(_latex(formula, statement)) for formula in formulas)
    return [f"{words} {', '.join(most)}{' and ' * bool(most)}{last}"]


def inline(latex: str) -> str:
    """TeX breaks a line of its own accord only after a sign, and never in tall brackets."""
    if width(latex) > LINE / 2:
        latex = " ".join(broken(latex, LINE / 2)).replace(r"\, ", r"\, \allowbreak ")
    return f"${latex}$"


def displayed(latex: str, mark: str = "", *, is_numbered: bool = False) -> str:
    lines = broken(latex)
    environment = ("multline" if lines[1:] else "equation") + "*" * (not is_numbered)
    body = " \\\\\n  ".join(lines) + mark
    return f"\\begin{{{environment}}}\n  {body}\n\\end{{{environment}}}"


def _conclusions(statement: Statement, clauses: Sequence[str]) -> Iterator[str]:
    claims = _claims(statement)
    if isinstance(statement.claim, InWords):
        yield statement.claim.latex or escape(statement.claim.text)
    for number, claim in enumerate(claims, 1):
        mark = "," if clauses or number < len(claims) else "."
        yield displayed(_latex(claim, statement), mark, is_numbered=True)
    if clauses:
        yield ",\n".join(clauses) + "."
