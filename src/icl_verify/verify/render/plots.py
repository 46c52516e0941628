"""A log-log plot for each exponent."""

import io
import re
import textwrap
import warnings
from collections.abc import Iterator, Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from icl_verify.verify.render.lines import Lines
from icl_verify.verify.render.listings import curves, name_of, outcome
from icl_verify.verify.results.finding import Exponent, Finding, Report

# Okabe and Ito's colours, which colour-blind readers can tell apart. Shapes differ too.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")

# Without a date, the same result gives the same file.
_METADATA: dict[str, dict[str, str | None]] = {
    "png": {},
    "pdf": {"CreationDate": None},
    "svg": dict.fromkeys(("Date", "Creator", "Format", "Type")),
}


def encoded(figure: Figure, suffix: str, name: str = "") -> bytes:
    """`name` keeps the ids of several SVG pictures in one page apart."""
    buffer = io.BytesIO()
    settings = {"svg.fonttype": "none", "svg.hashsalt": f"#{name}", "pdf.fonttype": 42}
    with matplotlib.rc_context(settings), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")  # in a user's name
        figure.savefig(buffer, format=suffix, dpi=160, metadata=_METADATA[suffix])
    return buffer.getvalue()


def named_plots(reports: Sequence[Report]) -> Iterator[tuple[str, Figure]]:
    """Each with a name that is safe for a file, and its own."""
    for report in (form for printed in reports for form in (printed, printed.corrected) if form):
        for number, (finding, fit) in enumerate(curves(report.findings), 1):
            words = (report.statement[:60], f"{number:02}", finding.name[:60])
            name = re.sub(r"[^\w.]+", "-", " ".join(words)).strip("-.").lower()
            yield name, plot(finding, fit)


def plot(finding: Finding, fit: Exponent) -> Figure:
    figure = Figure(figsize=(4.4, 3.7))
    figure.subplots_adjust(left=0.18, right=0.97, top=0.87, bottom=0.3)
    axes, lines = figure.subplots(), Lines.of(fit)
    axes.set(xscale="log", yscale="log")
    _draw_lines(axes, lines, fit)
    _shade_outside(axes, lines, fit)
    title = name_of(finding) + (f": {outcome(finding)}" if finding.verdict else "")
    axes.set_title(
        textwrap.fill(title, 48, max_lines=2, placeholder="…"), fontsize=10, parse_math=False
    )
    axes.set_xlabel(fit.variable[:50], parse_math=False, labelpad=2)
    axes.set_ylabel("measured" + ", less the offset" * fit.less_offset)
    for axis, (low, high) in ((axes.xaxis, axes.get_xlim()), (axes.yaxis, axes.get_ylim())):
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.4g}"))
        axis.set_minor_formatter(NullFormatter())
        axis.set_minor_locator(LogLocator(subs=(), numticks=1))
        if high / low < 6:
            axis.set_ticks([tick for tick in _round_values(low, high) if low <= tick <= high])
        else:
            axis.set_major_locator(
                LogLocator(subs=(1, 2, 5) if high / low < 150 else (1,), numticks=7)
            )
    axes.tick_params(labelsize=9)
    axes.grid(alpha=0.25)
    figure.legend(loc="lower center", ncols=2, frameon=False, fontsize=8, columnspacing=1)
    return figure


def _round_values(low: float, high: float) -> list[float]:
    return list(matplotlib.ticker.MaxNLocator(5).tick_values(low, high))


def _draw_lines(axes: Axes, lines: Lines, fit: Exponent) -> None:
    assert fit.fitted is not None
    blue, red, *_, black = COLOURS
    x = np.geomspace(lines.x[0], lines.x[-1], 21)
    axes.plot(x, lines.at_slope(fit.fitted, x), color=blue, label=f"fit, slope {fit.fitted:+z.2f}")
    if (lines.bound > 0).all() and fit.claimed is not None:
        label = f"claimed, slope {fit.claimed:+z.2f}"
        axes.plot(lines.x, lines.bound, "--", color=red, label=label)
    # A bar that would reach 0 stops a decade down.
    bars = np.stack([np.minimum(lines.errors, 0.9 * lines.measured), lines.errors]).clip(0)
    for is_held_out, label in ((0, "mean ± standard error"), (1, "held out from the constant")):
        if (chosen := lines.held_out == is_held_out).any():
            axes.errorbar(
                lines.x[chosen],
                lines.measured[chosen],
                bars[:, chosen],
                fmt="o",
                color=black,
                markerfacecolor="white" if is_held_out else black,
                markersize=4.5,
                capsize=2,
                linewidth=1,
                label=label,
            )
    # A wide band must not squeeze the points, and flat ones must not look steep.
    low, high = axes.get_ylim()
    room = max(1.0, 1.5 * low / high) ** 0.5
    axes.set_ylim(low / room, high * room)
    if fit.interval:
        least, most = (lines.at_slope(slope, x) for slope in fit.interval)
        axes.fill_between(
            x, least, most, color=blue, alpha=0.2, lw=0, label="95% band of the slope"
        )


def _shade_outside(axes: Axes, lines: Lines, fit: Exponent) -> None:
    """Each value that breaks a hypothesis is shaded as far as halfway to its neighbours."""
    outside = {value for value in fit.outside if value > 0}
    if not outside:
        return
    every = np.array(sorted({*outside, *lines.x}))
    edges = np.concatenate([[every[0] / 1.15], np.sqrt(every[1:] * every[:-1]), [every[-1] * 1.15]])
    for count, place in enumerate(np.flatnonzero(np.isin(every, list(outside)))):
        label = None if count else "outside the hypotheses"
        axes.axvspan(*edges[place : place + 2], fc="0.92", ec="0.6", hatch="//", lw=0, label=label)
    axes.set_xlim(edges[0], edges[-1])
