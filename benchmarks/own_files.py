"""`fit` on a million rows, the refusal of hostile formulas, and the plugin's cost to pytest.

Run: python benchmarks/own_files.py
Ratios are to a bare command that does the least of the same job, in the same run.
"""

import json
import tempfile
from pathlib import Path

import numpy as np
from commands import median_run
from rich.console import Console
from rich.table import Table

ROWS = 1_000_000
FORMULAS = {
    "9**9**9**9": "9**9**9**9",
    "nested 10,000 deep": "(" * 10_000 + "x" + ")" * 10_000,
    "__import__('os')": "__import__('os')",
}


def write_rows(path, n, separator=",", decimal="."):
    error = (n**-0.5 + 0.01) * np.random.default_rng(0).lognormal(0, 0.2, ROWS)
    with path.open("w") as file:
        file.write(separator.join(["n", "seed", "method", "error"]) + "\n")
        for row in range(ROWS):
            line = f"{n[row]:.10g}|{row % 10}|m{row // 10 % 3}|{error[row]:.6g}\n"
            file.write(line.replace(".", decimal).replace("|", separator))
    return str(path)


def cases(folder):
    """Each with its name, its arguments, its exit status, and the bare command's arguments."""
    random = np.random.default_rng(1)
    on_a_grid = 2.0 ** random.integers(3, 15, ROWS)
    repeated = write_rows(folder / "grid.csv", on_a_grid)
    german = write_rows(folder / "german.csv", on_a_grid, ";", ",")
    scattered = write_rows(folder / "scattered.csv", 2 ** random.uniform(3, 15, ROWS))
    fit = ["-m", "icl_verify", "fit", "--x", "n", "--y", "error"]
    read = ["-c", f"import csv; sum(1 for row in csv.reader(open({repeated!r})))"]
    yield "fit, 12 values of x, by group", [*fit, repeated, "--by", "method"], 0, read
    yield "fit, decimal commas", [*fit, german], 0, read
    yield "fit, every x different", [*fit, scattered], 0, read
    judged = [*fit, scattered, "--offset", "--expect", "-1/2"]
    yield "fit, every x different, --offset --expect", judged, 0, read
    for number, (name, formula) in enumerate(FORMULAS.items()):
        path = folder / f"{number}.toml"
        path.write_text(f"[[claim]]\nholds = {json.dumps(f'x <= {formula}')}")
        yield f"refuse {name}", ["-m", "icl_verify", "check", str(path)], 2, ["-c", "import sympy"]
    (folder / "test_one.py").write_text("def test_one(): assert 1 + 1 == 2")
    pytest = ["-m", "pytest", "-p", "no:cacheprovider", str(folder / "test_one.py")]
    yield "pytest with the plugin", pytest, 0, [*pytest, "-p", "no:icl_verify"]


def main():
    table = Table("case", "seconds", "ratio", "peak MB")
    with tempfile.TemporaryDirectory() as folder:
        for name, arguments, status, bare in cases(Path(folder)):
            seconds, memory = median_run(*arguments, statuses=[status])
            ratio = seconds / median_run(*bare)[0]
            table.add_row(name, f"{seconds:.2f}", f"{ratio:.2f}", f"{memory:.0f}")
    Console().print(table)


if __name__ == "__main__":
    main()
