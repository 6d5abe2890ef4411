"""Bin-packing and snapshot expiry on Iceberg tables, against iceberg-go."""

import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.table import StaticTable

from bench.datasets import DATA, EVENT_ROWS, LINEITEM, NESTED, Layout, Shape, cached, events
from bench.iceberg_tables import TARGET_SIZE, Deletes, zstd_table
from bench.measure import Medians, Run, Settings, compare, require_equal, time_laketend
from bench.peers import iceberg_go
from bench.report import MB, Figure, Workload, growth, memory, speedup
from bench.scans import output_quality, parquet_checksum, scan_output
from testkit.formats.iceberg.spark import SparkCatalog, SparkTable, hadoop_catalog
from testkit.formats.iceberg.tables import IcebergTable, local_path, metadata_files, sql_warehouse
from testkit.servers.spark import spark_session

TITLE = "Iceberg, against iceberg-go"

# An Iceberg table records its location, so every copy is put back in the same place.
_WAREHOUSE = DATA / "iceberg-warehouse"
_ROOT = _WAREHOUSE / "db/events"
_PROPERTIES = {
    "write.parquet.compression-codec": "snappy",
    "write.target-file-size-bytes": TARGET_SIZE,
    "write.metadata.delete-after-commit.enabled": "true",
}

_EVENTS = Layout(events, EVENT_ROWS, 2000)
_SHAPES = [
    ("events, 2,000 files", _EVENTS, ["id"]),
    ("TPC-H lineitem, 500 files", LINEITEM, ["l_orderkey", "l_linenumber"]),
    ("nested and wide, 500 files", NESTED, ["id"]),
]

Build = Callable[[SparkTable], None]


@contextmanager
def _catalog() -> Iterator[SparkCatalog]:
    with (
        tempfile.TemporaryDirectory() as scratch,
        spark_session(Path(scratch), tiny_tables=False, threads=len(os.sched_getaffinity(0))) as spark,
    ):
        yield hadoop_catalog(spark, _WAREHOUSE)


def saved_table(name: str, shape: Shape, fill: Build) -> Path:
    def build(folder: Path) -> None:
        shutil.rmtree(_WAREHOUSE, ignore_errors=True)
        with _catalog() as catalog:
            table = SparkTable(catalog.spark, f"{catalog.name}.db.events", [])
            writer = catalog.spark.createDataFrame(next(shape(1000, 1))).limit(0).writeTo(table.name)
            for key, value in _PROPERTIES.items():
                writer.tableProperty(key, str(value))
            writer.using("iceberg").create()
            fill(table)
        shutil.move(_ROOT, folder / "table")

    return cached(name, build) / "table"


def _current() -> StaticTable:
    return StaticTable.from_metadata(str(max(metadata_files(_ROOT).items())[1]))


def data_files(table: SparkTable, pieces: Iterator[pa.Table]) -> Iterator[Any]:
    java, iceberg = table.java(), table.iceberg
    (_ROOT / "data").mkdir(exist_ok=True)
    with_field_ids = _current().schema().as_arrow()
    for number, piece in enumerate(pieces):
        path = _ROOT / f"data/{number:05}.parquet"
        pq.write_table(piece.cast(with_field_ids), path)
        file = java.io().newInputFile(str(path))
        metrics = iceberg.parquet.ParquetUtil.fileMetrics(file, iceberg.MetricsConfig.forTable(java))
        yield iceberg.DataFiles.builder(java.spec()).withInputFile(file).withMetrics(metrics).build()


def live_files() -> list[Path]:
    return [local_path(task.file.file_path) for task in _current().scan().plan_files()]


@contextmanager
def _fresh_copy(source: Path) -> Iterator[Path]:
    shutil.rmtree(_WAREHOUSE, ignore_errors=True)
    shutil.copytree(source, _ROOT)
    os.sync()
    yield _ROOT
    shutil.rmtree(_WAREHOUSE)


@contextmanager
def _in_catalog(source: Path) -> Iterator[IcebergTable]:
    """A fresh copy in a SQLite catalog, which both contenders can commit to."""
    with _fresh_copy(source):
        (_ROOT / "metadata/version-hint.text").unlink()
        warehouse = sql_warehouse(_WAREHOUSE)
        warehouse.catalog.create_namespace("db")
        warehouse.catalog.register_table("db.events", _current().metadata_location)
        os.sync()
        yield IcebergTable(warehouse.catalog, "db.events", ["db.events", *warehouse.flags])


