"""A reproduced table or figure as a picture: ours on the left, the published one on the right."""

import itertools

from matplotlib.figure import Figure

from icl_verify.theory.statement import capitalised
from icl_verify.verify.render.plots import COLOURS, encoded
from icl_verify.verify.results.reproduction import Reproduction

_MARKERS = "os^Dv<>P"


def draw(reproduction: Reproduction) -> dict[str, bytes]:
    """The picture in each format, by suffix."""
    figure = figure_of(reproduction)
    return {suffix: encoded(figure, suffix) for suffix in ("png", "pdf")}


def figure_of(reproduction: Reproduction) -> Figure:
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    ours, theirs = figure.subplots(1, 2, sharex=True, sharey=True)
    styles = zip(itertools.cycle(COLOURS), itertools.cycle(_MARKERS))
    for curve, (colour, marker) in zip(reproduction.curves, styles, strict=False):
        for axes, points in ((ours, curve.ours), (theirs, curve.published)):
            if points:
                means, errors = zip(*points.values(), strict=True)
                style = {"color": colour, "marker": marker, "markersize": 4, "capsize": 2}
                axes.errorbar(list(points), means, errors, label=curve.name, **style)
    for axes, title in ((ours, f"Ours: {reproduction.subject}"), (theirs, "Published")):
        axes.set(title=title, xlabel=capitalised(reproduction.x_label))
        axes.grid(alpha=0.3)
    ours.set_ylabel(f"{capitalised(reproduction.y_label)} ± standard error")
    ours.legend(frameon=False)
    figure.suptitle(reproduction.title)
    return figure
