"""The command that runs a paper's own experiment."""

import shlex
from pathlib import Path
from typing import Any

import click

from icl_verify import files
from icl_verify.cli import common
from icl_verify.discovery import offered, resolved
from icl_verify.settings import Settings, Word, split_assignments, unused_warning


def _summaries() -> dict[str, str]:
    return {
        name: f"{recipe.title}. Models: {', '.join(recipe.models)}. "
        f"Settings: {' '.join(recipe.schema)}."
        for name, (_, recipe) in offered("verify", "REPRODUCTIONS").items()
    }


@common.offering("name", _summaries)
@click.option("--model", metavar="NAME", help="Which model to train.  [default: the first listed]")
@common.preset_option
@common.set_option
@common.seed_option
@common.runner_options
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
    model: str | None,
    preset: str,
    assignments: tuple[str, ...],
    seed: int,
    out: Path,
    html: Path | None,
    **options: Any,
) -> None:
    """Run a paper's own experiment, and print it beside the published numbers.

    Each run is stored as it ends, so a sweep that is stopped resumes where it was.
    """
    options = common.for_the_runner(options)
    paper, recipe = offered("verify", "REPRODUCTIONS")[name]
    model = Word(recipe.models).parse("--model", recipe.models[0] if model is None else model)
    given, stem = split_assignments(assignments), f"{name.replace(':', '-')}-{model}-{preset}"
    settings = Settings(given, recipe.schema)
    files.require_folder(out)
    if html:
        files.require_writable(html)

    from icl_verify.simulate.execution.runner import Runner
    from icl_verify.verify.render.figure import draw
    from icl_verify.verify.render.html import reproduction_page
    from icl_verify.verify.render.reproduction import render_reproduction
    from icl_verify.verify.render.rows import to_csv

    runner = Runner(**options, must_store=True)
    reproduction = resolved(paper, recipe.function)(recipe, model, preset, seed, settings, runner)
    if unused := [setting for setting in given if setting not in settings.used]:
        common.announce(unused_warning(unused))
    try:  # the files come first, since a pipe may close early
        files.make_folder(out)
        contents = {"csv": to_csv(reproduction.rows).encode(), **draw(reproduction)}
        for suffix, content in contents.items():
            files.write_file(out / f"{stem}.{suffix}", content)
        if html:
            words = ["icl-verify", "reproduce", name, "--model", model, "--preset", preset]
            words += ["--seed", str(seed)]
            words += [
                x for key in given if key not in unused for x in ("--set", f"{key}={given[key]}")
            ]
            files.write_file(html, reproduction_page(reproduction, shlex.join(words)))
    finally:
        common.show(render_reproduction(reproduction))
    click.echo(f"\nWrote {out / stem}.csv, .png and .pdf")
