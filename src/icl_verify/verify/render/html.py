"""Reports as one HTML file that needs no network and runs no script."""

import itertools
import re
from collections.abc import Sequence
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from matplotlib.figure import Figure

from icl_verify.theory.summary import Summary
from icl_verify.verify.exhibit import Exhibit
from icl_verify.verify.finding import Report
from icl_verify.verify.render import listings, outline
from icl_verify.verify.render.exhibit import side_by_side
from icl_verify.verify.render.figure import figure_of
from icl_verify.verify.render.mathml import to_mathml
from icl_verify.verify.render.plots import encoded, plot


def to_html(reports: Sequence[Report]) -> str:
    title = reports[0].name if len(reports) == 1 else f"{len(reports)} statements"
    return _render("page.html", title=title, body=Markup(to_fragment(reports)))


def to_fragment(reports: Sequence[Report]) -> str:
    """Also what a notebook shows."""
    numbers = itertools.count()
    return _render(
        "reports.html",
        reports=reports,
        anchors={each.statement: f"report-{place}" for place, each in enumerate(reports, 1)},
        outline=outline,
        typeset=_typeset,
        picture=lambda finding, fit: _picture(
            plot(finding, fit), f"Log-log plot: {finding.detail}", next(numbers)
        ),
    )


def exhibit_page(exhibit: Exhibit, command: str) -> str:
    body = _render(
        "exhibit.html",
        exhibit=exhibit,
        picture=_picture(figure_of(exhibit), exhibit.title, 0),
        figures=side_by_side(exhibit.x_name, exhibit.curves),
        command=command,
    )
    return _render("page.html", title=exhibit.title, body=Markup(body))


@cache
def _templates() -> Environment:
    return Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def _render(template: str, **values: object) -> str:
    return _templates().get_template(template).render(listings=listings, **values)


def _typeset(summary: Summary, line: str) -> Markup:
    """A line starts with its formula. Reports that were saved without LaTeX stay as text."""
    formula = max((each for each in summary.latex if line.startswith(each)), key=len, default="")
    if not (formula and (mathematics := to_mathml(summary.latex[formula]))):
        return escape(line)
    return Markup('<span class="formula">{}</span>{}').format(mathematics, line[len(formula) :])


def _picture(figure: Figure, label: str, number: int) -> Markup:
    svg = encoded(figure, "svg", str(number)).decode()
    svg = svg[svg.index(">", svg.index("<svg")) + 1 :]
    # Its one style rule would reach the whole page, and its groups' ids would repeat there.
    svg = re.sub(
        r"<style.*?</style>|(?<=<g) id=\"[^\"]*\"|(?<=>)\s+(?=<)", "", svg, flags=re.DOTALL
    )
    opening = Markup('<svg role="img" aria-label="{}" viewBox="0 0 {:g} {:g}">')
    return opening.format(label, *(72 * figure.get_size_inches())) + Markup(svg)
