"""Reports as one HTML file that needs no network and runs no script."""

import itertools
import re
from collections.abc import Sequence
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from matplotlib.figure import Figure

from icl_verify.theory.typeset.summary import Summary
from icl_verify.verify.render import listings, outline
from icl_verify.verify.render.figure import figure_of
from icl_verify.verify.render.mathml import to_mathml
from icl_verify.verify.render.plots import encoded, plot
from icl_verify.verify.render.reproduction import side_by_side
from icl_verify.verify.results.finding import Report
from icl_verify.verify.results.reproduction import Reproduction


def to_html(reports: Sequence[Report]) -> str:
    title = reports[0].name if len(reports) == 1 else f"{len(reports)} statements"
    return _render("page.html", title=title, body=Markup(to_fragment(reports)))


def to_fragment(reports: Sequence[Report]) -> str:
    """Also what a notebook shows."""
    numbers = itertools.count()
    return _render(
        "reports.html",
        reports=reports,
        anchors={report.key: f"report-{place}" for place, report in enumerate(reports, 1)},
        headings=outline.headings(reports),
        outline=outline,
        typeset=_typeset,
        picture=lambda finding, fit: _picture(
            plot(finding, fit), f"Log-log plot: {finding.detail}", next(numbers)
        ),
    )


def reproduction_page(reproduction: Reproduction, command: str) -> str:
    body = _render(
        "reproduction.html",
        reproduction=reproduction,
        picture=_picture(figure_of(reproduction), reproduction.title, 0),
        figures=side_by_side(reproduction.x_name, reproduction.curves),
        command=command,
    )
    return _render("page.html", title=reproduction.title, body=Markup(body))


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
    formula = max((text for text in summary.latex if line.startswith(text)), key=len, default="")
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
