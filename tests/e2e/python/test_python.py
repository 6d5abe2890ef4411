"""The Python package, on the real binary."""

import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest
from deltalake import DeltaTable

import laketend
from laketend._storage_options import apply_storage_options
from testkit import BINARY, assert_same_rows, run, unchanged
from testkit.clouds.s3 import is_commit, s3_error
from testkit.commands import numbered_table
from testkit.formats.delta.tables import age_delta, commit, live_files, read_delta
from testkit.formats.iceberg.tables import sql_warehouse
from testkit.program import REPOSITORY


@pytest.fixture(autouse=True)
def program(monkeypatch):
    monkeypatch.setenv("LAKETEND_BINARY", str(BINARY))


@pytest.fixture
def table(tmp_path):
    return numbered_table(tmp_path / "events", 3)


@pytest.fixture
def remote(table, minio, bucket, monkeypatch):
    """The table on S3, in an environment whose own keys are wrong."""
    for name, value in minio.env().items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "another account's")
    monkeypatch.setenv("AWS_SESSION_TOKEN", "another account's")
    return minio.upload(table, f"{bucket}/events")


def python(script, *args):
    env = os.environ | {"PYTHONPATH": str(REPOSITORY / "python")}
    return subprocess.Popen([sys.executable, "-c", script, *args], env=env, stdout=subprocess.PIPE, text=True)


def test_the_package_has_the_programs_version_and_imports_no_library():
    assert run("--version").stdout == f"laketend {laketend.__version__}\n"
    script = "import sys, laketend; print({'pyarrow', 'ray', 'typing_extensions'} & set(sys.modules))"
    assert python(script).communicate()[0] == "set()\n"


def test_a_table_from_fragments_to_reclaimed_space(table):
    before = read_delta(table)
    health = laketend.info(table)
    assert (health.files, health.rows, health.version_before) == (3, 30, 2)
    assert "optimize" in health.next[0].command
    with unchanged(table):
        assert laketend.optimize(table, dry_run=True).plan[0].files == 3

    result = laketend.optimize(table, z_order=["id", "day"], target_size="64MB", verify=True, threads=1)
    assert (result.method, result.target_size, result.files_removed) == ("z-order", 64 << 20, 3)
    assert result.version_after == DeltaTable(table).version() == 3
    newest = laketend.history(table).versions[0]
    assert newest.operation == "OPTIMIZE" and datetime.now(UTC) - newest.time < timedelta(hours=1)
    assert laketend.checkpoint(table).files_written >= 1

    age_delta(table, timedelta(days=8))
    with unchanged(table):
        assert len(laketend.vacuum(table, dry_run=True).files) == 3
        assert laketend.cleanup(table, keep=1).dry_run
    assert laketend.vacuum(table, retain=2).files_deleted == 0
    assert laketend.cleanup(table, keep=1, confirm=True).files_deleted == 3
    assert laketend.check(table, deep=True).problems == ()
    assert_same_rows(read_delta(table), before)
    assert laketend.scan(table).sort_by("id")["id"].to_pylist() == list(range(30))


def test_iceberg_through_a_catalog(tmp_path):
    warehouse = sql_warehouse(tmp_path)
    events = warehouse.create()
    snapshots = events.fill(3)
    catalog = warehouse.flags[1]
    for age in (timedelta(hours=1), timedelta(minutes=30)):
        assert laketend.expire("db.events", catalog=catalog, older_than=age).versions_expired == ()
    result = laketend.expire("db.events", catalog=catalog, older_than="0s", retain=[snapshots[0]])
    assert result.versions_expired == (snapshots[1],)
    assert events.snapshots() == {snapshots[0], snapshots[2]}
    steps = laketend.maintain("db.events", catalog=catalog).steps
    assert [step.files_removed for step in steps if isinstance(step, laketend.OptimizeResult)] == [3]


def test_sql_gives_the_result_of_its_operation(table):
    result = laketend.sql("-- undo\nRESTORE TABLE events TO VERSION AS OF 0", root=table.parent)
    assert isinstance(result, laketend.RestoreResult) and result.restored_version == 0
    assert read_delta(table).num_rows == 10


def test_a_name_is_never_taken_for_a_flag(tmp_path):
    numbered_table(tmp_path / "-b", 2)
    assert laketend.optimize("-b", root=tmp_path).files_removed == 2


def test_warnings_are_returned_and_logged(table, caplog):
    with caplog.at_level(logging.WARNING, "laketend"):
        result = laketend.vacuum(table, retention_hours=0)
    assert result.retention_hours == 168 and list(result.warnings) == caplog.messages != []


