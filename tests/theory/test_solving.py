"""`eval --solve`."""

import json
import math

import pytest

import icl_verify

AT = {"t": 30, "d": 5, "r": 1, "d_m": 1024, "eps": 0.2}
LINE = "eval theorem 4.4 t=30 d=5 r=1 d_m=1024 eps=0.2"


def test_m_is_the_ceiling_of_the_closed_form(run):
    phi = 1 / (1 - math.sqrt(5 / 30) - 0.2 / math.sqrt(30))
    at_one = math.sqrt(5) + 0.2 + math.sqrt((1024 * 6 + 1024**2) * math.log(30) / 30) * phi
    data = json.loads(run(f"{LINE} --solve m --target 0.1 --json").out)
    assert data["solve"]["value"] == math.ceil((at_one / 0.1) ** 2)
    assert data["value"] <= 0.1
    assert f"m ≥ {data['solve']['value']}" in run(f"{LINE} --solve m --target 0.1").out


def test_t_is_where_the_bound_stays_below_the_target():
    values = {"d": 5, "r": 1, "D": 4, "m": 100, "eps": 0.2}
    t = icl_verify.solve("theorem 4.4", "t", 0.3, **values).value
    before, at = (icl_verify.evaluate("theorem 4.4", t=x, **values).value for x in (t - 1, t))
    assert at <= 0.3 < before


def test_a_bound_that_grows_gives_a_largest_value():
    solution = icl_verify.solve("proposition 4.3", "eps", 1, t=100, d=4, r=1)
    assert (solution.least, solution.most) == (None, pytest.approx(7))


def test_a_users_claim_is_solved(run, tmp_path):
    (tmp_path / "c.toml").write_text('[[claim]]\nholds = "error <~ sqrt(d/n)"\nintegers = ["n"]')
    assert "n ≥ 500" in run("eval", tmp_path / "c.toml", "d=5", "--solve=n", "--target=0.1").out


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("eval theorem 4.4 d=5 r=1 D=9 m=100 eps=0 --solve t --target 0.1", "about 0.2236"),
        (f"{LINE} --solve m", "go together"),
        (f"{LINE} --solve q --target 1", "Unknown name 'q'"),
        (f"{LINE} --solve t --target 1", "Leave out t="),
        ("eval theorem 4.4 --solve m --target 1", "needs a value"),
    ],
)
def test_what_cannot_be_solved_says_why(run, line, cause):
    status, out, err = run(line)
    assert (status, out, cause in err) == (2, "", True)


def test_a_variable_in_an_exponent_is_solved_for_without_writing_out_its_powers():
    values = {"r": 2, "d": 16, "m": 100, "N_star": 1000, "T2": 1000, "N2": 1000}
    solution = icl_verify.solve("theorem 1", "P", 1000, **values)
    at_most, beyond = (
        icl_verify.evaluate("theorem 1", P=solution.most + x, **values) for x in (0, 1)
    )
    assert at_most.value <= 1000 < beyond.value
