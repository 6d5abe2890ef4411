"""Which project headers a C++ file includes, and whether the layers allow it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from tools.shell import REPOSITORY

# Lowest first. A folder may include itself and the layers below its own, but not its neighbours.
LAYERS = [
    ["base"],
    ["storage"],
    ["avro", "parquet"],
    ["cluster", "input"],
    ["table"],
    ["delta", "iceberg", "lance"],
    ["buffer", "graph"],
    ["ops"],
    ["sql"],
    ["service"],
    ["api", "cli"],
]
_HEIGHT = {folder: height for height, layer in enumerate(LAYERS) for folder in layer}
_FORMATS = {"delta", "iceberg", "lance"}
# Detects a table's format, so it alone above the formats may name them.
_OPENS_TABLES = "ops/open"
# A graph is made of Lance tables.
_BUILT_ON = {"graph": "lance"}

_INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)


def layer_violations(name: str, text: str) -> Iterator[str]:
    """The forbidden includes of the file whose path under src/laketend is `name`."""
    own = name.partition("/")[0]
    if own not in _HEIGHT:
        yield f"{own}/ is not one of the layers in tools/includes.py"
        return
    for header in _INCLUDE.findall(text):
        parts = header.split("/")
        if ".." in parts:
            yield f"includes {header}; spell the path from laketend/"
        if parts[0] != "laketend" or len(parts) < 3 or parts[1] == own:
            continue
        if _HEIGHT.get(parts[1], len(LAYERS)) >= _HEIGHT[own]:
            yield f"includes {header}, but {parts[1]}/ is not below {own}/"
        elif parts[1] in _FORMATS and not name.startswith(_OPENS_TABLES) and _BUILT_ON.get(own) != parts[1]:
            yield f"includes {header}, but only {_OPENS_TABLES} may know a table format"


@cache
def _direct_includes(path: Path) -> list[Path]:
    roots = [path.parent, REPOSITORY / "src", REPOSITORY / "tests", REPOSITORY]
    candidates = (root / header for header in _INCLUDE.findall(path.read_text()) for root in roots)
    return [candidate.resolve() for candidate in candidates if candidate.is_file()]


def with_headers(source: Path) -> set[Path]:
    """The file and every project header that it includes, directly or not."""
    found, pending = {source}, [source]
    while pending:
        new = set(_direct_includes(pending.pop())) - found
        found |= new
        pending += new
    return found
