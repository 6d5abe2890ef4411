"""Compacting a Lance table."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import lance
import numpy as np
import pyarrow as pa

from bench.datasets import EVENT_ROWS, Shape, cached, events, lineitem, nested
from bench.measure import (
    Medians,
    Run,
    Settings,
    compare,
    local_copy,
    quickest_seconds,
    require_equal,
    time_laketend,
    time_peer,
)
from bench.peers import pylance
from bench.report import MB, Figure, Workload, growth, memory, speedup
from bench.scans import output_quality
from testkit import checksum

TITLE = "Lance optimize, against pylance's compact_files"
TARGET_SIZE = 256 * MB
_DIMENSIONS = 128


def embeddings(rows: int, pieces: int) -> Iterator[pa.Table]:
    """The events table with a vector in each row."""
    for number, piece in enumerate(events(rows, pieces)):
        values = np.random.default_rng(number).standard_normal(len(piece) * _DIMENSIONS, np.float32)
        yield piece.append_column("vector", pa.FixedSizeListArray.from_arrays(values, _DIMENSIONS))


def _lance_table(shape: Shape, rows: int, fragments: int, version: Any) -> Path:
    """A cached table. One commit stands for the appends, whose thousand manifests neither side would read."""

    def build(folder: Path) -> None:
        written = []
        for piece in shape(rows, fragments):
            written.append(lance.LanceFragment.create(folder, piece, data_storage_version=version))
        lance.LanceDataset.commit(folder, lance.LanceOperation.Overwrite(piece.schema, written))

    return cached(f"{shape.__name__}-{rows}-rows-{fragments}-fragments-lance-{version}", build)


def _scan_seconds(table: Path) -> float:
    return quickest_seconds(lambda: sum(len(batch) for batch in lance.dataset(table).to_batches()))


def _checksum(table: Path) -> object:
    return checksum(lance.dataset(table).scanner().to_reader())


@dataclass(frozen=True)
class Optimize:
    shape: Shape
    rows: int
    fragments: int = 1000
    version: str = "2.2"

    def compare(self, settings: Settings, modes: list[str]) -> list[Medians]:
        fragments = settings.scaled(self.fragments)
        source = _lance_table(self.shape, settings.scaled(self.rows), fragments, self.version)
        expected = _checksum(source)

        def ours(table: Path) -> Run:
            return time_laketend("optimize", table)

        def theirs(mode: str) -> Any:
            return lambda table: time_peer(pylance.compact, table, mode, TARGET_SIZE)

        def inspect(table: Path, _: Run) -> dict[str, float]:
            require_equal("the checksum of the rows", _checksum(table), expected)
            output = lance.dataset(table).get_fragments()
            require_equal("whether fragments were joined", len(output) < fragments, True)
            files = [table / "data" / file.path for fragment in output for file in fragment.data_files()]
            return {"size": sum(path.stat().st_size for path in files), "scan": _scan_seconds(table)}

        return compare(settings.runs, lambda: local_copy(source), [ours, *map(theirs, modes)], inspect)

    def against(self, name: str, mode: str, at_least: float | None) -> Workload:
        def measure(settings: Settings) -> list[Figure]:
            ours, theirs = self.compare(settings, [mode])
            return [
                speedup(ours, theirs, at_least),
                memory(ours, theirs),
                *output_quality(ours, theirs, 1.15),
            ]

        return Workload(f"lance {name}", measure)


def _ten_times_the_fragments(settings: Settings) -> list[Figure]:
    (large,) = _SCALARS.compare(settings, [])
    (small,) = Optimize(events, EVENT_ROWS // 10, 100).compare(settings, [])
    return [growth(large, small), memory(large, small)]


_SCALARS = Optimize(events, EVENT_ROWS)
_VECTORS = Optimize(embeddings, 1_000_000)

WORKLOADS = [
    _SCALARS.against("events, 1000 fragments / re-encoding", "reencode", 3.5),
    _SCALARS.against("events, 1000 fragments / binary copy", "force_binary_copy", 1),
    # Only pages this large are copied by both sides.
    Optimize(events, EVENT_ROWS, 50).against("events, 50 fragments / binary copy", "force_binary_copy", 1),
    _VECTORS.against("events with vectors, 1000 fragments / re-encoding", "reencode", 3.5),
    _VECTORS.against("events with vectors, 1000 fragments / binary copy", "force_binary_copy", 1),
    Optimize(events, EVENT_ROWS, version="2.0").against("events, format 2.0 / re-encoding", "reencode", None),
    Optimize(lineitem, 6_000_000, 500).against(
        "TPC-H lineitem, 500 fragments / re-encoding", "reencode", 3.5
    ),
    Optimize(nested, 2_000_000, 500).against("nested and wide, 500 fragments / re-encoding", "reencode", 3.5),
    Workload("lance growth: ten times the fragments / laketend on a tenth", _ten_times_the_fragments),
]
