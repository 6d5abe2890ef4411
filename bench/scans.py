"""An independent reader's pass over a rewrite's output, which both checks and measures it."""

import time
from collections.abc import Collection
from pathlib import Path

import duckdb

from bench.measure import Medians, require_equal
from bench.report import Figure, megabytes, ratio, seconds

Checksum = tuple[int, int]


def parquet_checksum(files: Collection[Path]) -> Checksum:
    """The count of the rows, and a hash of every value that does not depend on their order."""
    with duckdb.connect() as connection:
        query = "SELECT count(*), sum(hash(t)) FROM read_parquet(?) t"
        ((count, total),) = connection.execute(query, [list(map(str, files))]).fetchall()
    return count, total


def scan_output(files: Collection[Path], expected: Checksum) -> dict[str, float]:
    started = time.perf_counter()
    found = parquet_checksum(files)
    elapsed = time.perf_counter() - started
    require_equal("the rows' count and hash", found, expected)
    return {"size": sum(file.stat().st_size for file in files), "scan": elapsed}


def output_quality(ours: Medians, theirs: Medians, at_most: float = 1.1) -> list[Figure]:
    return [
        ratio("Output size", ours.observed["size"], theirs.observed["size"], megabytes, at_most=at_most),
        ratio("Scan", ours.observed["scan"], theirs.observed["scan"], seconds, at_most=at_most),
    ]
