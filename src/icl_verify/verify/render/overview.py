"""Many reports at once, for the terminal."""

import shlex
from collections.abc import Sequence

from rich.console import Group
from rich.text import Text

from icl_verify.verify.render.listings import footing, verdict_outcome
from icl_verify.verify.render.outline import faults, tally
from icl_verify.verify.render.parts import bullets, section, table, verdict_text
from icl_verify.verify.results.baseline import Comparison
from icl_verify.verify.results.finding import Mark, Report, Verdict
from icl_verify.verify.results.headline import named
from icl_verify.verify.results.labels import with_keys_where_shared


def render_overview(reports: Sequence[Report]) -> Group:
    has_faults = any(report.severity for report in reports)
    grid = table("statement", "verdict", "basis", *["severity"] * has_faults)
    is_built_in = all(report.is_built_in for report in reports)
    grid.columns[0].no_wrap = is_built_in
    labels = with_keys_where_shared(report.key for report in reports)
    blank = [x for x in reports if x.summary.is_draft and not x.findings[1:]]
    shown = [report for report in reports if report not in blank]
    for report in shown:
        verdict = verdict_text(report.verdict, report.conditional, report.marks)
        grid.add_row(
            Text(labels[report.key]),
            verdict,
            footing(report),
            *[report.severity or ""] * has_faults,
        )
        if fixed := report.corrected:
            grid.add_row(
                Text("  corrected form", style="dim"),
                verdict_text(fixed.verdict, marks=[x for x in fixed.marks if x is Mark.OUTSIDE]),
                footing(fixed),
            )
    open_questions = [
        report.headline + (f" It affects {named(report.affects)}." if report.affects else "")
        for report in shown
        if report.verdict in (Verdict.FAIL, Verdict.INCONCLUSIVE)
    ]
    made = reports[0].provenance
    named_one = f"{made.command} {shlex.quote((shown or reports)[0].statement)}"
    command = made.command.partition(" --")[0] if is_built_in else named_one
    hint = f"Preset {made.preset}, seed {made.seed}. For the evidence, name one: {command}"
    return Group(
        *[grid] * bool(shown),
        *([section("What did not pass", bullets(open_questions))] if open_questions else []),
        *(
            [section("Drafts with no formula yet", Text(", ".join(x.statement for x in blank)))]
            if blank
            else []
        ),
        Text(f"\n{len(reports)} statements: {tally(reports)}.{faults(reports)}"),
        *[Text(hint, style="dim")] * bool(made.command and all(x.paper for x in reports)),
    )


def describe_comparison(comparison: Comparison) -> str:
    lines = [
        f"{len(comparison.changes)} of {comparison.compared} verdicts differ from the baseline."
    ]
    lines += [
        f"  {change.statement}: was {verdict_outcome(*change.before)}, is now "
        f"{verdict_outcome(*change.after)}"
        for change in comparison.changes
    ]
    for remark, labels in (
        ("Not in the baseline", comparison.new),
        ("Only in the baseline", comparison.gone),
    ):
        if labels:
            lines.append(f"{remark}, so not compared: {', '.join(labels)}")
    return "\n".join(lines)
