"""Exports statements as LaTeX. The output needs amsmath and amssymb."""

from sympy import log

from icl_verify.theory.claims import Claim, InWords
from icl_verify.theory.statement import Paper, Statement
from icl_verify.theory.summary import definitions
from icl_verify.theory.typeset import as_latex

_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}"}
)


def escape(text: str) -> str:
    return text.translate(_ESCAPES)


def to_latex(statement: Statement) -> str:
    """A displayed equation, followed by its definitions and hypotheses."""
    paper = statement.paper
    lines = ["% " + " ".join(f"{statement.name}: {statement.title}".split())]
    if isinstance(statement.claim, InWords):
        lines.append(statement.claim.latex or escape(statement.claim.text))
    else:
        lines += _equation(statement.claim, paper)
    for claim in statement.also.values():
        lines += _equation(claim, paper)
    chance = [] if statement.probability is None else [statement.probability]
    clauses = [
        f"{word} " + ", ".join(f"${as_latex(each, paper)}$" for each in formulas)
        for word, formulas in (
            ("up to powers of", [log(each) for each in statement.up_to_logs]),
            ("with probability at least", chance),
            ("where", definitions(statement)),
            ("provided that", list(statement.assuming.values())),
        )
        if formulas
    ]
    if clauses:
        lines.append(",\n".join(clauses) + ".")
    return "\n".join(lines)


def _equation(claim: Claim, paper: Paper | None) -> list[str]:
    return [r"\begin{equation}", "  " + as_latex(claim, paper), r"\end{equation}"]
