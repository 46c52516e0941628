"""What a column's name says of it."""

import difflib
import re
from collections.abc import Collection, Sequence

from icl_verify.errors import InputError
from icl_verify.files import printable
from icl_verify.theory.letters import spelled

_STEP = r"(.* )?(step|epoch|iter|iteration|update|checkpoint|ckpt|round|episode|timestep)s?"
_STEP += r"( (num|number|no|idx|index|id|count))?|(.* )?seen|it|batch idx"
_RUN = r"((random|rng|run) )?(seed|run|trial|rep|repeat|replicate|replica|repetition|fold|chain)"
_RUN += r"( (id|idx|index|name|no|num|number))?"
_CLOCK = r"(.* )?(time|timestamp|runtime|seconds|secs?|elapsed|date|duration|unnamed \d+)"
_OUTCOME = r"(.* )?(loss|error|err|risk|regret|gap|mse|rmse|mae|nll|perplexity|ppl|acc|accuracy"
_OUTCOME += r"|residual|excess)(e?s)?( .*)?"

_FAILURE = r".*\b(diverge[a-z]*|exit|return ?code|status|fail[a-z]*|crash[a-z]*|nan|oom|signal)\b.*"


def matching(name: str, headers: Collection[str]) -> list[str]:
    """The headers that `name` may mean. Letter case counts only where it tells two apart."""
    name = as_header(name)
    for form in (str, spelled, lambda text: spelled(text.casefold()).replace(" ", "_")):
        wanted = form(name)
        if found := [header for header in headers if form(header) == wanted]:
            return found
    return []


def as_header(cell: str) -> str:
    return printable(" ".join(cell.split()))


def missing_column(source: str, name: str, headers: Sequence[str]) -> InputError:
    nearest = difflib.get_close_matches(name, headers, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    shown = ", ".join(headers[:20])[:300]
    return InputError(f"{source} has no column {name!r}.{hint}\nIts columns: {shown}.")


def _is(kind: str, header: str) -> bool:
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).casefold())
    return bool(re.fullmatch(kind, " ".join(words)))


def is_an_outcome(header: str) -> bool:
    """Such as val_loss."""
    return _is(_OUTCOME, header)


def counts_steps(header: str) -> bool:
    """Such as trainer/global_step, and not Lightning's train_loss_step."""
    return _is(_STEP, header) and not is_an_outcome(header)


def names_runs(header: str) -> bool:
    return _is(_RUN, header)


def records_a_failure(header: str) -> bool:
    """Such as diverged_at or exit_code."""
    return _is(_FAILURE, header)


def is_bookkeeping(header: str) -> bool:
    """A logger fills it in whether or not anything was measured."""
    return counts_steps(header) or names_runs(header) or _is(_CLOCK, header)
