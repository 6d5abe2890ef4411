"""Keyed writes with odd partition values, and on tables that were changed behind laketend's back."""

import shutil
from datetime import timedelta
from decimal import Decimal

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from testkit import age_files, assert_same_rows, laketend
from testkit.delta import read_delta
from testkit.keyed import compact_and_compare, scanned, segments, upsert

PARTITION_VALUES = {
    "string": [
        "a",
        "A",
        "__HIVE_DEFAULT_PARTITION__",
        "null",
        None,
        "../b",
        "a%20b",
        " ",
        "a\0\nb",
        "x" * 300,
    ],
    "double": [0.0, -0.0, float("nan"), float("-inf"), 5e-324, None],
    "float": pa.array([0.0, -0.0, 0.1, 1e30], pa.float32()),
    "decimal": pa.array([Decimal(1), Decimal("-0.05"), None], pa.decimal128(10, 2)),
    "timestamp": pa.array([0, 1, -1, 253_402_300_799_999_999], pa.timestamp("us", "UTC")),
}


@pytest.mark.parametrize("kind", PARTITION_VALUES)
def test_a_drain_keeps_every_partition_value(tmp_path, kind):
    values = PARTITION_VALUES[kind]
    rows = pa.table({"id": range(len(values)), "part": values})
    write_deltalake(tmp_path, rows.slice(0, 1), partition_by="part")
    upsert(tmp_path, rows, "--key=id")
    compact_and_compare(tmp_path)
    assert_same_rows(read_delta(tmp_path), rows)


def test_a_table_made_anew_over_a_reclaimed_log_can_be_drained(tmp_path):
    upsert(tmp_path, {"id": [1], "v": ["earlier"]}, "--key=id")
    laketend("compact", tmp_path)
    age_files(tmp_path, timedelta(hours=169))
    laketend("vacuum", tmp_path)
    assert segments(tmp_path) == []
    shutil.rmtree(tmp_path / "_delta_log")
    write_deltalake(tmp_path, pa.table({"id": [2], "v": ["theirs"]}))
    assert upsert(tmp_path, {"id": [3], "v": ["ours"]}, "--key=id")["segment"] == 2
    assert scanned(tmp_path) == {2: "theirs", 3: "ours"}
    compact_and_compare(tmp_path)
