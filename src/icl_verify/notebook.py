"""How a notebook shows a result. The package fills these in, so no result imports a renderer."""

from collections.abc import Callable
from typing import Any

VIEWS: dict[str, Callable[[Any], str | None]] = {}
