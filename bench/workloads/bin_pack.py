"""Bin-packing a Delta table."""

import subprocess
import timeit
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.datasets import EVENT_ROWS, LINEITEM, NESTED, Layout, delta_table, events
from bench.measure import (
    Medians,
    Run,
    Settings,
    compare,
    local_copy,
    require_equal,
    time_laketend,
    time_peer,
)
from bench.peers import delta_rs
from bench.report import MB, Figure, Workload, growth, memory, ratio, seconds, speedup
from bench.scans import output_quality, parquet_checksum, scan_output
from testkit.formats.delta.tables import head_version, live_files

TITLE = "Delta bin-packing, against delta-rs"
TARGET_SIZE = 256 * MB


@dataclass(frozen=True)
class BinPack(Layout):
    codec: str = "snappy"
    speedup: float | None = None
    memory: float | None = None
    flags: tuple[str, ...] = ()

    def compare(self, settings: Settings, *, with_peer: bool = True) -> list[Medians]:
        files = settings.scaled(self.files) if self.files > 100 else self.files
        source = delta_table(self.shape, settings.scaled(self.rows), files, self.codec, self.writer)
        expected = parquet_checksum(live_files(source))

        def ours(table: Path) -> Run:
            return time_laketend("optimize", table, *self.flags)

        def theirs(table: Path) -> Run:
            return time_peer(delta_rs.compact, table, TARGET_SIZE, self.codec)

        def inspect(table: Path, _: Run) -> dict[str, float]:
            require_equal("the version", head_version(table), head_version(source) + 1)
            return scan_output(live_files(table), expected)

        return compare(settings.runs, lambda: local_copy(source), [ours, theirs][: 1 + with_peer], inspect)

    def __call__(self, settings: Settings) -> list[Figure]:
        ours, theirs = self.compare(settings)
        return [
            speedup(ours, theirs, self.speedup),
            memory(ours, theirs, at_most=self.memory),
            *output_quality(ours, theirs),
        ]


def _against_a_copy(settings: Settings) -> list[Figure]:
    """No rewrite can be quicker than copying the bytes and making them durable."""
    source = delta_table(events, settings.scaled(EVENT_ROWS), 8)

    def ours(table: Path) -> Run:
        run = time_laketend("optimize", table)
        require_equal("the files removed", run.result["files_removed"], 8)
        return run

    def copy(table: Path) -> Run:
        command = "cat -- *.parquet > joined && sync joined"
        return Run(
            timeit.timeit(lambda: subprocess.run(command, shell=True, check=True, cwd=table), number=1)
        )

    packed, copied = compare(settings.runs, lambda: local_copy(source), [ours, copy], lambda *_: {})
    return [ratio("Time", packed.seconds, copied.seconds, seconds, at_most=1.1)]


def _ten_times_the_files(settings: Settings) -> list[Figure]:
    (large,) = BinPack(events, EVENT_ROWS, 2000).compare(settings, with_peer=False)
    (small,) = BinPack(events, EVENT_ROWS // 10, 200).compare(settings, with_peer=False)
    return [growth(large, small), memory(large, small)]


_VERIFIED: dict[str, Any] = {"flags": ("--verify",), "speedup": 2}

WORKLOADS = [
    Workload("bin-pack events, 2000 files", BinPack(events, EVENT_ROWS, 2000, speedup=5, memory=0.5)),
    Workload("bin-pack events, 80 files", BinPack(events, EVENT_ROWS, 80, speedup=4)),
    Workload("bin-pack events, 8 files", BinPack(events, EVENT_ROWS, 8, speedup=4)),
    Workload("bin-pack events, 2000 files, zstd", BinPack(events, EVENT_ROWS, 2000, codec="zstd", speedup=5)),
    Workload(
        "bin-pack events, 2000 files by three writers",
        BinPack(events, EVENT_ROWS, 2000, writer="mixed", speedup=5, memory=0.5),
    ),
    Workload("bin-pack TPC-H lineitem, 500 files by DuckDB", BinPack(**vars(LINEITEM), speedup=5)),
    Workload("bin-pack nested and wide, 500 files by pyarrow", BinPack(**vars(NESTED), speedup=5)),
    Workload("bin-pack events, 8 files / cat and sync", _against_a_copy),
    Workload("verified bin-pack events, 2000 files", BinPack(events, EVENT_ROWS, 2000, **_VERIFIED)),
    Workload("verified bin-pack TPC-H lineitem, 500 files", BinPack(**vars(LINEITEM), **_VERIFIED)),
    Workload("verified bin-pack nested and wide, 500 files", BinPack(**vars(NESTED), **_VERIFIED)),
    Workload("Delta bin-pack growth: ten times the files / laketend on a tenth", _ten_times_the_files),
]
