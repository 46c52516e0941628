"""Every pytest run loads this wherever icl-verify is installed, so it imports little."""

from typing import TYPE_CHECKING

import pytest

from icl_verify.settings import PRESETS

if TYPE_CHECKING:
    from icl_verify.verify import Referee


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("icl-verify")
    group.addoption("--icl-seed", type=int, default=0, help="seed of the icl_referee fixture")
    group.addoption("--icl-preset", choices=PRESETS, default="quick", help="its experiments' size")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "scaling: guards a scaling law (icl-verify)")


@pytest.fixture(scope="session")
def icl_referee(pytestconfig: pytest.Config) -> "Referee":
    """One Referee for the whole run, so that tests share its experiments."""
    from icl_verify.verify import Referee

    return Referee(
        seed=pytestconfig.getoption("icl_seed"), preset=pytestconfig.getoption("icl_preset")
    )
