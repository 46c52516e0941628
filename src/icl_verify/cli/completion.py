"""Tab completion, for bash, zsh and fish."""

import os

import click
from click import shell_completion

VARIABLE = "_ICL_VERIFY_COMPLETE"


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script for tab completion.

    \b
    bash, zsh:  eval "$(icl-verify completion bash)"
    fish:       icl-verify completion fish | source
    """
    writer = shell_completion.get_completion_class(shell)
    assert writer
    click.echo(writer(context.find_root().command, {}, "icl-verify", VARIABLE).source())


def answer(root: click.Command) -> int:
    """What that script asks for at each press of Tab."""
    return shell_completion.shell_complete(root, {}, "icl-verify", VARIABLE, os.environ[VARIABLE])


def papers(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    from icl_verify.theory import catalog

    return [paper.key for paper in catalog.papers() if paper.key.startswith(typed.lower())]


def labels(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    """The next word of a label. A judging command's own name is the first."""
    from icl_verify.theory import statements

    so_far = (
        (context.params.get(parameter.name or "") or ())
        if parameter.nargs < 0
        else [context.info_name]
    )
    start = [str(word).lower() for word in so_far]
    split = (statement.label.split() for statement in statements())
    words = (label[len(start) : len(start) + 1] for label in split if label[: len(start)] == start)
    following = dict.fromkeys(word for tail in words for word in tail)
    return [word for word in following if word.lower().startswith(typed.lower())]
