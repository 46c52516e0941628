import csv
import json

import pytest

import icl_verify


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(k)} = {_toml(v)}" for k, v in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


@pytest.fixture
def csv_file(tmp_path):
    """Writes a list of rows, each a dictionary."""

    def write(rows):
        with (tmp_path / "runs.csv").open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)
        return tmp_path / "runs.csv"

    return write


@pytest.fixture
def claim_file(tmp_path, csv_file):
    """Writes one claim, and its data if `rows` are given."""

    def write(holds, *where, rows=None, **keys):
        keys |= {"holds": holds, "where": where} | ({"data": csv_file(rows).name} if rows else {})
        lines = ["[[claim]]", *(f"{key} = {_toml(value)}" for key, value in keys.items())]
        (tmp_path / "claims.toml").write_text("\n".join(lines), encoding="utf-8")
        return tmp_path / "claims.toml"

    return write


@pytest.fixture
def judged(claim_file):
    return lambda *claim, **keys: icl_verify.check(claim_file(*claim, **keys))[0]
