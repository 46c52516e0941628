"""Every test and benchmark that needs a GPU, within ten minutes, with their figures in one file.

Run: python benchmarks/gpu.py [--out gpu.md]
The file is written anew after each part. A part that overruns is stopped, and keeps what it had
printed. The exit status is 1 if any part failed or was stopped.
"""

import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

import click
import torch

ROOT = Path(__file__).parents[1]
SECONDS = 570
SAVED_FOR_A_PART = 45  # seconds, which those before it may not take
PARTS = {
    "Tests": "-m pytest -m gpu -n 0 -q --tb=short",
    "A training step": "benchmarks/training_step.py --device cuda",
    "Stage 2 of Algorithm 1": "benchmarks/stage_two.py --device cuda",
    "Sampling": "benchmarks/sampling.py cuda",
    "Whole runs at full width": "benchmarks/stopping.py --device cuda -t 30",
}


def outcome(arguments, limit):
    """In a word, with what it printed."""
    options = {"cwd": ROOT, "env": os.environ | {"COLUMNS": "100", "PYTHONUNBUFFERED": "1"}}
    options |= {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    try:
        done = subprocess.run([sys.executable, *shlex.split(arguments)], timeout=limit, **options)
    except subprocess.TimeoutExpired as late:
        return "stopped", late.output or b""
    return "failed" if done.returncode else "done", done.stdout


def run_parts(parts, out, heading, seconds=SECONDS, saved=SAVED_FOR_A_PART):
    end, page, is_well = time.monotonic() + seconds, f"# {heading}\n", True
    out.write_text(page, encoding="utf-8")
    for later, (title, arguments) in zip(reversed(range(len(parts))), parts.items(), strict=True):
        start = time.monotonic()
        word, printed = outcome(arguments, end - start - later * saved)
        click.echo(line := f"{title}: {word} after {time.monotonic() - start:.0f} s")
        page += f"\n## {line}\n\n```text\n$ python {arguments}\n"
        page += f"{printed.decode(errors='replace').rstrip()}\n```\n"
        out.write_text(page, encoding="utf-8")
        is_well &= word == "done"
    return is_well


@click.command(help=__doc__)
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), default="gpu.md")
def main(out):
    if not torch.cuda.is_available():
        raise click.UsageError(
            "PyTorch finds no GPU. Install its CUDA build on a machine with one."
        )
    if not out.parent.is_dir():
        raise click.UsageError(f"There is no folder {str(out.parent)!r}. Make it first.")
    heading = f"{torch.cuda.get_device_name()}, with PyTorch {torch.__version__}"
    sys.exit(0 if run_parts(PARTS, out, heading) else 1)


if __name__ == "__main__":
    main()
