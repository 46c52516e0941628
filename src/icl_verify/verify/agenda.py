"""The order in which statements are judged, and which of them are under way at once."""

from collections.abc import Callable, Collection, Sequence
from functools import partial

from icl_verify.processes.turns import side_by_side
from icl_verify.theory.statement import Statement
from icl_verify.verify.check import Setup

# A statement, and the function that judges it.
Errand = tuple[Statement, Callable[[Statement], object]]


def work_through(chosen: Sequence[Errand], users_labels: Collection[str], setup: Setup) -> None:
    """Starts them and all that they rest on, so that no core waits for one statement's work.

    A user's own check may set a seed or other global state, so it runs alone, and later.
    """

    def is_ours(statement: Statement) -> bool:
        labels = (y for x in _with_all_under_it(statement) for y in (x.label, x.full_label))
        return not any(label in users_labels for label in labels)

    has_room = setup.cores > 1 and setup.scheduler is None
    needed = {(y, judge): None for x, judge in chosen for y in _with_all_under_it(x)}
    at_once = [errand for errand in needed if has_room and is_ours(errand[0])]
    # Searches come first, since a helper can begin them while this process imports PyTorch.
    at_once.sort(key=lambda errand: not (errand[0].lemma or errand[0].defined))
    later = [errand for errand in chosen if errand not in at_once]
    progress = iter(setup.track([*at_once, *later], "Statements"))

    def carry_out(statement: Statement, judge: Callable[[Statement], object]) -> None:
        judge(statement)
        next(progress, None)

    next(progress, None)
    side_by_side([partial(carry_out, *errand) for errand in at_once])
    for errand in later:
        carry_out(*errand)


def _with_all_under_it(statement: Statement) -> list[Statement]:
    """All whose reports its own report needs."""
    found = [statement]
    for known in found:
        cited = [step.by for step in known.proof.steps] if known.proof else []
        under = filter(None, [*known.rests_on, known.corrected, *cited])
        found += [x for x in dict.fromkeys(under) if x not in found]
    return found
