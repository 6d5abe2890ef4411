"""Small tables and readers for the tests of the commands."""

import json
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
from deltalake import write_deltalake

from testkit.program import run


def numbered_table(table: Path, commits: int, *, mode: Any = "append", **options: Any) -> Path:
    """Version n writes one file, with the ids from 10 n to 10 n + 9."""
    for version in range(commits):
        ids = range(10 * version, 10 * version + 10)
        write_deltalake(table, pa.table({"id": ids, "day": [version % 2] * 10}), mode=mode, **options)
    return table


def scan_arrow(*args: object, **options: Any) -> pa.Table:
    return pa.ipc.open_stream(run("scan", *args, "--format", "arrow", **options).output).read_all()


def scan_json(*args: object, **options: Any) -> list[dict[str, Any]]:
    """Numbers with a fraction are Decimals, so that no digit is lost."""
    lines = run("scan", *args, "--format", "jsonl", **options).output.splitlines()
    return [json.loads(line, parse_float=Decimal) for line in lines]
