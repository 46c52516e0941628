"""The command that gives a measurement without a theorem."""

from pathlib import Path

import click

from icl_verify import files
from icl_verify.cli import common
from icl_verify.settings import Word, split_assignments


@click.command()
@click.argument(
    "measurement",
    type=click.Choice(["gap", "rademacher", "sigma-min", "single-index"], case_sensitive=False),
)
@common.set_option
@common.seed_option
@common.device_option
@click.option(
    "--csv",
    "csv_file",
    type=click.Path(path_type=Path, allow_dash=True),
    help="Also write a row per seed to this file. With -, print the CSV instead of the table.",
)
def simulate(
    measurement: str, assignments: tuple[str, ...], seed: int, device: str, csv_file: Path | None
) -> None:
    """Measure one quantity, with no theorem.

    \b
    gap           generalisation gap of trained transformers, clean and attacked
    rademacher    empirical Rademacher complexity; --set class=linear or class=transformer
    sigma-min     smallest singular value of a Gaussian context
    single-index  in-context risk of a pretrained transformer, or of a baseline

    Every combination of the settings is run. The table lists them all, with their values.
    """
    given = split_assignments(assignments)
    if measurement == "rademacher":
        measurement = Word(("linear", "transformer")).parse("class", given.pop("class", "linear"))
    to_stdout = str(csv_file) == "-"
    if csv_file and not to_stdout:
        files.require_writable(csv_file)

    from icl_verify.simulate.execution.runner import Runner
    from icl_verify.simulate.tables import MEASUREMENTS, measure
    from icl_verify.verify.render.rows import render_rows, to_csv

    chosen = MEASUREMENTS[measurement]
    rows = measure(chosen, given, Runner(device, common.track), seed)
    if to_stdout:
        click.echo(to_csv(rows), nl=False)
        return
    try:
        if csv_file:
            files.write_file(csv_file, to_csv(rows))
    finally:
        common.show(render_rows(rows, list(chosen.parameters)))
