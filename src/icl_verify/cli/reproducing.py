"""The command that runs a paper's own experiment."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from icl_verify import files
from icl_verify.cli import common
from icl_verify.errors import InputError
from icl_verify.settings import split_assignments

if TYPE_CHECKING:
    from icl_verify.simulate.papers.he_xing.runs import ModelName


@click.command()
@click.argument(
    "name", type=click.Choice(["table-1", "figure-1", "figure-2", "figure-3"], case_sensitive=False)
)
@click.option(
    "--model",
    type=click.Choice(["block", "theorem"], case_sensitive=False),
    default="block",
    show_default=True,
    help="The GPT-2 block of the authors' code, or the one-layer model of their theorems.",
)
@common.preset_option
@common.set_option
@common.seed_option
@common.device_option
@common.jobs_option
@click.option("--scheduler", metavar="ADDRESS", help="Send the runs to this Dask scheduler.")
@common.fresh_option
@click.option(
    "-o",
    "--out",
    type=click.Path(path_type=Path),
    default="reproduction",
    show_default=True,
    help="The folder for the CSV, PNG and PDF files.",
)
@common.html_option
def reproduce(
    name: str,
    model: "ModelName",
    preset: str,
    assignments: tuple[str, ...],
    seed: int,
    device: str,
    jobs: int | None,
    scheduler: str | None,
    fresh: bool,
    out: Path,
    html: Path | None,
) -> None:
    """Run He & Xing's experiment, and print it beside the published numbers.

    Each run is stored as it ends, so a sweep that is stopped resumes where it was.

    Settings: t encoding eps seeds data d m validation width rate steps attack_steps threads
    """
    if jobs and scheduler is not None:
        raise InputError("With --scheduler, the cluster's workers set the pace. Leave out --jobs.")
    given, stem = split_assignments(assignments), f"{name}-{model}-{preset}"
    files.require_folder(out)
    if html:
        files.require_writable(html)

    from icl_verify.simulate.execution.store import Store, default_folder
    from icl_verify.simulate.execution.sweeper import Sweeper
    from icl_verify.verify.papers.he_xing import reproduction
    from icl_verify.verify.render.figure import draw
    from icl_verify.verify.render.html import reproduction_page
    from icl_verify.verify.render.reproduction import render_reproduction
    from icl_verify.verify.render.rows import to_csv

    sweeper = Sweeper(
        device=device,
        store=Store(default_folder()),
        fresh=fresh,
        jobs=jobs,
        scheduler=scheduler,
        track=common.track,
        announce=common.announce,
    )
    exhibit = reproduction.reproduce(
        name, model=model, preset=preset, seed=seed, given=given, sweeper=sweeper
    )
    common.show(render_reproduction(exhibit))
    files.make_folder(out)
    for suffix, content in {"csv": to_csv(exhibit.rows).encode(), **draw(exhibit)}.items():
        files.write_file(out / f"{stem}.{suffix}", content)
    if html:
        words = ["icl-verify", "reproduce", name, "--model", model, "--preset", preset]
        words += ["--seed", str(seed), *(word for each in assignments for word in ("--set", each))]
        files.write_file(html, reproduction_page(exhibit, shlex.join(words)))
    click.echo(f"\nWrote {out / stem}.csv, .png and .pdf")
