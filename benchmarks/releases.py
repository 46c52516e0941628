"""Today's code beside an earlier commit's, in one run and on the same libraries.

Run: python benchmarks/releases.py [--against COMMIT] [--turns N] [CLAIMS.toml ...]
With no file, it times two theorems, on an empty store and then again. With files, it times each of
their claims, and says if a verdict differs. Needs a git clone, on Linux or macOS.
"""

import compileall
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import click
from commands import run
from rich.console import Console
from rich.table import Table

ROOT = Path(__file__).parents[1]
RELEASE = "7ca6cc5"
COMMANDS = ["theorem 4.4", "theorem 1"]
EACH_CLAIM = """
import icl_verify, json, sys
reports = map(icl_verify.judge, icl_verify.claims(sys.argv[1]))
print(json.dumps({x.statement: [x.provenance.seconds, x.verdict, x.basis] for x in reports}))
"""


def sources(commit, folder):
    """Both with their bytecode, as an installed package has it."""
    archive = subprocess.check_output(["git", "archive", commit, "src"], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    shutil.copytree(ROOT / "src", folder / "today")
    compileall.compile_dir(folder, quiet=1)
    return folder / "src", folder / "today"


def twice(source, command):
    """Seconds and peak megabytes, on an empty store and then on what that run left."""
    with tempfile.TemporaryDirectory() as store:
        os.environ.update(PYTHONPATH=str(source), ICL_VERIFY_STORE=store)
        yield from (run("-m", "icl_verify", *command.split()) for _ in range(2))


def commands_table(before, today, turns):
    table = Table("command", "before (s)", "today (s)", "speed-up", "peak MB of a process")
    for command in COMMANDS:
        runs = [(next(twice(before, command)), *twice(today, command)) for _ in range(turns)]
        old, cold, warm = (median(seconds for seconds, _ in own) for own in zip(*runs, strict=True))
        for place, (name, new) in enumerate([(command, cold), (f"{command}, again", warm)], 1):
            peak = max(turn[place][1] for turn in runs)
            table.add_row(name, f"{old:.1f}", f"{new:.1f}", f"{old / new:.2f}", f"{peak:.0f}")
    return table


def each_claim(source, file):
    line, environment = [sys.executable, "-c", EACH_CLAIM, file], {"PYTHONPATH": str(source)}
    return json.loads(subprocess.check_output(line, env=os.environ | environment))


def claims_table(before, today, turns, files):
    table = Table("file", "", "before (s)", "today (s)", "speed-up", "verdicts that differ")
    for file in files:
        runs = [(each_claim(before, file), each_claim(today, file)) for _ in range(turns)]
        changed = {name for old, new in runs for name in old if old[name][1:] != new[name][1:]}
        for word, summary in (("median", median), ("total", sum)):
            old, new = (
                median(summary(seconds for seconds, *_ in turn.values()) for turn in own)
                for own in zip(*runs, strict=True)
            )
            figures = f"{old:.2f}", f"{new:.2f}", f"{old / new:.2f}"
            table.add_row(file.name, word, *figures, ", ".join(sorted(changed)) or "none")
    return table


@click.command(help=__doc__)
@click.option("--against", default=RELEASE, show_default=True, metavar="COMMIT")
@click.option("--turns", type=click.IntRange(1), default=1, show_default=True)
@click.argument("files", nargs=-1, type=click.Path(exists=True, path_type=Path))
def main(against, turns, files):
    with tempfile.TemporaryDirectory() as folder:
        given = *sources(against, Path(folder)), turns
        table = claims_table(*given, files) if files else commands_table(*given)
    Console(markup=False).print(table)


if __name__ == "__main__":
    main()
