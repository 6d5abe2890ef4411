"""Sorting a Delta table by a number and a string."""

from functools import partial
from pathlib import Path

import duckdb

from bench.datasets import EVENT_ROWS, LINEITEM, NESTED, Layout, events
from bench.measure import Run, Settings, compare, local_copy, require_equal, time_laketend, time_peer
from bench.peers import duckdb_sort
from bench.report import MB, Figure, Workload, memory, speedup
from bench.scans import output_quality, parquet_checksum, scan_output
from testkit.formats.delta.tables import head_version, live_files

TITLE = "Delta sort, against DuckDB's COPY ... ORDER BY"
_PEER_OUTPUT = "sorted-by-duckdb.parquet"


def _is_sorted(file: Path, columns: list[str]) -> bool:
    key = f"({', '.join(columns)})"
    descents = f"SELECT {key} AS key, lag({key}) OVER () AS before FROM read_parquet(?)"
    with duckdb.connect() as connection:
        query = f"SELECT count(*) FROM ({descents}) WHERE key < before"
        return connection.execute(query, [str(file)]).fetchone() == (0,)


def _against_duckdb(columns: list[str], layout: Layout, settings: Settings) -> list[Figure]:
    source = layout.delta(settings.scaled)
    expected = parquet_checksum(live_files(source))

    def ours(table: Path) -> Run:
        flags = [f"--sort-column={column}" for column in columns]
        return time_laketend("optimize", table, *flags, "--memory-limit", "512MB")

    def theirs(table: Path) -> Run:
        return time_peer(duckdb_sort.sort, live_files(table), columns, table / _PEER_OUTPUT, "snappy")

    def inspect(table: Path, _: Run) -> dict[str, float]:
        committed = head_version(table) > head_version(source)
        output = live_files(table) if committed else [table / _PEER_OUTPUT]
        require_equal("whether each file is sorted", all(_is_sorted(file, columns) for file in output), True)
        return scan_output(output, expected)

    mine, peer = compare(settings.runs, lambda: local_copy(source), [ours, theirs], inspect)
    return [
        speedup(mine, peer, at_least=2.5),
        memory(mine, peer, under=640 * MB),
        *output_quality(mine, peer),
    ]


WORKLOADS = [
    Workload(
        "sort events, 512MB limit",
        partial(_against_duckdb, ["user_id", "url"], Layout(events, EVENT_ROWS, 80)),
    ),
    Workload("sort TPC-H lineitem", partial(_against_duckdb, ["l_partkey", "l_comment"], LINEITEM)),
    Workload("sort nested and wide", partial(_against_duckdb, ["count_5", "label_5"], NESTED)),
]
