"""Wall time and peak memory of the commands, each in a new process.

Run: python benchmarks/commands.py
Ratios are to a bare `import torch` in the same run. Needs Linux or macOS.
"""

import os
import subprocess
import sys
import tempfile
import time

from rich.console import Console
from rich.table import Table

QUICK_COMMANDS = ["--help", "show theorem 4.4"]
LONG_COMMANDS = ["theorem 4.4", "all --paper he-xing", "theorem 1", "all --paper song"]
REPEATS = 5


def run(*arguments, statuses=(0, 1)):
    """Seconds, and peak megabytes. Status 1 is a verdict."""
    start = time.perf_counter()
    silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, *arguments], **silent) as process:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in statuses:
        sys.exit(f"{arguments} exited with status {process.returncode}")
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - start, usage.ru_maxrss * bytes_per_unit / 1e6


def median_run(*arguments, repeats=REPEATS, **options):
    return sorted(run(*arguments, **options) for _ in range(repeats))[repeats // 2]


def main():
    rows = {"import torch": median_run("-c", "import torch")}
    for command in QUICK_COMMANDS:
        rows[command] = median_run("-m", "icl_verify", *command.split())
    for command in LONG_COMMANDS:
        # An empty store for each, so that only its own second run reuses anything.
        with tempfile.TemporaryDirectory() as store:
            os.environ["ICL_VERIFY_STORE"] = store
            for name in (command, f"{command}, again"):
                rows[name] = run("-m", "icl_verify", *command.split())
    table = Table("command", "seconds", "ratio", "peak MB", "ratio")
    base_seconds, base_memory = rows["import torch"]
    for command, (seconds, memory) in rows.items():
        times = f"{seconds:.2f}", f"{seconds / base_seconds:.2f}"
        table.add_row(command, *times, f"{memory:.0f}", f"{memory / base_memory:.2f}")
    Console().print(table)


if __name__ == "__main__":
    main()
