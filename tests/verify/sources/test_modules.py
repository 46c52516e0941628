"""A user's own module."""

import json
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[3] / "examples" / "least_squares.py"


def test_the_example_passes_with_the_exponents_of_the_closed_form(run):
    status, out, _ = run("check --json", EXAMPLE)
    exact, measured = json.loads(out)
    assert (status, exact["basis"], measured["basis"]) == (0, "proved", "measured")
    in_n = measured["findings"][0]
    assert in_n["outside"] == [8]
    for point in in_n["points"]:
        assert point["measured"] == pytest.approx(4 / (point["x"] - 5), rel=0.25)


def test_a_false_variant_of_the_example_fails(run, tmp_path):
    source = EXAMPLE.read_text().replace("sigma**2 * d / n)", "sigma**2 * d / n**2)")
    (tmp_path / "mine.py").write_text(source)
    status, out, _ = run("check --json", tmp_path / "mine.py")
    assert (status, [each["verdict"] for each in json.loads(out)]) == (1, ["pass", "fail"])


OPENING = """from sympy import symbols
from icl_verify.theory import AtMostOrder, Statement
n, risk = symbols("n risk", positive=True)
A = Statement(label="a", title="", claim=AtMostOrder(risk, 1 / n))
"""


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("x = 1", "defines no Statement"),
        ("x = (", "line 1 raised SyntaxError"),
        ("print('hello')\n1 / 0", "line 2 raised ZeroDivisionError"),
        ("raise SystemExit(1)", "SystemExit"),
        (OPENING, "Nothing in mine.py measures risk"),
        (OPENING + "CHECKS = {A: lambda statement, setup: [True]}", "gave a bool"),
        (OPENING + "CHECKS = {A: lambda statement, setup: {}['n']}", "line 5 raised KeyError"),
    ],
)
def test_a_mistake_in_a_module_is_bad_input_and_no_verdict(run, tmp_path, source, cause):
    (tmp_path / "mine.py").write_text(source)
    status, out, err = run("check", tmp_path / "mine.py")
    assert (status, out, cause in err, "Traceback" in err) == (2, "", True, False)


def test_a_check_that_finds_nothing_is_no_pass(run, tmp_path):
    (tmp_path / "mine.py").write_text(OPENING + "CHECKS = {A: lambda statement, setup: []}")
    assert run("check", tmp_path / "mine.py").status == 3
