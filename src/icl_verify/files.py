"""Reads users' files, and writes so that no reader, crash or full disk leaves half of one."""

import os
import re
import shutil
import sys
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from icl_verify.errors import InputError

DRAFTS = ".*.icl-verify.tmp"

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


def read_text(path: Path) -> str:
    try:
        return decoded(path.read_bytes(), path.name)
    except OSError as error:
        raise InputError(f"Cannot read {str(path)!r}: {error.strerror}. Check the path.") from None


def decoded(content: bytes, name: str) -> str:
    import chardet

    found = chardet.detect(content, include_encodings=_ENCODINGS, max_bytes=sys.maxsize)
    with suppress(UnicodeDecodeError):
        # chardet names no encoding for a table that starts like a picture: "BMI,age".
        if "\0" not in (text := content.decode(found["encoding"] or "utf-8")):
            return text
    raise InputError(f"{name!r} is not a text file. Save it as text, in UTF-8.")


def printable(text: str) -> str:
    """With no character that would command a terminal, or reverse a line."""
    return re.sub(
        "[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]",
        "\N{REPLACEMENT CHARACTER}",
        text,
    )


def replace_whole(path: Path, content: bytes) -> None:
    """On an OSError the old file is still there, and no draft is."""
    draft = path.with_name(DRAFTS.replace("*", uuid.uuid4().hex))
    try:
        with draft.open("wb") as file:
            if path.exists():  # before the content, which may be private
                shutil.copymode(path, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def require_writable(path: Path) -> None:
    """Checked before the work starts, so that no result is lost to a mistyped folder."""
    if path.is_dir():
        raise InputError(f"{str(path)!r} is a folder. Name a file.")
    if not path.parent.is_dir():
        raise InputError(f"The folder {str(path.parent)!r} does not exist. Create it first.")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InputError(f"{str(path)!r} is not writable. Choose another file.")


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make {str(path)!r}: {error.strerror}. Choose another.") from error


def write_file(path: Path, content: str | bytes) -> None:
    """Replaces the file only once the new content is whole."""
    encoded = content.encode() if isinstance(content, str) else content
    try:
        if path.exists() and not path.is_file():  # a pipe or a device
            path.write_bytes(encoded)
        else:
            replace_whole(path.resolve(), encoded)
    except OSError as error:
        raise InputError(
            f"Cannot write {str(path)!r}: {error.strerror}. Choose another file."
        ) from error


def require_folder(path: Path) -> None:
    """One that is there and writable, or that can be made."""
    existing = next(folder for folder in (path, *path.parents) if folder.exists())
    if not existing.is_dir():
        raise InputError(f"{str(existing)!r} is a file. Name a folder.")
    if not os.access(existing, os.W_OK):
        raise InputError(f"{str(existing)!r} is not writable. Choose another folder.")


def require_apart(outputs: Sequence[Path], inputs: Sequence[Path]) -> None:
    """No output may replace an input, or another output."""
    taken = {path.resolve() for path in inputs}
    for output in outputs:
        if output.resolve() in taken and (output.is_file() or not output.exists()):
            raise InputError(
                f"{str(output)!r} is named twice, and would be lost. Choose another file."
            )
        taken.add(output.resolve())
