"""Many reports at once, for the terminal."""

from collections import Counter
from collections.abc import Sequence

from rich.console import Group
from rich.text import Text

from icl_verify.verify.baseline import Comparison
from icl_verify.verify.finding import Report, Verdict
from icl_verify.verify.render.parts import bullets, section, table, verdict_text, verdict_words


def tally(reports: Sequence[Report]) -> str:
    counts = Counter(verdict_words(each.verdict, each.conditional) for each in reports)
    return ", ".join(f"{count} {words}" for words, count in counts.most_common())


def render_overview(reports: Sequence[Report]) -> Group:
    grid = table("statement", "verdict", "basis")
    grid.columns[0].no_wrap = True
    for each in reports:
        verdict = verdict_text(each.verdict, each.conditional, each.marks)
        grid.add_row(Text(each.statement), verdict, each.basis or "")
        if fixed := each.corrected:
            grid.add_row(
                Text("  corrected form", style="dim"), verdict_text(fixed.verdict), fixed.basis
            )
    open_questions = [
        each.headline for each in reports if each.verdict in (Verdict.FAIL, Verdict.INCONCLUSIVE)
    ]
    made = reports[0].provenance
    return Group(
        grid,
        *([section("What did not pass", bullets(open_questions))] if open_questions else []),
        Text(f"\n{len(reports)} statements: {tally(reports)}."),
        Text(
            f"Preset {made.preset}, seed {made.seed}. For the evidence, name one: icl-verify "
            f"{reports[0].statement}",
            style="dim",
        ),
    )


def describe_comparison(comparison: Comparison) -> str:
    lines = [
        f"{len(comparison.changes)} of {comparison.compared} verdicts differ from the baseline."
    ]
    lines += [
        f"  {each.statement}: was {verdict_words(*each.before)}, is now "
        f"{verdict_words(*each.after)}"
        for each in comparison.changes
    ]
    for remark, labels in (
        ("Not in the baseline", comparison.new),
        ("Only in the baseline", comparison.gone),
    ):
        if labels:
            # Labels from a file may hold control characters.
            printable = (each if each.isprintable() else repr(each) for each in labels)
            lines.append(f"{remark}, so not compared: {', '.join(printable)}")
    return "\n".join(lines)
