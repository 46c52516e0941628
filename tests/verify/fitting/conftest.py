import json

import pytest


@pytest.fixture
def fit_json(run, tmp_path):
    """The JSON of `fit` on that text."""

    def command(content, *flags):
        (tmp_path / "a.txt").write_text(content, encoding="utf-8")
        outcome = run("fit --json", tmp_path / "a.txt", *flags)
        assert outcome.status != 2, outcome.err
        return json.loads(outcome.out)

    return command


@pytest.fixture
def refusal(run, tmp_path):
    def command(content, *flags):
        (tmp_path / "a.txt").write_text(content, encoding="utf-8")
        outcome = run("fit", tmp_path / "a.txt", *flags)
        assert (outcome.status, outcome.out) == (2, "")
        return " ".join(outcome.err.split())

    return command