def compare_with_spark(
    settings: Settings,
    source: Path,
    command: list[str],
    procedure: str,
    inspect: Callable[[], dict[str, float]],
) -> list[Medians]:
    """laketend's medians, and those of `procedure` in a Spark that has already run it once."""

    fresh_copy = partial(_fresh_copy, source)

    def ours(table: Path) -> Run:
        return time_laketend(*command, table)

    def theirs(catalog: SparkCatalog, _: Path) -> Run:
        start = time.perf_counter()
        catalog.spark.sql(f"CALL {catalog.name}.system.{procedure}").collect()
        return Run(time.perf_counter() - start)

    def check(_table: Path, _run: Run) -> dict[str, float]:
        require_equal("the rows' count and hash", parquet_checksum(live_files()), expected)
        return inspect()

    with fresh_copy():
        expected = parquet_checksum(live_files())
    with _catalog() as catalog:
        with fresh_copy() as table:
            theirs(catalog, table)
        return compare(settings.runs, fresh_copy, [ours, partial(theirs, catalog)], check)


def _compare_bin_pack(
    settings: Settings, layout: Layout = _EVENTS, deletes: Deletes | None = None, *, with_peer: bool
) -> list[Medians]:
    layout = replace(layout, rows=settings.scaled(layout.rows), files=settings.scaled(layout.files))
    source, expected = zstd_table(_WAREHOUSE, layout, deletes)

    def inspect(table: IcebergTable, _: Run) -> dict[str, float]:
        tasks = list(table.load().scan().plan_files())
        files = [local_path(task.file.file_path) for task in tasks]
        require_equal("whether the files were packed", len(files) <= max(4, layout.files // 500), True)
        require_equal("whether deletes still apply", any(task.delete_files for task in tasks), False)
        return scan_output(files, expected)

    contenders = [lambda table: time_laketend("optimize", *table.target)]
    if with_peer:
        contenders.append(partial(iceberg_go.compact, target_size=TARGET_SIZE))
    return compare(settings.runs, partial(_in_catalog, source), contenders, inspect)


def _compare_expiry(settings: Settings, *, with_peer: bool) -> list[Medians]:
    snapshots = settings.scaled(2000)

    def fill(table: SparkTable) -> None:
        """Each snapshot adds a file, and every other one also replaces the file before."""
        java, previous = table.java(), None
        for file in data_files(table, events(100 * snapshots, snapshots)):
            if previous is None:
                java.newAppend().appendFile(file).commit()
            else:
                java.newOverwrite().deleteFile(previous).addFile(file).commit()
            previous = file if previous is None else None

    source = saved_table(f"iceberg-{snapshots}-snapshots", events, fill)
    with _in_catalog(source) as before:
        expected = parquet_checksum(before.data_files())

    def inspect(table: IcebergTable, _: Run) -> dict[str, float]:
        require_equal("the number of snapshots", len(table.snapshots()), 1)
        require_equal("the files that are left", table.stored(), table.reached())
        require_equal("the rows' count and hash", parquet_checksum(table.data_files()), expected)
        return {}

    contenders = [lambda table: time_laketend("expire", "--older-than", "0", *table.target)]
    if with_peer:
        contenders.append(iceberg_go.expire)
    return compare(settings.runs, partial(_in_catalog, source), contenders, inspect)


def _bin_pack(layout: Layout, deletes: Deletes | None, settings: Settings) -> list[Figure]:
    ours, theirs = _compare_bin_pack(settings, layout, deletes, with_peer=True)
    return [
        speedup(ours, theirs, 7 if deletes else 10),
        memory(ours, theirs),
        *output_quality(ours, theirs),
    ]


def _expire(settings: Settings) -> list[Figure]:
    ours, theirs = _compare_expiry(settings, with_peer=True)
    return [speedup(ours, theirs, 3), memory(ours, theirs, under=300 * MB)]


def _ten_times(measure: Callable[..., list[Medians]], settings: Settings) -> list[Figure]:
    (large,) = measure(settings, with_peer=False)
    (small,) = measure(replace(settings, scale=settings.scale / 10), with_peer=False)
    return [growth(large, small), memory(large, small)]


WORKLOADS = [
    *(Workload(f"Iceberg bin-pack {name}", partial(_bin_pack, layout, None)) for name, layout, _ in _SHAPES),
    *(
        Workload(f"Iceberg position deletes in 7% of {name}", partial(_bin_pack, layout, Deletes()))
        for name, layout, _ in _SHAPES
    ),
    *(
        Workload(f"Iceberg equality deletes in 7% of {name}", partial(_bin_pack, layout, Deletes(key)))
        for name, layout, key in _SHAPES
    ),
    Workload("Iceberg expiry, 2,000 snapshots", _expire),
    Workload(
        "Iceberg bin-pack growth: ten times the files / laketend on a tenth",
        partial(_ten_times, _compare_bin_pack),
    ),
    Workload(
        "Iceberg expiry growth: ten times the snapshots / laketend on a tenth",
        partial(_ten_times, _compare_expiry),
    ),
]
