"""Values that a careless rewrite changes or hides."""

import math
import struct
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from testkit import assert_same_rows, laketend
from testkit.formats.delta.handmade import (
    add_action,
    append_files,
    create_table,
    metadata_action,
    protocol_action,
    split,
    table_of,
)
from testkit.formats.delta.optimized import assert_sound_rewrite
from testkit.formats.delta.tables import append_each, commit, live_files, read_delta
from testkit.parquet.checks import read_parquet

INSTANT = pa.timestamp("us", "UTC")
# A sort decodes every value; bin-packing decodes only what it must.
both_paths = pytest.mark.parametrize("options", [[], ["--sort-column", "id"]], ids=["packed", "sorted"])


@both_paths
@pytest.mark.parametrize("int96", [(True, True), (True, False)], ids=["int96", "int96 and int64"])
def test_int96_reaches_from_year_1_to_9999(tmp_path, options, int96):
    times = [datetime.max, datetime.min, datetime(1969, 12, 31, 23, 59, 59, 999999), None]
    rows = pa.table({"id": range(8), "at": pa.array(times * 2, INSTANT)})
    create_table(tmp_path, rows.schema)
    for part, legacy in zip(split(rows, 2), int96, strict=True):
        append_files(tmp_path, [part], use_deprecated_int96_timestamps=legacy, store_schema=False)
    assert laketend("optimize", tmp_path, "--verify", *options)["files_added"] == 1
    assert_sound_rewrite(tmp_path, rows)


@both_paths
def test_int96_with_negative_nanoseconds_keeps_its_instant(tmp_path, options):
    """Arrow long spelled a time before 1970 as the next midnight less some hours."""
    at = datetime(1965, 3, 4, 6, tzinfo=UTC)
    rows = pa.table({"id": [1, 2], "at": pa.array([at, None], INSTANT)})
    append_files(create_table(tmp_path, rows.schema), [rows[1:]])
    old = tmp_path / "old.parquet"
    pq.write_table(rows[:1], old, use_deprecated_int96_timestamps=True, compression="none")
    hour, day = 3600 * 10**9, (at.date() - date(1970, 1, 1)).days + 2_440_588
    usual, negative = struct.pack("<qi", 6 * hour, day), struct.pack("<qi", -18 * hour, day + 1)
    assert usual in old.read_bytes()
    old.write_bytes(old.read_bytes().replace(usual, negative))
    commit(tmp_path, [add_action(tmp_path, old)])
    laketend("optimize", tmp_path, "--verify", *options)
    (output,) = live_files(tmp_path)
    assert set(pq.read_table(output)["at"].cast(INSTANT).to_pylist()) == {at, None}


def test_bounds_from_an_old_arrow_are_not_believed(tmp_path):
    rows = pa.table({"word": ["ant", "zzz"]})
    append_files(create_table(tmp_path, rows.schema), [pa.table({"word": ["bee"]})])
    old = tmp_path / "old.parquet"
    pq.write_table(rows, old, compression="none", store_schema=False)
    data = old.read_bytes()
    footer = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    version = b"version " + pa.__version__.encode()[:2]
    old.write_bytes(data[:footer] + data[footer:].replace(b"zzz", b"sea").replace(version, b"version 10"))
    commit(tmp_path, [add_action(tmp_path, old)])
    laketend("optimize", tmp_path)
    assert read_delta(tmp_path, "word > 'yak'")["word"].to_pylist() == ["zzz"]


def test_outputs_keep_to_the_target_when_the_codec_is_weaker(tmp_path):
    rows = pa.table({"text": [f"{i}{'y' * 1000}" for i in range(4000)]})
    create_table(tmp_path, rows.schema)
    append_files(tmp_path, split(rows, 20), compression="zstd", use_dictionary=False)
    laketend("optimize", tmp_path, "--compression", "none", "--target-size", "1MB")
    assert max(file.stat().st_size for file in live_files(tmp_path)) < 1.1 * 2**20
    assert_same_rows(read_delta(tmp_path), rows)


@both_paths
@pytest.mark.parametrize("codec", ["snappy", "zstd"])
def test_long_columns_of_values_that_resemble_their_neighbours(tmp_path, options, codec):
    """After its first page, such a column is compressed by laketend's own search."""
    random, count = Random(1), 70_000
    numbers = [random.randrange(-(10**5), 10**7) for _ in range(count)]
    rows = pa.table(
        {
            "id": range(count),
            "number": [None if number % 10 == 0 else number for number in numbers],
            "key": [random.randbytes(8).hex() if number % 50 else "" for number in numbers],
            "price": pa.array([Decimal(number) / 100 for number in numbers], pa.decimal128(30, 2)),
            "parts": [[number + part for part in range(number % 3)] for number in numbers],
        }
    )
    create_table(tmp_path, rows.schema)
    append_files(tmp_path, split(rows, 140), compression=codec, use_dictionary=False)
    assert laketend("optimize", tmp_path, "--verify", *options)["files_added"] == 1
    assert_sound_rewrite(tmp_path, rows)


@both_paths
def test_millisecond_timestamps_merge_with_microsecond_ones(tmp_path, options):
    rows = pa.table({"id": [1, 2], "at": pa.array([1_700_000_000_123_000, 1_700_000_000_123_456], INSTANT)})
    append_files(create_table(tmp_path, rows.schema), [rows[:1]], coerce_timestamps="ms")
    append_files(tmp_path, [rows[1:]])
    assert laketend("optimize", tmp_path, "--verify", *options)["files_added"] == 1
    assert_sound_rewrite(tmp_path, rows)


LEGACY_CALENDARS = [
    {"org.apache.spark.version": "3.5.0", "org.apache.spark.legacyDateTime": ""},
    {"org.apache.spark.version": "2.4.8"},
]


