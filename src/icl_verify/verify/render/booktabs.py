"""Verdicts and exponents as LaTeX tables."""

import re
from collections.abc import Sequence
from typing import Any

from icl_verify.theory.typeset.escaping import escape
from icl_verify.verify.render.listings import Listing, by_subject, exponents
from icl_verify.verify.render.outline import counter_evidence, headings, verdict_listing
from icl_verify.verify.results.finding import Family, Report, Role, Witness

# Each column of words takes this share of the line. Numbers take what they need.
_SHARES = {"statement": 0.24, "subject": 0.29, "basis": 0.195, "exponent in": 0.24, "verdict": 0.17}
_SHARES |= {"witness": 0.38}
_MOST_ENTRIES = 30


def to_booktabs(reports: Sequence[Report]) -> str:
    tables = []
    if any(report.verdict for report in reports):
        tables.append(_table(_in_four_columns(verdict_listing(reports)), "Verdicts"))
    if (witnesses := _witnesses(reports)).rows:
        tables.append(_table(witnesses, "Counterexamples"))
    for name, report in zip(headings(reports), reports, strict=True):
        for heading, findings in by_subject(report.findings):
            if (listing := exponents(findings)).rows:
                tables.append(_table(listing, f"{name}. {heading}"))
    return "\n\n".join(["% Needs the packages amssymb, array, booktabs and longtable.", *tables])


def _witnesses(reports: Sequence[Report]) -> Listing:
    rows = []
    for name, report in zip(headings(reports), reports, strict=True):
        for finding in counter_evidence(report):
            found, label = finding.evidence, name
            label += f", {finding.name}" * (
                finding.role is not Role.DECIDING or bool(report.summary.also)
            )
            if isinstance(found, Witness):
                values = (
                    f"{x} = {found.exact.get(x) or _rounded(y)}" for x, y in found.witness.items()
                )
                rows.append((label, ", ".join(values), f"{found.lhs:.6g}", f"{found.rhs:.6g}"))
            elif isinstance(found, Family):
                ratio = f". The ratio of the sides is {found.ratio}" * bool(found.ratio)
                rows.append((label, finding.detail + ratio, "", ""))
    return Listing(("statement", "witness", "left side>", "right side>"), rows)


def _rounded(value: Any) -> str:
    if isinstance(value, list | tuple):
        is_long = len(value) > _MOST_ENTRIES
        return f"{len(value)} entries" if is_long else f"[{', '.join(map(_rounded, value))}]"
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _in_four_columns(verdicts: Listing) -> Listing:
    """A page has no room for the severity's own column, so it joins the verdict."""
    if "severity" not in verdicts.headers:
        return verdicts
    rows = [
        (*names, f"{verdict} ({severity})" if severity else verdict, basis)
        for *names, verdict, basis, severity in verdicts.rows
    ]
    return Listing(verdicts.headers[:-1], rows)


def _cell(text: str, is_number: bool) -> str:
    return (
        re.sub(r"[-+]?\d+\.\d+|(?<!e)-\d+", r"$\g<0>$", escape(text)) if is_number else escape(text)
    )


def _table(listing: Listing, caption: str) -> str:
    numeric = [column.endswith(">") for column in listing.headers]
    columns = "".join(
        "r" if is_number else rf">{{\raggedright\arraybackslash}}p{{{_SHARES[column]}\linewidth}}"
        for column, is_number in zip(listing.headers, numeric, strict=True)
    )
    header = " & ".join(escape(column.rstrip(">")) for column in listing.headers) + r" \\"
    rows = (
        " & ".join(_cell(str(cell), flag) for cell, flag in zip(row, numeric, strict=True)) + r" \\"
        for row in listing.rows
    )
    return "\n".join(
        [
            r"{\small",
            rf"\begin{{longtable}}{{@{{}}{columns}@{{}}}}",
            rf"\caption{{{escape(caption)}.}} \\",
            rf"\toprule {header} \midrule \endfirsthead",
            rf"\toprule {header} \midrule \endhead",
            r"\bottomrule \endfoot",
            *rows,
            r"\end{longtable}}",
        ]
    )
