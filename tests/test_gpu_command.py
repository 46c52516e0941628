"""`benchmarks/gpu.py` must keep its figures whatever a part does, since GPU time is scarce."""

import runpy
from pathlib import Path

ROOT = Path(__file__).parents[1]
COMMAND = runpy.run_path(str(ROOT / "benchmarks" / "gpu.py"))


def test_a_part_that_fails_or_hangs_costs_the_others_nothing(tmp_path):
    parts = {
        "Hangs": "-c 'print(6 * 7); import time; time.sleep(600)'",
        "Fails": "-c '1 / 0'",
        "Works": "-c 'print(7 * 8)'",
    }
    assert not COMMAND["run_parts"](parts, tmp_path / "out.md", "A card", seconds=62, saved=30)
    page = (tmp_path / "out.md").read_text()
    for text in ("Hangs: stopped", "42", "Fails: failed", "ZeroDivision", "Works: done", "56"):
        assert text in page
    assert COMMAND["run_parts"]({"Works": parts["Works"]}, tmp_path / "out.md", "A card")


def test_every_benchmark_that_takes_a_device_is_a_part():
    scripts = (ROOT / "benchmarks").glob("*.py")
    taking = {x.name for x in scripts if "device" in x.read_text().split('"""')[1].lower()}
    parts = {Path(line.split()[0]).name for line in COMMAND["PARTS"].values()}
    assert taking == parts - {"-m"}
