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
        for each in fit.points:
            bound = f"{each.bound:10.4g}" if math.isfinite(each.bound) else ""
            lines.append(
                f"  {each.x:10.6g}  {each.measured:10.4g}  {each.standard_error:10.2g}  {bound}"
            )
    return "\n".join(lines)
