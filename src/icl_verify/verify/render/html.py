"""Reports as one HTML file that needs no network and runs no script."""

import itertools
import re
from collections.abc import Sequence
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from icl_verify.theory.statement import capitalised
from icl_verify.theory.summary import Summary
from icl_verify.verify.finding import Exponent, Finding, Report
from icl_verify.verify.render import listings, outline
from icl_verify.verify.render.mathml import to_mathml


def to_html(reports: Sequence[Report]) -> str:
    return _render("page.html", reports)


def to_fragment(reports: Sequence[Report]) -> str:
    """For a notebook."""
    return _render("reports.html", reports)


@cache
def _templates() -> Environment:
    return Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def _render(template: str, reports: Sequence[Report]) -> str:
    numbers = itertools.count()
    return (
        _templates()
        .get_template(template)
        .render(
            reports=reports,
            anchors={each.statement: f"report-{place}" for place, each in enumerate(reports, 1)},
            listings=listings,
            outline=outline,
            capitalised=capitalised,
            typeset=_typeset,
            picture=lambda finding, fit: _picture(finding, fit, next(numbers)),
        )
    )


def _typeset(summary: Summary, line: str) -> Markup:
    """A line starts with its formula. Reports that were saved without LaTeX stay as text."""
    formula = max((each for each in summary.latex if line.startswith(each)), key=len, default="")
    if not (formula and (mathematics := to_mathml(summary.latex[formula]))):
        return escape(line)
    return Markup('<span class="formula">{}</span>{}').format(mathematics, line[len(formula) :])


def _picture(finding: Finding, fit: Exponent, number: int) -> Markup:
    from icl_verify.verify.render.plots import encoded, plot  # slow to import

    svg = encoded(plot(finding, fit), "svg", str(number)).decode()
    svg = svg[svg.index(">", svg.index("<svg")) + 1 :]
    # Its one style rule would reach the whole page, and its groups' ids would repeat there.
    svg = re.sub(
        r"<style.*?</style>|(?<=<g) id=\"[^\"]*\"|(?<=>)\s+(?=<)", "", svg, flags=re.DOTALL
    )
    opening = Markup('<svg role="img" aria-label="{}" viewBox="0 0 316.8 266.4">')
    return opening.format(f"Log-log plot: {finding.detail}") + Markup(svg)
