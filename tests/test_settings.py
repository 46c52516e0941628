"""A setting either has its effect or is reported as unused."""

import csv
import json
from dataclasses import replace

import pytest

from icl_verify import judge
from icl_verify.theory import find

PENALTY = replace(find("observation clean-penalty"), rests_on=())
SMALL = {"m": (8, 16, 32), "seeds": 3, "contexts": 10, "steps": 2}


def test_a_setting_that_a_statement_does_not_read_is_not_printed_as_used(run):
    status, out, err = run("lemma C.1 --set width=8 --json")
    made = json.loads(out)["provenance"]
    assert (status, err) == (0, "Unused: width. It has no effect here.\n")
    assert (made["settings"], made["unused"]) == ({}, {"width": "8"})
    assert "width" not in made["command"]
    footer = run("lemma C.1 --set width=8 --verbose").out.splitlines()[-1]
    assert (footer.endswith("unused: width"), "width=8" in footer) == (True, False)


@pytest.mark.parametrize(
    "setting", [{"r": 2}, {"d": 3}, {"eps": 0.5}, {"C_PE": 2}, {"validation": 7}], ids=str
)
def test_a_setting_is_called_used_exactly_if_it_changes_the_findings(setting):
    plain, changed = (judge(PENALTY, settings=SMALL | more) for more in ({}, setting))
    is_used = setting.keys() <= changed.provenance.settings.keys()
    assert is_used == (repr(changed.findings) != repr(plain.findings))


def test_simulate_leaves_an_idle_setting_blank_and_runs_it_once(run):
    line = (
        "simulate single-index --set learner=ideal --set seeds=1 --set N_star=8 --set r=2 --csv -"
    )
    status, out, err = run(f"{line} --set T2=100,200")
    (row,) = csv.DictReader(out.splitlines())
    assert (status, row["T2"], "Unused: T2" in err) == (0, "", True)


def test_a_plot_format_without_plots_is_reported(run):
    status, _, err = run("lemma C.1 --plot-format pdf")
    assert (status, "no effect without --plots" in err) == (0, True)
