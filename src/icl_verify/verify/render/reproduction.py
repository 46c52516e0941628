"""A reproduced table or figure for the terminal, with the published numbers beside ours."""

import math
from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType
from rich.text import Text

from icl_verify.verify.render.evidence import evidence_parts
from icl_verify.verify.render.listings import Listing
from icl_verify.verify.render.parts import bullets, listed, section
from icl_verify.verify.results.reproduction import Curve, Measured, Reproduction

_MOST_CURVES = 3  # that fit in 80 columns


def render_reproduction(reproduction: Reproduction) -> Group:
    return Group(*_pages(reproduction))


def _pages(reproduction: Reproduction) -> Iterator[RenderableType]:
    yield Text(f"{reproduction.title}, on {reproduction.subject}", style="bold")
    count = len(reproduction.curves)
    size = math.ceil(count / math.ceil(count / _MOST_CURVES))
    for start in range(0, count, size):
        yield Text()
        yield listed(side_by_side(reproduction.x_name, reproduction.curves[start : start + size]))
    if reproduction.findings:
        title = "The paper's observations, by the margin with which they hold"
        yield section(title, *evidence_parts(reproduction.findings))
    yield section("How to read it", bullets(reproduction.notes))


def _cell(value: Measured | None) -> str:
    if value is None:
        return ""
    error = f"±{value.standard_error:.2f}" if math.isfinite(value.standard_error) else ""
    return f"{value.mean:.2f}{error}" if abs(value.mean) < 1e4 else f"{value.mean:.2g}"


def side_by_side(x_name: str, curves: Sequence[Curve]) -> Listing:
    headers = (
        header
        for curve in curves
        for header in (curve.name.replace(", ", "\n") + "\nours>", "published>")
    )
    sides = [side for curve in curves for side in (curve.ours, curve.published)]
    rows = [[str(x), *(_cell(side.get(x)) for side in sides)] for x in curves[0].ours]
    return Listing([f"{x_name}>", *headers], rows)
