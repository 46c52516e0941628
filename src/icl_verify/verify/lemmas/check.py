"""The check of a lemma, and of a conclusion whose quantities the claim language defines."""

import itertools
from dataclasses import replace

from icl_verify.errors import InputError
from icl_verify.theory.catalog import is_built_in
from icl_verify.theory.claims import Claim
from icl_verify.theory.language.outlines import as_lemma
from icl_verify.theory.statement import Statement
from icl_verify.verify.check import Evidence, Setup
from icl_verify.verify.lemmas.outcome import Item
from icl_verify.verify.lemmas.search_step import for_a_paper, searched
from icl_verify.verify.results.finding import Finding
from icl_verify.verify.results.rules import Trial, amend, doubt


def check_lemma(statement: Statement, setup: Setup) -> Evidence:
    assert statement.lemma
    found = searched(statement.lemma, for_a_paper(setup) if is_built_in(statement.paper) else setup)
    for part, items in zip(statement.claims, itertools.cycle(found)):
        yield from _of_part(part, items)


def _of_part(part: str, items: list[Item]) -> list[Item]:
    def placed(finding: Finding) -> Finding:
        return replace(finding, name=finding.name or part, part=part)

    return [amend(x, placed) if isinstance(x, Finding | Trial) else x for x in items]


def defined_findings(statement: Statement, claim: Claim, setup: Setup) -> list[Item]:
    if statement.up_to_logs:
        return [doubt("the claim language has no form for a bound up to logarithms")]
    try:
        (found,) = searched(as_lemma(statement, claim), for_a_paper(setup))
    except InputError as error:
        return [doubt(f"with its definitions, it cannot be read: {str(error).rstrip('.')}")]
    return found
