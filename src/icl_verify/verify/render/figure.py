"""A reproduced table or figure as a picture: ours on the left, the published one on the right."""

import io
import itertools

from matplotlib.figure import Figure

from icl_verify.theory.statement import capitalised
from icl_verify.verify.exhibit import Exhibit

# Okabe and Ito's colours, which colour-blind readers can tell apart. The markers differ too.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = "os^Dv<>P"
# Without a date, the same result gives the same file.
_METADATA: dict[str, dict[str, str | None]] = {"png": {}, "pdf": {"CreationDate": None}}


def draw(exhibit: Exhibit) -> dict[str, bytes]:
    """The picture in each format, by suffix."""
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    ours, theirs = figure.subplots(1, 2, sharex=True, sharey=True)
    styles = zip(itertools.cycle(_COLOURS), itertools.cycle(_MARKERS))
    for curve, (colour, marker) in zip(exhibit.curves, styles, strict=False):
        for axes, points in ((ours, curve.ours), (theirs, curve.published)):
            if points:
                means, errors = zip(*points.values(), strict=True)
                style = {"color": colour, "marker": marker, "markersize": 4, "capsize": 2}
                axes.errorbar(list(points), means, errors, label=curve.name, **style)
    for axes, title in ((ours, f"Ours: {exhibit.subject}"), (theirs, "Published")):
        axes.set(title=title, xlabel=capitalised(exhibit.x_label))
        axes.grid(alpha=0.3)
    ours.set_ylabel(f"{capitalised(exhibit.y_label)} ± standard error")
    ours.legend(frameon=False)
    figure.suptitle(exhibit.title)
    files = {}
    for suffix, metadata in _METADATA.items():
        buffer = io.BytesIO()
        figure.savefig(buffer, format=suffix, dpi=160, metadata=metadata)
        files[suffix] = buffer.getvalue()
    return files
