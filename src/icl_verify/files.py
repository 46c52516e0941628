"""Writes a file so that no reader, crash or full disk ever leaves half of it."""

import os
import uuid
from pathlib import Path

DRAFTS = ".*.icl-verify.tmp"


def replace_whole(path: Path, content: bytes) -> None:
    """On an OSError the old file is still there, and no draft is."""
    draft = path.with_name(DRAFTS.replace("*", uuid.uuid4().hex))
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
