"""Commands that read statements without running anything."""

import json
from pathlib import Path

import click

from icl_verify.cli import common
from icl_verify.errors import InputError
from icl_verify.settings import parse_number, split_assignments


@click.command("list")
@common.paper_option
@common.json_option
def list_statements(paper: str | None, as_json: bool) -> None:
    """List the statements."""
    from icl_verify.theory import statements
    from icl_verify.verify.render.statement import render_list

    known = statements(paper)
    if as_json:
        rows = [
            {"statement": each.label, "paper": each.paper and each.paper.key, "title": each.title}
            for each in known
        ]
        click.echo(json.dumps(rows, indent=2))
    else:
        common.show(render_list(known))


@click.command()
@click.argument("label", nargs=-1, required=True, metavar="KIND NUMBER")
@common.paper_option
def show(label: tuple[str, ...], paper: str | None) -> None:
    """Print a statement without running it: show theorem 4.4."""
    from icl_verify.theory import find
    from icl_verify.verify.render.statement import render_statement

    common.show(render_statement(find(" ".join(label), paper)))


@click.command("eval")
@click.argument("words", nargs=-1, required=True, metavar="KIND NUMBER [NAME=VALUE]...")
@common.paper_option
@common.json_option
def evaluate_bound(words: tuple[str, ...], paper: str | None, as_json: bool) -> None:
    """Compute a bound at given values.

    \b
    icl-verify eval theorem 4.4 t=30 d=5 m=309 r=1 d_m=1024 eps=0.2

    A constant is 1 unless given. C is the one that O(.) hides.
    """
    from icl_verify.theory import find
    from icl_verify.theory.evaluation import evaluate
    from icl_verify.verify.render.data import to_json
    from icl_verify.verify.render.statement import render_evaluation

    length = 1 if " " in words[0].strip() else 2
    statement = find(" ".join(words[:length]), paper)
    given = split_assignments(words[length:])
    result = evaluate(statement, {name: parse_number(name, text) for name, text in given.items()})
    if as_json:
        click.echo(to_json(result))
    else:
        common.show(render_evaluation(statement, result))


@click.command()
@click.argument("label", nargs=-1, metavar="[KIND NUMBER]")
@click.option("--all", "everything", is_flag=True, help="Export every statement.")
@click.option("-o", "--output", type=click.Path(path_type=Path), help="Write to this file.")
@common.paper_option
def latex(label: tuple[str, ...], everything: bool, output: Path | None, paper: str | None) -> None:
    """Export a statement as LaTeX (amsmath, amssymb)."""
    from icl_verify.theory import find, statements
    from icl_verify.theory.latex import to_latex

    if bool(label) == everything:
        raise InputError("Name one statement, as in: icl-verify latex theorem 4.4. Or use --all.")
    chosen = statements(paper) if everything else [find(" ".join(label), paper)]
    text = "\n\n".join(map(to_latex, chosen)) + "\n"
    if output is None:
        click.echo(text, nl=False)
    else:
        common.require_writable(output)
        common.write_file(output, text)


COMMANDS = [list_statements, show, evaluate_bound, latex]
