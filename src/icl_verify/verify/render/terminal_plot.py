"""A small log-log plot in characters."""

from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from icl_verify.verify.results.finding import Exponent, Finding

_WIDTH, _HEIGHT = 64, 12


@dataclass(frozen=True)
class TerminalPlot:
    finding: Finding
    fit: Exponent

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        if options.ascii_only or options.max_width < _WIDTH / 2:
            return
        # Both are slow to import, and most reports have no plot.
        import numpy as np
        import plotext

        from icl_verify.verify.render.lines import Lines

        lines = Lines.of(self.fit)
        has_bound = bool((lines.bound > 0).all())
        line = lines.bound if has_bound else lines.at_slope(self.fit.fitted or 0, lines.x)
        x, figure = np.log10(lines.x).tolist(), plotext.figure
        plotext.terminal.limit(False, False)
        figure.clear()
        figure.plot_size(min(_WIDTH, options.max_width), _HEIGHT)
        figure.draw(figure.signal(x, np.log10(line).tolist(), marker="·").lines())
        figure.draw(figure.signal(x, np.log10(lines.measured).tolist(), marker="●"))
        heights = np.concatenate([line, lines.measured])
        for axis, values in (("x", lines.x), ("y", heights)):
            ticks = np.geomspace(values.min(), values.max(), 3)
            labels = [f"{tick:.{4 if axis == 'x' else 3}g}" for tick in ticks]
            figure.ruler(axis).ticks(np.log10(ticks).tolist(), labels)
        drawn = plotext.uncolorize(figure.build().string())
        key = f"● measured  · {'bound' if has_bound else 'fit'}  (log-log, in {self.finding.name})"
        yield Text(drawn.rstrip(), no_wrap=True)
        yield Text(key, style="dim")
        yield Text()
