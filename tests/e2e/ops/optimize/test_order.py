"""Named sort orders in every interface, and the choice of neighbours when packing."""

import json
from random import Random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, convert_to_deltalake, write_deltalake

from testkit import checksum, laketend, run, unchanged
from testkit.formats.delta.handmade import split, table_of
from testkit.formats.delta.optimized import assert_nothing_to_optimize
from testkit.formats.delta.tables import append_each, live_files, stream_delta
from testkit.layout.reads import rows_read

ROWS = pa.table(
    {
        "id": [0, 1, 2, 3],
        "n": [2, None, 3, 1],
        "a.b": [1, 1, 0, 0],
        "a": [{"b": 0}, {"b": 2}, {"b": 1}, {"b": 3}],
        "n desc": [3, 2, 1, 0],
        "it`s": [1, 0, 3, 2],
    }
)


@pytest.fixture
def table(tmp_path):
    return table_of(tmp_path / "lake/t", split(ROWS, 2))


def ids(table):
    (path,) = live_files(table)
    return pq.read_table(path)["id"].to_pylist()


def test_a_sort_column_takes_a_direction_a_null_order_and_backticks(table):
    for columns, expected in [
        (["n"], [1, 3, 0, 2]),
        (["n ASC NULLS LAST"], [3, 0, 2, 1]),
        (["`n` desc"], [2, 0, 3, 1]),
        (["N  Desc nulls first "], [1, 2, 0, 3]),
        (["n desc"], [3, 2, 1, 0]),
        (["`a.b`", "id DESC"], [3, 2, 1, 0]),
        (["`a`.`b` DESC"], [3, 1, 2, 0]),
        (["`it``s`"], [1, 0, 3, 2]),
    ]:
        flags = [f"--sort-column={column}" for column in columns]
        assert laketend("optimize", table, *flags)["files_added"] == 1
        assert ids(table) == expected, columns
        assert_nothing_to_optimize(table, *flags)


def test_sql_policies_and_tasks_take_them_too(table, tmp_path):
    laketend("sql", f"OPTIMIZE '{table}' SORT BY (`a.b` DESC, n NULLS LAST)")
    assert ids(table) == [0, 1, 3, 2]
    laketend("sql", f"OPTIMIZE '{table}' SORT BY n desc")
    assert ids(table) == [2, 0, 3, 1]

    config = tmp_path / "laketend.toml"
    policy = '[[policy]]\ntables = "*"\noptimize.sort = ["`n` DESC NULLS FIRST"]'
    config.write_text(f'[roots.lake]\nlocation = "lake"\n{policy}\n')
    laketend("maintain", table, "--config", config)
    assert ids(table) == [1, 2, 0, 3]

    tasks, results = tmp_path / "tasks.jsonl", tmp_path / "results.jsonl"
    tasks.write_text(run("task", "plan", table, "--sort-column", "`n` DESC").stdout)
    results.write_text(run("task", "run", tasks).stdout)
    laketend("task", "commit", results)
    assert ids(table) == [2, 0, 3, 1]
    assert_nothing_to_optimize(table, "--sort-column", "n DESC NULLS LAST")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--sort-column", "id DOWN"], "no such column"),
        (["--z-order-column", "id,day"], "a flag of its own"),
        (["--sort-column", "id NULLS LAST DESC"], "no such column"),
        (["--sort-column", "`id DESC"], "never closed"),
        (["--sort-column", "id", "--sort-column", "`id` DESC"], "named twice"),
        (["--z-order-column", "id DESC"], "only a sort has a direction"),
    ],
)
def test_a_malformed_order_is_a_usage_error(table, flags, message):
    with unchanged(table):
        assert message in run("optimize", table, *flags, status=2).stderr


def size_of(table):
    return sum(path.stat().st_size for path in live_files(table))


def share_read(table, rows):
    return sum(rows_read(live_files(table), column) for column in "xy") / 2 / rows.num_rows


def grid(tmp_path):
    """64 files that each hold one square of a plane, in no order."""
    random = np.random.default_rng(3)
    squares = [(x, y) for x in range(8) for y in range(8)]
    Random(3).shuffle(squares)
    parts = [pa.table({"x": x + random.random(1000), "y": y + random.random(1000)}) for x, y in squares]
    table = tmp_path / "t"
    table.mkdir()
    for number, part in enumerate(parts):
        pq.write_table(part, table / f"{number:02}.parquet")
    convert_to_deltalake(table)
    return table, pa.concat_tables(parts)


def test_a_grid_of_files_is_packed_into_a_coarser_grid(tmp_path):
    table, rows = grid(tmp_path)
    size = ["--target-size", size_of(table) * 2 // 7]
    assert laketend("optimize", table, *size)["files_added"] == 4
    assert share_read(table, rows) == pytest.approx(1 / 2, abs=0.01)
    assert checksum(stream_delta(table)) == checksum(rows)
    assert_nothing_to_optimize(table, *size)


def test_tasks_keep_the_neighbours_that_the_plan_chose(tmp_path):
    table, rows = grid(tmp_path)
    tasks, results = tmp_path / "tasks.jsonl", tmp_path / "results.jsonl"
    tasks.write_text(run("task", "plan", table, "--target-size", size_of(table) * 2 // 7).stdout)
    assert len(json.loads(tasks.read_text())["boundaries"]) == 3
    results.write_text(run("task", "run", tasks).stdout)
    laketend("task", "commit", results)
    assert share_read(table, rows) == pytest.approx(1 / 2, abs=0.01)


def test_packing_what_delta_rs_z_ordered_keeps_most_of_the_skipping(tmp_path):
    random = np.random.default_rng(5)
    rows = pa.table({name: random.integers(0, 10**6, 600_000) for name in "xy"})
    write_deltalake(tmp_path / "whole", rows)
    DeltaTable(tmp_path / "whole").optimize.z_order(["x", "y"])
    # Where delta-rs ends its files, and the order in which its log lists them, vary from run to run.
    parts = split(pq.read_table(*live_files(tmp_path / "whole")), 30)
    table = tmp_path / "t"
    table.mkdir()
    for number, part in zip(random.permutation(len(parts)), parts, strict=True):
        pq.write_table(part, table / f"{number:02}.parquet")
    convert_to_deltalake(table)
    files = laketend("optimize", table, "--target-size", size_of(table) // 7)["files_added"]
    # No layout of that many files does better than squares.
    assert share_read(table, rows) < 1.5 / files**0.5
    assert checksum(stream_delta(table)) == checksum(rows)


def test_files_that_are_not_clustered_keep_their_order(tmp_path):
    random = np.random.default_rng(6)
    parts = [pa.table({"x": random.random(2000)}) for _ in range(8)]
    table = append_each(tmp_path, parts)
    laketend("optimize", table, "--target-size", size_of(table) // 2)
    assert pa.concat_tables(map(pq.read_table, sorted(live_files(table)))) == pa.concat_tables(parts)
