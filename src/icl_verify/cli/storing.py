"""Commands that look after the stored runs."""

from dataclasses import replace
from pathlib import Path
from typing import Any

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


_everything = click.option(
    "--all", "everything", is_flag=True, help="Include the experiments whose results are arrays."
)


def _whole_entries(everything: bool = True) -> list[Entry]:
    entries, damaged = Store(default_folder()).contents()
    for path in damaged:
        common.announce(f"Damaged, and left out: {str(path)!r}")
    entries = [entry for entry in entries if everything or entry.is_a_row]
    return sorted(entries, key=lambda entry: [_sortable(value) for value in entry.run.values()])


def _sortable(value: Any) -> tuple[str, Any]:
    return str(type(value)), value if isinstance(value, int | float) else str(value)


def _as_lists(entry: Entry) -> Entry:
    arrays = {name: x.tolist() for name, x in entry.result.items() if hasattr(x, "tolist")}
    return replace(entry, result={**entry.result, **arrays})


@store.command()
def path() -> None:
    """Print the store's folder."""
    click.echo(default_folder())


@store.command("list")
@common.json_option
@_everything
def list_runs(as_json: bool, everything: bool) -> None:
    """Summarise all that is stored. With --json, print every training run."""
    from icl_verify.verify.render.data import to_json
    from icl_verify.verify.render.rows import render_stored

    entries = _whole_entries(everything or not as_json)
    if as_json:
        click.echo(to_json([_as_lists(entry) for entry in entries]))
        return
    if entries:
        common.show(render_stored([(entry.run, entry.made) for entry in entries]))
    click.echo(f"{len(entries)} results in {default_folder()}")
    if models := Store(default_folder()).weights.files():
        size = sum(model.stat().st_size for model in models) / 1e6
        click.echo(f"Trained models take {size:,.0f} MB. `store clear --weights` deletes them.")


@store.command()
@click.argument("file", type=click.Path(path_type=Path, allow_dash=True), default="-")
@_everything
def export(file: Path, everything: bool) -> None:
    """Write every stored training run as a row of CSV, to FILE or to stdout."""
    from icl_verify.verify.render.rows import to_csv

    if not (entries := _whole_entries(everything)):
        other = "" if everything else " For the other results, add --all."
        raise InputError(f"The store has no runs. Make some with `icl-verify reproduce`.{other}")
    text = to_csv([_as_lists(entry).full_row for entry in entries])
    if str(file) == "-":
        click.echo(text, nl=False)
    else:
        files.require_writable(file)
        files.write_file(file, text)


@store.command()
@click.option("--yes", is_flag=True, help="Do not ask first.")
@click.option("--weights", is_flag=True, help="Delete only the trained models, which are large.")
def clear(yes: bool, weights: bool) -> None:
    """Delete every stored run, step and trained model. Other files in the folder stay."""
    stored = Store(default_folder())
    shelves = [stored.weights] if weights else [stored, stored.steps, stored.weights]
    count, kind = sum(len(x.files()) for x in shelves), "models" if weights else "results"
    question = f"Delete {count} stored {kind} in {stored.folder}?"
    if count and not yes and not click.confirm(question, err=True):
        click.echo("Nothing was deleted.")
        return
    click.echo(f"Deleted {sum(shelf.clear() for shelf in shelves)} {kind}.")
