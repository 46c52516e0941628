"""Commands on the user's own files: claims, measurements and saved reports."""

import json
from pathlib import Path
from typing import Any

import click

import icl_verify
from icl_verify import files
from icl_verify.cli import common
from icl_verify.cli.common import Status
from icl_verify.cli.output import Output, with_output
from icl_verify.errors import InputError
from icl_verify.settings import TIME_LIMIT, TOLERANCE, parse_number


@click.command()
@click.argument("file", type=click.Path(path_type=Path), required=False)
@click.argument("name", nargs=-1, metavar="[NAME]")
@click.option("--holds", metavar="TEXT", multiple=True, help="Judge this claim, with no file.")
@click.option("--where", metavar="TEXT", multiple=True, help="A hypothesis. May be repeated.")
@click.option(
    "--let", metavar="TEXT", multiple=True, help="A type, a law or a definition. Likewise."
)
@click.option("--probability", metavar="TEXT", help="The least chance with which it holds.")
@click.option(
    "--experiments",
    type=click.Path(path_type=Path),
    metavar="FILE.py",
    help="Run this module, which has the experiments that the claims name.",
)
@common.baseline_option
@common.preset_option
@common.seed_option
@common.runner_options
@click.option(
    "--time-limit",
    type=float,
    default=TIME_LIMIT,
    show_default=True,
    metavar="SECONDS",
    help="Stop a claim that takes longer. More time also buys more steps of proof.",
)
@click.option(
    "--witness",
    type=click.Path(),
    metavar="FILE.py",
    help="Also write a script that shows each counterexample, with mpmath alone.",
)
@with_output
def check(
    file: Path | None,
    name: tuple[str, ...],
    witness: str | None,
    baseline: Path | None,
    output: Output,
    **options: Any,
) -> Status:
    """Judge your own claims or paper, from a .toml file or a .py module.

    With a NAME, only that claim is judged, and what it rests on. Between dollar signs, a formula is
    LaTeX. One claim needs no file:

    \b
    icl-verify check --holds '$\\sqrt{ab} \\le (a+b)/2$' --where 'a, b >= 0'

    \b
    [[claim]]
    holds = "error <~ sqrt(d / n)"    # <~ and >~ hide a constant; ~ is both
    data = "runs.csv"                 # without data, it is proved or refuted

    Formulas are parsed, never evaluated. A module is run, so check only one that you trust.
    """
    from icl_verify import api
    from icl_verify.verify.results.baseline import read_baseline

    keys = _typed_claim(file, options)
    saved = read_baseline(baseline) if baseline else None
    if witness is not None:
        if file and file.suffix.lower() == ".py":
            raise InputError("--witness needs a claims file. Write the claim in a .toml file.")
        inputs = filter(None, [file, baseline, options["experiments"]])
        files.require_apart([Path(witness), *output.files.values()], [*inputs])
        files.require_writable(Path(witness))
    options = common.for_the_referee(options)
    if file:
        reports = icl_verify.check(file, only=" ".join(name) or None, **options)
    else:
        del options["experiments"]
        reports = api.check_typed(keys, **options)
    try:
        return output.deliver_beside(saved, reports)
    finally:
        if witness is not None:
            _write_witness(Path(witness), api.witness_script(file or keys, reports))


def _typed_claim(file: Path | None, options: dict[str, Any]) -> dict[str, Any]:
    """Takes the options that state a claim, and gives them as the keys of a file."""
    keys = {key: value for key in ("let", "where") if (value := [*options.pop(key)])}
    holds, probability = options.pop("holds"), options.pop("probability")
    if file and (holds or keys or probability is not None):
        raise InputError(
            f"Give a file or --holds, and not both. If {str(file)!r} is a part of a formula, "
            "put that formula in single quotes."
        )
    if not file and len(holds) != 1:
        raise InputError("Name a file, or give one claim, as in: --holds 'x^2 >= 0'")
    if not file and options["experiments"]:
        raise InputError("--experiments needs a claims file. Write the claim in a .toml file.")
    chance = {} if probability is None else {"probability": probability}
    return {**keys, "holds": "".join(holds), **chance}


def _write_witness(path: Path, script: str | None) -> None:
    if script:
        files.write_file(path, script)
    else:
        common.announce(f"No claim has a counterexample at a point, so {path} was not written.")


