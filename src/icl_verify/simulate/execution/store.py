"""Keeps finished results: one small JSON file each, named by a hash of all that decides the result.

There is no index and no lock. A file appears whole or not at all, and two writers of one name
write the same result, so any number of commands can share a store.
"""

import base64
import hashlib
import io
import json
import math
import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from icl_verify.errors import InputError
from icl_verify.files import DRAFTS, replace_whole

FORMAT = 2  # 1 had no arrays
LOCATION_VARIABLE = "ICL_VERIFY_STORE"

Description = Mapping[str, Any]


@dataclass(frozen=True)
class Entry:
    run: Description
    result: Mapping[str, Any]  # numbers, or NumPy arrays
    made: Description  # by what, and in how long. It decides nothing.

    @property
    def is_a_row(self) -> bool:
        """Is each result one number, as those of a training run are?"""
        return all(isinstance(value, int | float) for value in self.result.values())

    @property
    def row(self) -> dict[str, Any]:
        return {**self.run, **self.result}

    @property
    def full_row(self) -> dict[str, Any]:
        return {**self.row, **self.made}


class DamagedError(Exception):
    """Its argument is the file."""


def default_folder() -> Path:
    if chosen := os.environ.get(LOCATION_VARIABLE):
        return Path(chosen).expanduser()
    from platformdirs import user_data_path

    # Not the cache folder, which the system may empty: a run can take hours.
    return user_data_path("icl-verify", appauthor=False) / "runs"


def _digest(data: Any) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:32]


def _encoded(value: Any) -> Any:
    """A finite number or a step's JSON as it is, and anything else as the text of a .npy file."""
    import numpy as np

    if isinstance(value, dict) or (isinstance(value, int | float) and math.isfinite(value)):
        return value
    np.save(file := io.BytesIO(), value, allow_pickle=False)
    return base64.b64encode(file.getvalue()).decode()


def _decoded(value: Any) -> Any:
    import numpy as np

    if not isinstance(value, str):
        return math.nan if value is None else value
    array = np.load(io.BytesIO(base64.b64decode(value)), allow_pickle=False)
    return array if array.ndim else array.item()


@dataclass(frozen=True)
class Store:
    folder: Path
    shelf: str = ""  # a folder inside it

    @property
    def steps(self) -> "Store":
        """What solvers and searches found. It is kept apart from the runs, and never listed."""
        return Store(self.folder, "steps")

    @property
    def weights(self) -> "Store":
        """Trained models. They are large, and no result needs them once it is stored."""
        return Store(self.folder, "weights")

    def path(self, run: Description) -> Path:
        return self.folder / self.shelf / f"{_digest(run)}.json"

    def get(self, run: Description) -> Entry | None:
        return self.read(self.path(run))

    def read(self, path: Path) -> Entry | None:
        """None if there is no such file. Raises DamagedError."""
        with self._explaining("read"):
            try:
                content = path.read_bytes()
            except FileNotFoundError:
                return None
        try:
            data = json.loads(content)
            if data.pop("checksum") != _digest(data):
                raise DamagedError(path)
            if data["format"] <= FORMAT:
                if self.path(data["run"]).name != path.name:
                    raise DamagedError(path)
                result = {name: _decoded(value) for name, value in data["result"].items()}
                return Entry(data["run"], result, data["made"])
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise DamagedError(path) from error
        raise InputError(f"{str(path)!r} is from a later icl-verify. Upgrade to read it.")

    def put(self, entry: Entry) -> None:
        result = {name: _encoded(value) for name, value in entry.result.items()}
        data = {"format": FORMAT, "run": entry.run, "result": result, "made": entry.made}
        text = json.dumps(data | {"checksum": _digest(data)}, indent=1, allow_nan=False)
        with self._explaining("write to"):
            (self.folder / self.shelf).mkdir(parents=True, exist_ok=True)
            replace_whole(self.path(entry.run), f"{text}\n".encode())

    def require_writable(self) -> None:
        """Checked before a sweep, so that it does not fail only after its first run."""
        with self._explaining("write to"):
            self.folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryFile(dir=self.folder, buffering=0) as file:
                file.write(b"room")

    def files(self) -> list[Path]:
        """The store's own. Any other file in the folder is left alone."""
        with self._explaining("read"):
            place = self.folder / self.shelf
            found = place.iterdir() if place.exists() else ()
            return sorted(path for path in found if re.fullmatch(r"[0-9a-f]{32}\.json", path.name))

    def contents(self) -> tuple[list[Entry], list[Path]]:
        """The whole entries, and the damaged files."""
        entries, damaged = [], []
        for path in self.files():
            try:
                entries.append(self.read(path))
            except DamagedError:
                damaged.append(path)
        return [entry for entry in entries if entry], damaged

    def clear(self) -> int:
        files = self.files()
        with self._explaining("clear"):
            for path in (*files, *(self.folder / self.shelf).glob(DRAFTS)):
                path.unlink(missing_ok=True)
        return len(files)

    @contextmanager
    def _explaining(self, verb: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(
                f"Cannot {verb} the store {str(self.folder)!r}: {error.strerror}.\nStored runs are "
                f"unharmed. Mend that, or set {LOCATION_VARIABLE} to another folder, and run again."
            ) from error
