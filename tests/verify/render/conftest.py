import os
import shutil
from pathlib import Path

import pytest

import icl_verify

RUNS = Path(__file__).parents[3] / "examples" / "runs.csv"
NAMES = [
    "<script>alert(1)</script>",
    r"100% of a_b & \input{x} $y^2$ #1 ~",
    "[Größe] ε ≤ 1, 误差",
    "a_very_long_name_with_no_space_in_it_" * 4,
]


@pytest.fixture(scope="session")
def odd_claims(tmp_path_factory):
    """Names that would be markup in each format, and a bound that needs several lines."""
    long = " + ".join(f"sqrt(log(x_{each})/n_train)" for each in range(12))
    bodies = [
        f"holds = 'error <~ sqrt(d/n)'\nwhere = ['n > 10']\ndata = '{RUNS}'",
        f"holds = 'error <~ d/n'\ndata = '{RUNS}'",
        "holds = '_x + maxabs <= λ*größe + err_max_2'",
        f"holds = 'risk <= {long}'\nwhere = ['n_train > 0', 'x_0 + 1 > {long}']",
    ]
    path = tmp_path_factory.mktemp("odd") / "claims.toml"
    entries = (f"[[claim]]\nname = '{x}'\n{body}" for x, body in zip(NAMES, bodies, strict=True))
    path.write_text("\n".join(entries), encoding="utf-8")
    return path


@pytest.fixture(scope="session")
def odd_reports(odd_claims):
    return icl_verify.check(odd_claims, time_limit=2)


@pytest.fixture(scope="session")
def program():
    """Finds one of the named programs. Without it a test skips, except in CI."""

    def find(*names):
        if found := next(filter(None, map(shutil.which, names)), None):
            return found
        return (pytest.fail if os.environ.get("CI") else pytest.skip)(
            f"{names[0]} is not installed"
        )

    return find