def test_exceptions_match_exit_statuses(table):
    with pytest.raises(laketend.FailedError, match="did you mean 'events'"):
        laketend.info(table.parent / "event")
    with pytest.raises(laketend.UsageError, match="no such column"):
        laketend.optimize(table, z_order="missing")
    live_files(table)[0].unlink()
    with pytest.raises(laketend.FailedError) as raised:
        laketend.check(table)
    assert len(pickle.loads(pickle.dumps(raised.value)).results[0].problems) == 1
    commit(table, [{"protocol": {"minReaderVersion": 1, "minWriterVersion": 7, "writerFeatures": ["novel"]}}])
    with pytest.raises(laketend.RefusedError, match="novel"):
        laketend.optimize(table)


def test_damaged_files_are_in_the_results_of_the_exception(table):
    damaged = live_files(table)[0]
    damaged.unlink()
    with pytest.raises(laketend.FailedError, match=damaged.name) as raised:
        laketend.optimize(table)
    assert [entry.file for entry in raised.value.results[0].damaged_files] == [str(damaged)]


def test_a_commit_in_doubt_has_its_own_exception(remote, minio, proxy):
    proxy.rule = lambda request, forward: (
        s3_error(500, "InternalError") if is_commit(request) else forward(request)
    )
    options = minio.storage_options(proxy.url) | {"aws_max_attempts": 1}
    with pytest.raises(laketend.OutcomeUnknownError):
        laketend.optimize(remote, storage_options=options)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"older_than": 7}, laketend.UsageError, "has no unit"),
        ({"older_than": np.int64(7)}, laketend.UsageError, "has no unit"),
        ({"older_than": "7"}, laketend.UsageError, "needs a unit"),
        ({"older_than": timedelta(days=-1)}, laketend.UsageError, "older-than"),
        ({"dryrun": True}, TypeError, "dryrun"),
        ({"storage_options": {"aws_regoin": "x"}}, laketend.UsageError, "did you mean 'aws_region'"),
        ({"storage_options": {"AWS_S3_LOCKING_PROVIDER": "dynamodb"}}, laketend.UsageError, "lock table"),
        ({"storage_options": {"aws_storage_class": "x"}}, laketend.UsageError, "not supported"),
        ({"storage_options": {"allow_invalid_certificates": "true"}}, laketend.UsageError, "not supported"),
    ],
)
def test_wrong_arguments_change_nothing(table, arguments, error, message):
    with unchanged(table), pytest.raises(error, match=message):
        laketend.expire(table, **arguments)


def test_one_tables_failure_stops_no_other(tmp_path):
    first, second, third = (numbered_table(tmp_path / name, 2) for name in "abc")
    with pytest.raises(laketend.FailedError, match="nowhere") as raised:
        laketend.optimize([first, tmp_path / "nowhere", second])
    assert [result.files_removed for result in raised.value.results] == [2, 0, 2]
    results = laketend.optimize(laketend.ALL, root=tmp_path)
    assert [result.table for result in results if result.files_removed] == [str(third)] and len(results) == 3


def test_storage_options_replace_the_environments_and_stay_out_of_arguments(
    remote, minio, tmp_path, monkeypatch
):
    spy = tmp_path / "spy"
    spy.write_text(f'#!/bin/sh\necho "$@" >> {tmp_path}/arguments\nexec {BINARY} "$@"\n')
    spy.chmod(0o755)
    monkeypatch.setenv("LAKETEND_BINARY", str(spy))
    with pytest.raises(laketend.FailedError):
        laketend.info(remote)
    short = {"endpoint": minio.url, "access_key_id": minio.access_key, "secret_access_key": minio.secret_key}
    assert laketend.info(remote, storage_options=short | {"allow_http": True, "timeout": "9s"}).files == 3
    assert laketend.optimize(remote, storage_options=minio.storage_options()).files_added == 1
    arguments = (tmp_path / "arguments").read_text()
    assert remote in arguments and minio.secret_key not in arguments


