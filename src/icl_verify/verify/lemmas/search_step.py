"""Has a lemma searched: by this process, by a helper, or by an earlier run."""

from dataclasses import replace
from functools import partial
from typing import Any

from icl_verify.processes.crew import WORKERS, Chore
from icl_verify.processes.helper import DiedError
from icl_verify.processes.turns import result_of
from icl_verify.theory.objects.terms import Lemma
from icl_verify.verify.check import Setup
from icl_verify.verify.lemmas.outcome import Item, Search
from icl_verify.verify.results.rules import doubt, error_budget

_SHARES = {"quick": 0.4, "standard": 1, "paper": 1}


def for_a_paper(setup: Setup) -> Setup:
    """A built-in theorem rests on a dozen lemmas, so the preset says how much effort each gets."""
    return replace(setup, effort=_SHARES[setup.preset])


def searched(lemma: Lemma, setup: Setup) -> list[list[Item]]:
    """What is found for each conclusion, or else once for them all."""
    device = "auto" if setup.scheduler and setup.device == "cuda" else setup.device
    search = Search(lemma, setup.seed, device, setup.time_limit, setup.effort, error_budget())
    found, device = setup.steps.taken("search", search, partial(_anywhere, search, setup))
    setup.devices.add(device)
    return list(found)


def _anywhere(search: Search, setup: Setup) -> Any:
    def here() -> Any:
        from icl_verify.verify.lemmas.searching import carry_out  # slow to import

        return carry_out(search, setup.track)

    function = "icl_verify.verify.lemmas.searching:carry_out"
    chore = Chore(WORKERS, function, search, here=here, retries=1, is_long=True)
    WORKERS.staff(min(setup.cores, WORKERS.backlog) - 1)
    try:
        return result_of(chore)
    except DiedError:
        lost = doubt("the search was killed, perhaps for want of memory; lower --jobs")
        return ([[lost]], "cpu"), False
