"""A purge and retention remove a value from storage, and `trace` says where it is until then."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import lance
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

from testkit import laketend, run, unchanged
from testkit.formats.delta.tables import actions, commit, commit_path, live_files
from testkit.formats.lance.graph import drift, pins, read_graph, unpack
from testkit.formats.lance.omnigraph import BRANCHES
from testkit.incidents.search import files_holding
from testkit.incidents.tables import DeltaPeople, IcebergPeople, LancePeople, email, people
from testkit.keyed import delete, upsert
from testkit.servers.proxy import Proxy, Response
from testkit.servers.service import lake_config, serving, until

GONE = email(100)  # the smallest in its file, and so a bound


def trace(table, condition=f"email={GONE}", status=1):
    with unchanged(table.root):
        return table.laketend("trace", "--where", condition, status=status)


def kinds(result):
    return {place["kind"] for place in result["places"]}


def assert_trace_agrees(table):
    holders = files_holding(table.root, GONE)
    result = trace(table, status=1 if holders else 0)
    assert {Path(place["file"]) for place in result["places"]} == holders
    assert result["unsearched"] == [] and GONE not in json.dumps(result)
    return result


def forget(table):
    table.age(40)
    table.laketend("vacuum")
    if isinstance(table, DeltaPeople):
        table.laketend("checkpoint")


def test_a_purged_row_is_in_no_file_after_retention(table):
    table.append(range(100))
    (untouched,) = table.data_files()
    table.append(range(100, 1100))
    assert "live rows" in kinds(assert_trace_agrees(table))

    table.mask([100])
    found = assert_trace_agrees(table)
    (masked,) = [place for place in found["places"] if place["kind"] == "masked rows"]
    assert masked["rows"] == 1 and "--purge" in masked["remedy"] and "live rows" not in kinds(found)

    with unchanged(table.root):
        assert table.sql("REORG TABLE {} APPLY (PURGE)", "--dry-run")["files_removed"] == 1
    purged = table.laketend("optimize", "--purge", "--verify")
    assert (purged["method"], purged["files_removed"], purged["rows_rewritten"]) == ("purge", 1, 999)
    assert untouched in table.data_files()
    with unchanged(table.root):
        assert table.sql("REORG TABLE {} APPLY (PURGE)")["files_removed"] == 0
    (old,) = [place for place in assert_trace_agrees(table)["places"] if place["kind"] == "old version"]
    wait = datetime.fromisoformat(old["removable_from"]) - datetime.now(UTC)
    assert timedelta(days=6) < wait <= timedelta(days=7) and old["remedy"] == "`vacuum`"

    table.laketend("vacuum")
    assert assert_trace_agrees(table)["places"]
    forget(table)
    assert files_holding(table.root, GONE) == set()
    assert_trace_agrees(table)
    assert trace(table, "id=100", status=0)["places"] == []
    table.assert_usable(set(range(1100)) - {100})


def test_a_pin_and_the_trash_are_named_as_what_keeps_a_value(table):
    table.append(range(100, 200))
    table.laketend("pin add", "audit")
    table.set("laketend.trash", "3d")
    table.mask([100])
    table.laketend("optimize", "--purge")
    forget(table)
    places = trace(table)["places"]
    assert all("pin remove audit" in place["remedy"] and not place["removable_from"] for place in places)

    table.laketend("pin remove", "audit")
    forget(table)
    assert "trash" in kinds(assert_trace_agrees(table))
    forget(table)
    assert assert_trace_agrees(table)["places"] == []


def test_what_cannot_be_searched_is_never_taken_for_clean(table):
    table.append(range(5))
    assert trace(table, status=0)["files_searched"] > 1
    (unknown := table.root / "export.zst").write_bytes(pa.compress(b"\0" * 100, "zstd", asbytes=True))
    (data,) = table.data_files()
    data.write_bytes(data.read_bytes()[:-20])
    (link := table.root / "elsewhere").symlink_to(table.root.parent)
    result = table.laketend("trace", "--where", f"email={GONE}", status=1)
    assert result["places"] == []
    assert {Path(each["file"]) for each in result["unsearched"]} == {unknown, data, link}


def test_a_snapshot_of_a_blob_is_not_taken_for_clean(tmp_path, azurite):
    table = DeltaPeople(tmp_path)
    table.append(range(5))
    url = azurite.upload(table.root, f"{azurite.new_bucket()}/t")
    arguments = ("trace", url, "--where", f"email={GONE}")
    assert laketend(*arguments, env=azurite.env())["files_searched"] == 2
    azurite.call("PUT", f"{url}/{table.data_files()[0].name}", "comp=snapshot")
    (unsearched,) = laketend(*arguments, env=azurite.env(), status=1)["unsearched"]
    assert "1 earlier version" in unsearched["reason"]


def test_soft_deleted_objects_are_not_taken_for_clean(tmp_path, gcs):
    table = DeltaPeople(tmp_path)
    table.append(range(5))
    url = gcs.upload(table.root, f"{gcs.new_bucket()}/t")
    arguments = ("trace", url, "--where", f"email={GONE}")
    assert laketend(*arguments, env=gcs.env())["files_searched"] == 2

    when = "2026-01-01T00:00:00Z"
    item = {"name": "t/old.parquet", "size": "1", "updated": when, "softDeleteTime": when}
    listing = Response(200, {}, json.dumps({"kind": "storage#objects", "items": [item]}).encode())
    with Proxy(
        gcs.url, lambda request, forward: listing if "softDeleted" in request.query else forward(request)
    ) as front:
        (unsearched,) = laketend(*arguments, env=gcs.env(front.url), status=1)["unsearched"]
    assert "1 earlier version" in unsearched["reason"]


def test_a_dropped_column_is_purged_from_iceberg(tmp_path):
    table = IcebergPeople(tmp_path)
    table.append(range(100, 110))
    with table.table.load().update_schema() as update:
        update.delete_column("email")
    table.table.append(pa.table({"id": [7]}))
    assert "masked rows" in kinds(assert_trace_agrees(table))
    assert table.laketend("optimize", "--purge")["files_removed"] == 1
    forget(table)
    assert files_holding(table.root, GONE) == set()
    assert sorted(table.read()["id"].to_pylist()) == [7, *range(100, 110)]


def test_a_dropped_column_is_purged_from_lance(tmp_path):
    table = LancePeople(tmp_path)
    table.append(range(100, 110))
    lance.dataset(table.root).drop_columns(["email"])
    assert "masked rows" in kinds(assert_trace_agrees(table))
    assert table.laketend("optimize", "--purge")["files_removed"] == 1
    assert table.laketend("optimize", "--purge")["files_removed"] == 0
    forget(table)
    assert files_holding(table.root, GONE) == set()
    assert table.read()["id"].to_pylist() == list(range(100, 110))


def test_bounds_of_a_file_that_another_engine_replaced_leave_the_manifests(tmp_path):
    table = IcebergPeople(tmp_path)
    with table.table.load().transaction() as transaction:
        transaction.set_properties(
            {"commit.manifest-merge.enabled": "true", "commit.manifest.min-count-to-merge": "1"}
        )
    table.append(range(100, 110))
    table.append(range(10))
    table.table.delete("id = 100")
    forget(table)
    assert kinds(assert_trace_agrees(table)) == {"statistics"}
    purged = table.laketend("optimize", "--purge")
    assert purged["files_removed"] == 0 and purged["version_after"] != purged["version_before"]
    with unchanged(table.root):
        table.laketend("optimize", "--purge")
    forget(table)
    assert assert_trace_agrees(table)["places"] == []
    table.assert_usable([*range(10), *range(101, 110)])


@pytest.mark.parametrize("stable_ids", [False, True])
def test_a_lance_index_loses_the_value_too(tmp_path, stable_ids):
    table = LancePeople(tmp_path, enable_stable_row_ids=stable_ids)
    table.append(range(100, 1100))
    lance.dataset(table.root).create_scalar_index("email", "BTREE")
    lance.dataset(table.root).create_scalar_index("id", "BTREE")
    table.mask([100])
    assert "index" in kinds(assert_trace_agrees(table))
    table.laketend("optimize", "--purge")
    forget(table)
    assert files_holding(table.root, GONE) == set()
    assert_trace_agrees(table)
    assert lance.dataset(table.root).to_table(filter=f"email = '{email(101)}'")["id"].to_pylist() == [101]


@pytest.mark.parametrize("version", ["2.0", "2.1", "2.2"])
def test_a_lance_dictionary_loses_the_value(tmp_path, version):
    table = LancePeople(tmp_path, data_storage_version=version)
    table.append([100, *[1, 2, 3] * 5000])
    table.mask([100])
    table.laketend("optimize", "--purge")
    forget(table)
    assert files_holding(table.root, GONE) == set()


def test_a_sorted_file_is_purged_and_stays_sorted(tmp_path):
    table = DeltaPeople(tmp_path)
    table.append(range(1100, 99, -1))
    table.laketend("optimize", "--sort-column", "id")
    table.mask([100])
    assert table.laketend("optimize", "--purge")["files_removed"] == 1
    assert pq.read_table(*table.data_files())["id"].to_pylist() == list(range(101, 1101))
    assert table.laketend("optimize", "--sort-column", "id")["files_removed"] == 0


def test_a_purged_file_keeps_its_liquid_clustering_tags(tmp_path):
    table = DeltaPeople(tmp_path)
    table.append(range(1100, 99, -1))
    (protocol,) = actions(table.root, "protocol")
    protocol["writerFeatures"] += ["domainMetadata", "clustering"]
    columns = json.dumps({"clusteringColumns": [["id"]]})
    domain = {"domain": "delta.clustering", "configuration": columns, "removed": False}
    commit(table.root, [{"protocol": protocol}, {"domainMetadata": domain}])
    table.laketend("optimize")
    (clustered,) = actions(table.root, "add")
    marks = {name: clustered[name] for name in ("tags", "clusteringProvider")}
    assert marks["tags"]["ZCUBE_ID"] and marks["clusteringProvider"] == "liquid"
    # Spark's DELETE keeps the marks, and `mask` does not.
    path = commit_path(table.root, table.mask([100]))
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    lines = [{"add": line["add"] | marks} if "add" in line else line for line in lines]
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))

    assert table.laketend("optimize", "--purge")["files_removed"] == 1
    (purged,) = actions(table.root, "add")
    assert {name: purged.get(name) for name in marks} == marks
    assert pq.read_table(*table.data_files())["id"].to_pylist() == table.ids() == list(range(101, 1101))
    assert table.laketend("optimize")["files_removed"] == 0


@pytest.mark.usefixtures("pylance")  # for its full-text indexes
def test_a_purge_of_a_graph_is_published(tmp_path):
    graph = unpack("0.8.0", tmp_path / "g")

    def fragments():
        """Whether each one masks rows, by its table and id."""
        return {
            (name, fragment.fragment_id): fragment.metadata.deletion_file is not None
            for name, pin in pins(graph).items()
            for fragment in pin.open().get_fragments()
        }

    rows, before = {branch: read_graph(graph, branch) for branch in BRANCHES}, fragments()
    assert any(before.values())
    laketend("optimize", graph, "--purge", "--max-bytes", "1", status=3)
    result = laketend("optimize", graph, "--purge")
    assert (result["method"], result["warnings"]) == ("purge", [])
    after = fragments()
    assert not any(after.values()) and not drift(graph)
    assert before.keys() - after.keys() == {fragment for fragment, masks in before.items() if masks}
    assert {branch: read_graph(graph, branch) for branch in BRANCHES} == rows
    laketend("check", graph, "--deep")


@pytest.mark.usefixtures("pylance")
def test_a_policy_that_purges_a_graph_packs_it_too(tmp_path):
    graph = unpack("0.8.0", tmp_path / "lake/g")
    rows = {branch: read_graph(graph, branch) for branch in BRANCHES}
    policy = '[[policy]]\ntables = ["g"]\n[policy.optimize]\npurge = true\nschedule = "1d"\n'
    (config := tmp_path / "c.toml").write_text(lake_config(policy))
    report = run("maintain", graph, "--config", config).stdout
    assert "(purge" in report and " EB" not in report
    for flags in ([], ["--purge"]):
        assert laketend("optimize", graph, "--dry-run", *flags)["files_removed"] == 0
    assert {branch: read_graph(graph, branch) for branch in BRANCHES} == rows and not drift(graph)


def test_keyed_writes_indexes_change_files_and_orphans_are_traced(tmp_path):
    table = DeltaPeople(tmp_path)
    write_deltalake(table.root, people(range(5)), configuration={"delta.enableChangeDataFeed": "true"})
    upsert(table.root, people([100]), "--key", "id")
    assert kinds(trace(table)) == {"write-ahead log"}
    table.laketend("compact")
    table.sql("CREATE INDEX by_email ON {} (email)")
    assert {"live rows", "index"} <= kinds(trace(table))
    delete(table.root, {"id": [100]})
    pq.write_table(people([100]), table.root / "left-behind.parquet")
    assert "pending writes were committed" in table.laketend("optimize", "--purge")["warnings"][0]
    assert kinds(trace(table)) == {"write-ahead log", "old version", "change file", "orphan", "statistics"}
    table.append([7])
    forget(table)
    assert trace(table, status=0)["places"] == []
    assert files_holding(table.root, GONE) == set()


def test_a_condition_in_the_log_and_an_unused_dictionary_entry_are_found(tmp_path):
    table = DeltaPeople(tmp_path)
    write_deltalake(table.root, people([99, 100, 101]))
    DeltaTable(table.root).delete("id = 100")
    assert "the text of a commit" in kinds(trace(table, "id=100"))
    unused = pa.DictionaryArray.from_arrays([0, 2], ["a", GONE, "z"])
    pq.write_table(pa.table({"email": unused}), table.root / "stray.parquet")
    assert "dictionary" in kinds(trace(table))


def test_a_purge_keeps_to_its_partitions_and_traces_their_values(tmp_path):
    table = DeltaPeople(tmp_path)
    rows = people(range(100)).append_column("part", pa.array(["a", "b"] * 50))
    write_deltalake(
        table.root, rows, partition_by=["part"], configuration={"delta.enableDeletionVectors": "true"}
    )
    table.mask([0, 1])
    assert table.sql("REORG TABLE {} WHERE part = 'b' APPLY (PURGE)")["files_removed"] == 1
    assert [add["partitionValues"] for add in actions(table.root, "add")] == [{"part": "b"}]
    (live,) = [place for place in trace(table, "part=a")["places"] if place["kind"] == "live rows"]
    assert live["rows"] == 49
    assert "incomplete" in table.laketend("optimize", "--purge", "--max-bytes", "1", status=3)["error"]


def test_tasks_purge(table, tmp_path):
    table.append(range(100, 1100))
    table.mask([100])
    (tasks := tmp_path / "tasks").write_bytes(run("task", "plan", *table.target, "--purge").output)
    (results := tmp_path / "results").write_bytes(run("task", "run", tasks, *table.target[1:]).output)
    assert laketend("task", "commit", results, *table.target[1:])["files_removed"] == 1
    forget(table)
    assert files_holding(table.root, GONE) == set()


def test_a_policy_packs_and_purges_on_its_schedule(tmp_path):
    table = DeltaPeople(tmp_path / "lake")
    table.append(range(100, 1100))
    table.mask([100])
    policy = '[[policy]]\ntables = ["*"]\n[policy.optimize]\npurge = true\n'
    with serving(tmp_path, lake_config(policy + 'schedule = "1s"\n')) as service:
        until(lambda: service.jobs(operation="optimize", state="succeeded"))
        found = service.post("trace", 500, table="people", where=[f"email={GONE}"])
        assert "masked rows" not in kinds(found)
        assert service.post("repair", table="people")["skipped"]
        assert service.post("undelete", table="people")["skipped"]
    assert pq.read_table(*live_files(table.root)).num_rows == 999
    assert all(path.is_relative_to(table.root) for path in files_holding(tmp_path, GONE))
    (config := tmp_path / "unscheduled.toml").write_text(lake_config(policy))
    assert "needs a schedule" in run("serve", "--check", "--config", config, status=2).stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["trace", "--where", "mail=x"], "email"),
        (["trace", "--where", "id=null"], "null"),
        (["trace", "--where", "email= x"], "put the value in quotes"),
        (["trace", "--where", "id=1", "--where", "email=x"], "one column"),
        (["optimize", "--purge", "--sort-column", "id"], "keeps the order"),
    ],
)
def test_bad_requests(tmp_path, flags, message):
    table = DeltaPeople(tmp_path)
    table.append([1])
    assert message in table.laketend(*flags, status=2)["error"]


def test_a_data_folder_outside_the_location_is_reported_when_no_version_names_a_file_there(tmp_path):
    table = IcebergPeople(tmp_path)
    table.table.set_properties({"write.data.path": f"file://{tmp_path}/outside"})
    first = table.append(range(99, 102))
    table.table.delete("true")
    table.table.load().maintenance.expire_snapshots().by_id(first).commit()
    assert files_holding(tmp_path / "outside", GONE)
    assert [place["file"] for place in trace(table)["unsearched"]] == [str(tmp_path / "outside")]


def test_a_staged_commit_is_searched_and_not_left_to_log_cleanup(tmp_path):
    table = DeltaPeople(tmp_path)
    table.append([100])
    staged = table.root / f"_delta_log/_staged_commits/{0:020}.3a0d65cd-4056-49b8-937b-95f9e3ee90e5.json"
    staged.parent.mkdir()
    staged.write_text(commit_path(table.root, 0).read_text())
    (place,) = [place for place in trace(table)["places"] if place["file"] == str(staged)]
    assert place["kind"] == "statistics"
    assert "yourself" in place["remedy"]


def test_an_empty_folder_of_a_partition_is_reported(tmp_path):
    write_deltalake(tmp_path, pa.table({"id": [1], "city": ["Oslo"]}), partition_by=["city"])
    (tmp_path / "city=Bergen/hour=1").mkdir(parents=True)
    (place,) = laketend("trace", tmp_path, "--where", "city=Bergen", status=1)["places"]
    assert (place["file"], place["kind"]) == (str(tmp_path / "city=Bergen"), "folder name")
    assert laketend("trace", tmp_path, "--where", "city=Bodø")["places"] == []