def table_with_legacy_file(table, footer, day):
    """Two modern files accompany it."""
    rows = pa.table({"id": [1, 2, 3], "day": [day, date(1000, 1, 1), date(2020, 1, 1)]})
    append_files(create_table(table, rows.schema), split(rows[1:], 2))
    with pq.ParquetWriter(table / "legacy.parquet", rows.schema) as writer:
        writer.write(rows[:1])
        writer.add_key_value_metadata(footer)
    commit(table, [add_action(table, table / "legacy.parquet")])


@both_paths
@pytest.mark.parametrize("footer", LEGACY_CALENDARS, ids=["marked", "early spark"])
def test_recent_dates_of_a_julian_file_merge_without_its_marker(tmp_path, options, footer):
    table_with_legacy_file(tmp_path, footer, date(1999, 1, 1))
    before = read_delta(tmp_path)
    laketend("optimize", tmp_path, *options)
    (output,) = live_files(tmp_path)
    written = pq.read_metadata(output).metadata or {}
    assert b"org.apache.spark.legacyDateTime" not in written
    assert written.get(b"org.apache.spark.version", b"3") >= b"3"
    assert_same_rows(read_delta(tmp_path), before)


@both_paths
def test_old_rows_read_null_in_added_fields(tmp_path, options):
    old = pa.table({"id": [1, 2], "s": [{"a": 1}, None], "l": [[{"a": 1}, None], None]})
    new = pa.table({"id": [3], "s": [{"a": 3, "b": "x"}], "l": [[{"a": 3, "b": "y"}]], "added": [1.5]})
    append_files(create_table(tmp_path, old.schema), [old])
    commit(tmp_path, [metadata_action(new.schema)])
    append_files(tmp_path, [new])
    assert laketend("optimize", tmp_path, "--verify", *options)["files_added"] == 1
    assert_sound_rewrite(tmp_path, pa.Table.from_pylist(old.to_pylist() + new.to_pylist(), new.schema))


@both_paths
def test_columns_match_by_name_not_position(tmp_path, options):
    rows = pa.table({"id": [1, 2], "other": [10, 20], "s": [{"a": 1, "b": 2}, {"a": 3, "b": 4}]})
    swapped = pa.table({"s": [{"b": 4, "a": 3}], "other": [20], "id": [2]})
    assert laketend("optimize", table_of(tmp_path, [rows[:1], swapped]), *options)["files_added"] == 1
    assert_sound_rewrite(tmp_path, rows)


def mapped_schema(mode, ids):
    fields = [
        {
            "name": name,
            "type": "long",
            "nullable": True,
            "metadata": {"delta.columnMapping.id": n, "delta.columnMapping.physicalName": f"col-{n}"},
        }
        for name, n in ids.items()
    ]
    properties = {"delta.columnMapping.mode": mode, "delta.columnMapping.maxColumnId": str(max(ids.values()))}
    return metadata_action({"type": "struct", "fields": fields}, properties)


def mapped_rows(columns):
    fields = [pa.field(f"col-{n}", pa.int64(), metadata={"PARQUET:field_id": str(n)}) for n in columns]
    return pa.table(list(columns.values()), schema=pa.schema(fields))


@both_paths
@pytest.mark.parametrize("mode", ["name", "id"])
def test_a_dropped_column_does_not_return_under_its_old_name(tmp_path, options, mode):
    commit(tmp_path, [protocol_action("columnMapping"), mapped_schema(mode, {"id": 1, "price": 2})])
    append_files(tmp_path, [mapped_rows({1: [1], 2: [100]})])
    commit(tmp_path, [mapped_schema(mode, {"id": 1, "price": 3})])
    append_files(tmp_path, [mapped_rows({1: [2], 3: [200]})])
    assert laketend("optimize", tmp_path, "--verify", *options)["files_added"] == 1
    assert_same_rows(read_delta(tmp_path), pa.table({"id": [1, 2], "price": [None, 200]}))
    written = read_parquet(live_files(tmp_path)[0]).schema
    assert {field.name: field.metadata[b"PARQUET:field_id"] for field in written} == {
        "col-1": b"1",
        "col-3": b"3",
    }


WIDE = Decimal("123456789012345678.901")
LONG = "m" * 31 + "é" * 20
NOON = datetime(2026, 1, 1, 12, 0, 0, 999, UTC)
FILTERS = {
    "ratio > 100": [2],
    "ratio < 1": [1],
    f"amount = CAST('{WIDE}' AS DECIMAL(21, 3))": [2],
    f"amount <= CAST('-{WIDE}' AS DECIMAL(21, 3))": [1],
    f"text >= '{LONG}'": [2],
    "at > '2026-01-01T12:00:00.000998Z'": [2],
    "at < '2026-01-01T11:00:00.001Z'": [1],
}


@both_paths
def test_filters_find_the_extremes(tmp_path, options):
    rows = pa.table(
        {
            "id": [1, 2, 3, 4],
            "ratio": [0.5, math.nan, 2.0, 3.0],
            "amount": pa.array([-WIDE, WIDE, 0, None], pa.decimal128(21, 3)),
            "text": ["a", LONG, LONG[:-1], None],
            "at": [NOON - timedelta(hours=1), NOON, NOON - timedelta(microseconds=1), None],
        }
    )
    # delta-rs logs false bounds for these inputs, so they must not be carried over.
    table = append_each(tmp_path / "t", split(rows, 2))
    assert laketend("optimize", table, *options)["files_added"] == 1
    assert_sound_rewrite(table, rows)
    assert {where: read_delta(table, where)["id"].to_pylist() for where in FILTERS} == FILTERS