@pytest.mark.parametrize(
    "key", ["role_arn", "container_credentials_relative_uri", "container_credentials_full_uri"]
)
def test_inherited_credentials_do_not_outrank_given_ones(key):
    token = {"AWS_WEB_IDENTITY_TOKEN_FILE": "token"}
    inherited = token | {"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "secret"}
    kept = token if key == "role_arn" else {}
    assert apply_storage_options(inherited, {key: "given"}) == kept | {f"AWS_{key.upper()}": "given"}


def test_ctrl_c_stops_the_program_and_leaves_no_file(remote, minio, proxy):
    uploading, interrupted = threading.Event(), threading.Event()

    def hold_upload(request, forward):
        if request.method == "PUT" and request.path.endswith(".parquet"):
            uploading.set()
            interrupted.wait(60)
        return forward(request)

    proxy.rule = hold_upload
    # Says when the program has been told to stop, so that the upload is held exactly that long.
    script = f"""if True:
        import signal, subprocess, laketend
        signal.signal(signal.SIGINT, signal.default_int_handler)
        terminate = subprocess.Popen.terminate
        subprocess.Popen.terminate = lambda child: (terminate(child), print("stopping", flush=True))
        try:
            laketend.optimize({remote!r}, storage_options={minio.storage_options(proxy.url)!r})
        except KeyboardInterrupt:
            print("interrupted")"""
    before = minio.objects(remote)
    with python(script) as caller:
        assert uploading.wait(60)
        caller.send_signal(signal.SIGINT)
        assert caller.stdout.readline() == "stopping\n"
        interrupted.set()
        assert caller.stdout.read() == "interrupted\n"
    assert minio.objects(remote) == before


@pytest.mark.parametrize(
    "shape",
    [lambda rows: rows, pa.Table.to_reader, pa.Table.to_pydict, pa.Table.to_pylist],
    ids=["table", "reader", "columns", "rows"],
)
def test_keyed_writes_are_read_at_once_and_by_delta_rs_after_compact(tmp_path, shape):
    users = tmp_path / "users"
    first = laketend.upsert(users, shape(pa.table({"id": [1, 2, 3], "name": ["a", "b", None]})), key="id")
    assert (first.table_created, first.key, first.entries) == (True, ("id",), 3)
    laketend.upsert(users, shape(pa.table({"name": ["B"], "id": [2]})))
    last = laketend.delete(users, shape(pa.table({"id": [1]})))
    expected = pa.table({"id": [2, 3], "name": ["B", None]})
    assert laketend.get(users, {"id": 2}) == [{"id": 2, "name": "B"}]
    assert_same_rows(laketend.scan(users), expected)

    drained = laketend.compact(users)
    assert (drained.wal_entries_processed, drained.wal_unique_keys) == (5, 3)
    assert drained.drained_high_ulid == last.last_ulid
    assert_same_rows(read_delta(users), expected)


def test_a_source_that_fails_halfway_writes_nothing(tmp_path):
    rows = pa.table({"id": [1]})
    laketend.upsert(tmp_path / "users", rows, key="id")

    def batches():
        yield pa.record_batch({"id": [2]})
        raise ConnectionError

    with unchanged(tmp_path), pytest.raises(ConnectionError):
        laketend.upsert(tmp_path / "users", pa.RecordBatchReader.from_batches(rows.schema, batches()))


def test_every_call_takes_a_list_or_all_tables(tmp_path):
    names = [str(numbered_table(tmp_path / name, 2)) for name in "ab"]
    assert laketend.tables(root=tmp_path) == names == run("tables", "-b", tmp_path).stdout.split()
    calls = "info history check maintain vacuum expire cleanup checkpoint compact pin_list pending_discard"
    for call in (getattr(laketend, name) for name in calls.split()):
        assert sorted(result.table for result in call(laketend.ALL, root=tmp_path)) == names
        assert [result.table for result in call(names[::-1])] == names[::-1]

    rows = pa.table({"id": [100], "day": [1]})
    written = laketend.upsert(laketend.ALL, rows.to_reader(), key="id", root=tmp_path)
    assert [(result.table, result.entries) for result in written] == [(name, 1) for name in names]
    assert laketend.get(names, {"id": 100}) == [rows.to_pylist()] * 2
    assert [len(entries) for entries in laketend.pending_export(names)] == [1, 1]
    assert [scanned.num_rows for scanned in laketend.scan(laketend.ALL, root=tmp_path)] == [21, 21]
    with pytest.raises(laketend.FailedError, match="nowhere") as raised:
        laketend.delete([tmp_path / "nowhere", *names], {"id": [0]})
    assert [result.entries for result in raised.value.results] == [0, 1, 1]
    assert laketend.pending_discard(names[0]).dry_run
    assert laketend.pending_discard(names[0], confirm=True).pending_writes_dropped == 2
    laketend.compact(names)
    assert [100 in read_delta(name)["id"].to_pylist() for name in names] == [False, True]


def test_pins_are_added_listed_and_removed(table):
    (added,) = laketend.pin_add(laketend.ALL, "audit", version=0, ttl=timedelta(days=2), root=table.parent)
    assert laketend.pin_list(table).pins == added.pins
    assert added.pins[0].version == 0 and (added.pins[0].expires - datetime.now(UTC)).days == 1
    assert [version.pins for version in laketend.history(table, limit=3).versions] == [(), (), ("audit",)]
    laketend.pin_remove(table, "audit")
    assert laketend.pin_list(table).pins == ()


def test_get_takes_any_text_as_it_is(tmp_path):
    names = ["null", "'quoted'", "quoted", " padded ", "padded", ""]
    rows = pa.table({"id": range(7), "name": [*names, None], "is_odd": [n % 2 == 1 for n in range(7)]})
    laketend.upsert(tmp_path / "users", rows, key="id")
    for name, row in zip(names, rows.to_pylist(), strict=False):
        assert laketend.get(tmp_path / "users", {"name": name, "is_odd": row["is_odd"]}) == [row]
