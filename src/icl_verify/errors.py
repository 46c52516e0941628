"""The one exception that means "the user can fix this"."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the cause and the fix, in one or two lines."""


def unknown_name(name: str, known: Iterable[str]) -> InputError:
    """The error for a NAME in NAME=VALUE that is not among `known`."""
    names = list(known)
    if not names:
        return InputError(f"Unknown name {name!r}: nothing can be set here.")
    by_lower_case = {known_name.lower(): known_name for known_name in names}
    nearest = get_close_matches(name.lower(), by_lower_case, n=1)
    hint = f" Did you mean {by_lower_case[nearest[0]]}?" if nearest else ""
    return InputError(f"Unknown name {name!r}.{hint}\nChoose from: {', '.join(names)}.")
