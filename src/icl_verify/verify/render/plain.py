"""A finding as plain text, for the message of a failed test."""

import math

from icl_verify.verify.results.finding import Exponent, Finding


def explain(finding: Finding) -> str:
    lines = [f"{finding.verdict}, {finding.name}: {finding.detail}"]
    fit = finding.evidence
    if isinstance(fit, Exponent) and fit.fitted is not None:
        interval = "{:+z.3f} to {:+z.3f}".format(*fit.interval) if fit.interval else "unknown"
        if fit.claimed is not None:
            lines.append(f"  claimed exponent  {fit.claimed:+z.3f}  (tolerance {fit.tolerance:g})")
        lines.append(f"  fitted exponent   {fit.fitted:+z.3f}  (95% interval {interval})")
        lines.append(f"  {fit.variable:>10}  {'measured':>10}  {'std. error':>10}  {'claimed':>10}")
        for point in fit.points:
            bound = f"{point.bound:10.4g}" if math.isfinite(point.bound) else ""
            lines.append(
                f"  {point.x:10.6g}  {point.measured:10.4g}  {point.standard_error:10.2g}  {bound}"
            )
    return "\n".join(lines)
