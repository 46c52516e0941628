"""Lays a referee's page out, as a LaTeX article or in Markdown."""

import re
from collections.abc import Callable, Iterable, Iterator

from icl_verify.theory.language.latex import signs
from icl_verify.theory.statement import capitalised
from icl_verify.theory.typeset.escaping import escape, with_scripts
from icl_verify.theory.typeset.latex import article, displayed, inline
from icl_verify.theory.typeset.summary import Summary
from icl_verify.verify.render import markup
from icl_verify.verify.render.listings import Listing
from icl_verify.verify.render.outline import statement_lines
from icl_verify.verify.render.review import Block, Bullets, Heading, Page, Paragraph, Verbatim

_LAYOUT = r"\usepackage[margin=1in]{geometry}\setlength{\parindent}{0pt}\setlength{\parskip}{0.6ex}"
_LEVELS = {1: r"\section*", 2: r"\subsection*", 3: r"\subsubsection*"}
# A saved report is a user's file, so its formulas are typeset only if they keep to mathematics.
_MATHEMATICS = {*signs.KNOWN, *signs.SPELLINGS, *signs.OPERATORS, *signs.FONTS, *signs.UPRIGHT}
_MATHEMATICS |= {rf"\{side}{x}" for side in "lr" for x in ("angle", "floor", "ceil")}
_MATHEMATICS |= {r"\text", r"\left", r"\right", r"\limits", r"\lim", r"\circ", r"\otimes"}
_MATHEMATICS |= {
    r"\approx",
    r"\partial",
    r"\perp",
    r"\big",
    r"\Big",
    r"\bigl",
    r"\bigr",
    r"\Bigl",
    r"\Bigr",
}


def review_in_markdown(pages: Iterable[Page]) -> str:
    return "\n\n".join(_in_markdown(block) for page in pages for block in page.blocks) + "\n"


def _in_markdown(block: Block) -> str:
    match block:
        case Heading(level, text):
            return f"{'#' * level} {markup.text(text)}"
        case Paragraph(lead, text):
            return markup.paragraph((f"**{lead}.** " * bool(lead) + markup.text(text)).strip())
        case Bullets(lines):
            return markup.bullets(lines)
        case Verbatim(text, language):
            return markup.code([text], language)
        case Listing(headers, rows):
            return markup.table(Listing([*map(capitalised, headers)], rows))
    return markup.code(statement_lines(block), "text")


def review_in_latex(pages: Iterable[Page]) -> str:
    bodies = (
        "\n\n".join(_in_latex(x, with_scripts if page.is_built_in else escape) for x in page.blocks)
        for page in pages
    )
    # A display belongs to the paragraph before it, or a page could end between the two.
    body = re.sub(r"\n(\n\\begin\{(equation|multline))", r"\1", "\n\n\\clearpage\n".join(bodies))
    return article(body, _LAYOUT) + "\n"


def _in_latex(block: Block, prose: Callable[[str], str]) -> str:
    match block:
        case Heading(level, text):
            return f"{_LEVELS[level]}{{{prose(text)}}}"
        case Paragraph(lead, text):
            return rf"\textbf{{{lead}.}} " * bool(lead) + prose(text)
        case Bullets(lines):
            items = (rf"\item {prose(line)}" for line in lines)
            return "\n".join([r"\begin{itemize}\raggedright", *items, r"\end{itemize}"])
        case Verbatim(text, _):
            return rf"{{\raggedright\ttfamily\small {_typewritten(text)}\par}}"
        case Listing(headers, rows):
            head, *body = (
                " & ".join(prose(str(x)) for x in row) + r" \\" for row in (headers, *rows)
            )
            opening = r"\begin{longtable}{@{}>{\raggedright}p{0.4\linewidth}ll@{}}"
            return "\n".join(
                [opening, rf"\toprule {head} \midrule", *body, r"\bottomrule \end{longtable}"]
            )
    return "\n".join(_statement(block, prose))


def _typewritten(text: str) -> str:
    """So that it can be copied: the typewriter font has each sign where ASCII has it."""

    def sign(letter: str) -> str:
        code = {"'": 13, "`": 18}.get(letter, ord(letter))
        return rf"\symbol{{{code}}}" if letter.isascii() else escape(letter)

    def word(letters: str) -> str:
        pieces = (letters[start : start + 24] for start in range(0, len(letters), 24))
        return r"\allowbreak{}".join(
            re.sub(r"[^A-Za-z0-9./=,:]", lambda x: sign(x[0]), y) for y in pieces
        )

    return " ".join(map(word, text.split()))


def _statement(summary: Summary, prose: Callable[[str], str]) -> Iterator[str]:
    def parts(line: str) -> tuple[str, str]:
        """Its formula in LaTeX, and the words after that."""
        formula = max(
            (text for text in summary.latex if line.startswith(text)), key=len, default=""
        )
        latex, rest = summary.latex.get(formula, ""), line[len(formula) :]
        is_whole = not rest or rest.startswith(("  (", ", up to"))
        return (latex, prose(rest)) if latex and is_whole and _is_safe(latex) else ("", prose(line))

    for line in (summary.claim, *summary.also):
        latex, words = parts(line)
        centred = rf"\begin{{center}}{words.lstrip(', ')}\end{{center}}" * bool(words)
        yield displayed(latex) + r"\vspace{-3ex}" * bool(words) + centred if latex else centred
    groups = (
        ("with probability at least", [summary.probability] if summary.probability else []),
        ("where", summary.where),
        ("assuming", summary.assuming),
    )
    items = [
        rf"\item[\normalfont\emph{{{word}}}] "
        + "; ".join(f"{inline(x) if x else ''} {y}".strip() for x, y in map(parts, lines))
        for word, lines in groups
        if lines
    ]
    if items:
        yield from (r"\begin{description}\raggedright\itemsep0pt", *items, r"\end{description}")


def _is_safe(latex: str) -> bool:
    plain = re.sub(r"\\(begin|end)\{pmatrix\}", "", latex)
    is_of_mathematics = set(re.findall(r"\\[A-Za-z]+", plain)) <= _MATHEMATICS
    return is_of_mathematics and latex.isascii() and not re.search(r"\^\^|(?<!\\)[$%#]", latex)