@click.command()
@click.argument("file", type=click.Path(path_type=Path), metavar="PAPER.tex")
@click.option("-o", "--output", type=click.Path(path_type=Path), help="Write to this file.")
def draft(file: Path, output: Path | None) -> None:
    """Draft a claims file from a paper's LaTeX. TeX is never run.

    Each claim is marked as a draft, and stays inconclusive until you remove that mark.
    """
    from icl_verify.theory.manuscript.paper_draft import draft_of, is_unedited

    if output:
        files.require_apart([output], [file])
        files.require_writable(output)
        if output.is_file() and not is_unedited(files.read_text(output)):
            raise InputError(f"{str(output)!r} has text that would be lost. Choose another file.")
    found = draft_of(file)
    if output:
        files.write_file(output, found.text)
    else:
        click.echo(found.text, nl=False)
    asides = f" Definitions, remarks and examples, kept as comments: {found.asides}." * bool(
        found.asides
    )
    counts = f"Statements found: {found.claims}. Formulas read: {found.read}.{asides}"
    common.announce("\n".join([*found.warnings, counts]))


@click.command()
@click.argument("file", type=click.Path(path_type=Path, allow_dash=True), default="-")
@click.option("--x", metavar="COLUMN", multiple=True, required=True, help="May be repeated.")
@click.option(
    "--y",
    metavar="COLUMN",
    multiple=True,
    required=True,
    help="What was measured. It may be a formula, such as 'val - train'.",
)
@click.option("--where", metavar="CONDITION", multiple=True, help="Keep such rows: 'd == 8'.")
@click.option("--last", metavar="COLUMN", help="Take each run at its last step, counted by this.")
@click.option("--best", metavar="COLUMN", help="Take the value of this that gives the lowest y.")
@click.option("--highest", is_flag=True, help="With --best: the highest y is the best.")
@click.option("--by", metavar="COLUMN", multiple=True, help="Fit each of its values apart.")
@click.option(
    "--unit",
    metavar="COLUMN",
    help="The independent repeats, or none if every row is one.  [default: seed, if there is one]",
)
@click.option("--offset", is_flag=True, help="Fit y = a x^b + c, for a loss that levels off.")
@click.option("--robust", is_flag=True, help="Use Huber's loss, which stray rows cannot pull far.")
@click.option("--predict", metavar="X=VALUE,...", multiple=True, help="The law's value there.")
@click.option(
    "--expect",
    metavar="EXPONENT",
    multiple=True,
    help="Give a verdict on this exponent, such as -1/2. Once for each --x.",
)
@click.option(
    "--tolerance",
    metavar="T",
    default=str(TOLERANCE),
    show_default=True,
    help="An exponent fails if it is surely further off than this.",
)
@click.option(
    "--margin",
    metavar="M",
    help="A pass rules out an exponent that is this far off.  [default: the tolerance and 0.2, "
    "or the exponent's size if that is less]",
)
@click.option("--skip-bad-rows", is_flag=True, help="Name them and leave them out.")
@click.option("--keep-nonpositive", is_flag=True, help="Average a y of 0 or less with its repeats.")
@click.option("--decimal", type=click.Choice([".", ","]), help="Where the file leaves it open.")
@with_output
def fit(
    file: Path,
    *,
    y: tuple[str, ...],
    expect: tuple[str, ...],
    tolerance: str,
    margin: str | None,
    predict: tuple[str, ...],
    output: Output,
    **options: Any,
) -> Status:
    """Fit power laws to a table, in a file or on stdin.

    \b
    icl-verify fit runs.csv --x n --y error --by method --expect -1/2
    """
    if len(set(y)) > 1:
        raise InputError("fit takes one --y. Run it once for each.")
    fits = icl_verify.fit(
        file,
        y=y[0],
        margin=None if margin is None else float(parse_number("--margin", margin)),
        predict=[_place(text) for text in predict],
        expect=[float(parse_number("--expect", text.replace("−", "-"))) for text in expect],
        tolerance=float(parse_number("--tolerance", tolerance)),
        **options,
    )
    return output.deliver([fits.report], fits)


def _place(text: str) -> dict[str, float]:
    from icl_verify.verify.sources.numerals import value_of

    pairs = [part.rpartition("=") for part in text.split(",")]
    place = {name.strip(" `"): value_of(value.strip(), ".") for name, _, value in pairs}
    if "" in place or len(place) < len(pairs):
        raise InputError("--predict takes one value for each --x, as in N=7e10,D=1.4e12.")
    return place


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--only", metavar="STATEMENT", help="One of its reports, such as 'theorem 4.4'.")
@with_output
def report(file: Path, only: str | None, output: Output) -> Status:
    """Show a report that --json saved, in any format. Nothing is run again."""
    from icl_verify.theory.statement import chosen_by_name

    reports = icl_verify.load(file)
    data = json.loads(files.read_text(file))
    if only is not None:
        names = [saved.statement for saved in reports]
        if only not in names and any(only.lower().startswith(f"{x.paper}:") for x in reports):
            names = [f"{saved.paper}:{saved.statement}" for saved in reports]
        place = chosen_by_name(only, names, file.name)
        return output.deliver([reports[place]], data[place] if isinstance(data, list) else data)
    return output.deliver(reports, data)


COMMANDS = [check, draft, fit, report]
