"""Commands that look after the stored runs."""

from pathlib import Path

import click

from icl_verify import files
from icl_verify.cli import common
from icl_verify.errors import InputError
from icl_verify.simulate.execution.store import Entry, Store, default_folder


@click.group()
def store() -> None:
    """List, export or clear the stored runs.

    To move them, move the folder and set ICL_VERIFY_STORE to its new place.
    """


def _whole_entries() -> list[Entry]:
    entries, damaged = Store(default_folder()).contents()
    for path in damaged:
        common.announce(f"Damaged, and left out: {str(path)!r}")
    return sorted(entries, key=lambda each: [(str(type(x)), x) for x in each.run.values()])


@store.command()
def path() -> None:
    """Print the store's folder."""
    click.echo(default_folder())


@store.command("list")
@common.json_option
def list_runs(as_json: bool) -> None:
    """Summarise the stored runs. With --json, print every one."""
    from icl_verify.verify.render.data import to_json
    from icl_verify.verify.render.rows import render_stored

    entries = _whole_entries()
    if as_json:
        click.echo(to_json(entries))
        return
    if entries:
        common.show(render_stored([each.full_row for each in entries]))
    click.echo(f"{len(entries)} results in {default_folder()}")


@store.command()
@click.argument("file", type=click.Path(path_type=Path, allow_dash=True), default="-")
def export(file: Path) -> None:
    """Write every stored run as a row of CSV, to FILE or to stdout."""
    from icl_verify.verify.render.rows import to_csv

    if not (entries := _whole_entries()):
        raise InputError("The store has no runs. Make some with: icl-verify reproduce table-1")
    text = to_csv([each.full_row for each in entries])
    if str(file) == "-":
        click.echo(text, nl=False)
    else:
        files.require_writable(file)
        files.write_file(file, text)


@store.command()
@click.option("--yes", is_flag=True, help="Do not ask first.")
def clear(yes: bool) -> None:
    """Delete every stored run. Other files in the folder stay."""
    stored = Store(default_folder())
    count = len(stored.files())
    question = f"Delete {count} stored results in {stored.folder}?"
    if count and not yes and not click.confirm(question, err=True):
        click.echo("Nothing was deleted.")
        return
    click.echo(f"Deleted {stored.clear()} results.")
