"""What `upsert` and `delete` read: four formats, from a file or a pipe, as people save them."""

import gzip
import io
import struct
import subprocess
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

from testkit import BINARY, assert_same_rows, laketend, run, unchanged
from testkit.commands import scan_arrow
from testkit.formats.delta.tables import read_delta
from testkit.keyed import upsert

ORDERS = pa.table(
    {
        "id": [1, 2, 3],
        "full_name": ['Zoë, "Z"', None, "José €"],
        "amount": [1234.5, None, -0.25],
        "day": [date(2026, 3, 4), date(2026, 12, 25), None],
    }
)
HEADER = "id,full_name,amount,day\n"
BODY = '1,"Zoë, ""Z""",1234.5,2026-03-04\n2,,,2026-12-25\n3,José €,-0.25,\n'
CLEAN = HEADER + BODY
JSON_LINES = (
    '{"id":1,"full_name":"Zoë, \\"Z\\"","amount":1234.5,"day":"2026-03-04"}\n'
    '{"id":2,"full_name":null,"amount":null,"day":"2026-12-25"}\n'
    '{"id":3,"full_name":"José €","amount":-0.25,"day":null}\n'
)


def parquet(rows):
    file = io.BytesIO()
    pq.write_table(rows, file)
    return file.getvalue()


def arrow(rows, new=pa.ipc.new_stream, **options):
    file = io.BytesIO()
    with new(file, rows.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(rows, max_chunksize=2)
    return file.getvalue()


def saved(folder, content):
    (folder / "in").write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / "in"


def piped(content, *arguments):
    finished = subprocess.run([BINARY, *map(str, arguments)], input=content, capture_output=True, check=False)
    assert finished.returncode == 0, finished.stderr


@pytest.fixture
def table(tmp_path):
    upsert(tmp_path / "t", ORDERS.slice(0, 0), "--key=id")
    return tmp_path / "t"


FORMATS = {
    "csv": CLEAN.encode(),
    "jsonl": JSON_LINES.encode(),
    "parquet": parquet(ORDERS),
    "arrow stream": arrow(ORDERS),
    "arrow file": arrow(ORDERS, pa.ipc.new_file, compression="lz4"),
    "gzip": gzip.compress(CLEAN.encode()),
    "zstd": pa.compress(JSON_LINES.encode(), "zstd", asbytes=True),
}


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_creates_upserts_and_deletes(tmp_path, name):
    table, content = tmp_path / "t", FORMATS[name]
    piped(content, "upsert", table, "-", "--key=id")
    laketend("compact", table)
    assert_same_rows(read_delta(table), ORDERS)
    piped(content, "delete", table, "-")
    assert len(scan_arrow(table)) == 0
    assert laketend("upsert", table, saved(tmp_path, content))["entries"] == 3
    assert_same_rows(scan_arrow(table), ORDERS)


SAVED = {
    "a byte-order mark and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "semicolons and decimal commas": "id;full_name;amount;day\n"
    '1;"Zoë, ""Z""";1.234,50;04.03.2026\n2;;;25.12.2026\n3;José €;-0,25;\n',
    "tabs and American dates": "id\tfull_name\tamount\tday\n"
    '1\tZoë, "Z"\t1,234.50\t3/4/2026\n2\t\t\t12/25/2026\n3\tJosé €\t(0.25)\t\n',
    "another column order": "day,amount,id,full_name\n"
    '4 Mar 2026,1234.5,1,"Zoë, ""Z"""\n25-DEC-2026,,2,\n,-0.25,3,José €',
    "header case and spaces": " ID , Full Name ,AMOUNT,Day\n" + BODY,
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n"),
    "a title": "Orders,,,\nExported by Ann, 2026-01-02\n\n" + CLEAN,
}


@pytest.mark.parametrize("name", SAVED)
def test_files_as_people_save_them(table, tmp_path, name):
    file = saved(tmp_path, SAVED[name])
    laketend("upsert", table, file)
    assert_same_rows(scan_arrow(table), ORDERS)
    laketend("upsert", tmp_path / "new", file, "--key=id")
    created = scan_arrow(tmp_path / "new")
    assert_same_rows(created.rename_columns([column.lower() for column in created.column_names]), ORDERS)
    assert laketend("delete", table, file)["entries"] == 3
    assert len(scan_arrow(table)) == 0


REFUSED = {
    "line 3, column 'day': '03/04/2026' is ambiguous": HEADER + "7,a,1,\n8,a,1,03/04/2026\n",
    "line 2, column 'amount': '1,234' is ambiguous": HEADER + '7,a,"1,234",\n',
    "line 6, column 'id': the value is empty or null": "Title\n" + CLEAN + ",a,1,\n",
    "line 5, column 'id': '1.5' does not fit type long": CLEAN + "1.5,a,1,\n",
    "line 4: column 'day' is missing": JSON_LINES + '{"id":4,"full_name":"a","amount":1}\n',
    "line 1: the table has no column 'note'": HEADER.replace("\n", ",note\n"),
    "row 2, column 'id': the value is empty or null": parquet(ORDERS.set_column(0, "id", [[1, None, 3]])),
    "row 3, column 'id': '3.5' does not fit": arrow(ORDERS.set_column(0, "id", [[1.0, 2.0, 3.5]])),
    "cannot be read as Parquet": parquet(ORDERS)[:-20],
    "cannot be read as Arrow": arrow(ORDERS)[:-20],
    "cannot be unpacked": FORMATS["gzip"][:-12],
    "line 1: this looks like a row, but stands above the header": BODY + HEADER,
    "is empty": "",
}


def test_a_refusal_names_the_place_and_the_cause_and_writes_nothing(table, tmp_path):
    for message, content in REFUSED.items():
        with unchanged(table):
            assert message in run("upsert", table, saved(tmp_path, content), status=3).stderr


@pytest.mark.parametrize("encoding", ["cp1250", "cp1252", "utf-16le", "utf-16be", "utf-32le"])
@pytest.mark.parametrize("text", ["id,city\n1,{}\n", '{{"id":1,"city":"{}"}}\n'])
def test_an_encoding_is_never_guessed(tmp_path, text, encoding):
    city = {"cp1250": "Łódź", "cp1252": "Besançon"}.get(encoding, "Oslo")
    upsert = ["upsert", tmp_path / "t", saved(tmp_path, text.format(city).encode(encoding)), "--key=id"]
    assert "--encoding" in run(*upsert, status=3).stderr
    assert not (tmp_path / "t").exists()
    laketend(*upsert, "--encoding", encoding)
    laketend("compact", tmp_path / "t")
    assert read_delta(tmp_path / "t").to_pylist() == [{"id": 1, "city": city}]


@pytest.mark.parametrize("value", [b"\xff", b"\xed\xa0\x80", b"\xf4\x90\x80\x80", rb"\ud800", rb"\udc00 "])
@pytest.mark.parametrize("flags", [[], ["--encoding=utf-8"]])
def test_json_that_is_not_unicode_is_refused(tmp_path, value, flags):
    file = saved(tmp_path, b'{"id":1,"city":"%s"}\n' % value)
    assert "line 1" in run("upsert", tmp_path / "t", file, "--key=id", *flags, status=3).stderr
    assert not (tmp_path / "t").exists()


def test_a_misfit_at_the_end_of_a_large_file_creates_no_table(tmp_path):
    text = "id,day\n" + "".join(f"{n},2026-01-01\n" for n in range(70_000)) + "7,03/04/2026\n"
    assert "line 70002" in run("upsert", tmp_path / "t", saved(tmp_path, text), "--key=id", status=3).stderr
    assert not (tmp_path / "t").exists()


def test_the_configuration_as_people_save_it(tmp_path):
    text = '# Größe\r\n[roots.lake]\r\nlocation = "lake"\r\n'
    for content, status, message in [
        (text.encode("utf-8-sig"), 0, "1 root"),
        (text.encode("utf-16"), 2, "not in UTF-8"),
        (text.encode("cp1252"), 2, "not in UTF-8"),
        (text.replace(" =", "\xa0="), 2, ":3: not valid TOML: the line has a no-break space"),
        (text + "[defaults]\r\noptimize.target_size = 512MB\r\n", 2, ":5: not valid TOML: something follows"),
    ]:
        finished = run("serve", "--check", "--config", saved(tmp_path, content), status=status)
        assert message in finished.stdout + finished.stderr


def test_flags_settle_what_is_ambiguous(table, tmp_path):
    text = "id:full_name:amount:day\n1:Иван:1,234:03/04/26\n2:NA:NA:NA\n"
    flags = ["--encoding=cp1251", "--delimiter=:", "--decimal-mark=comma", "--date-order=dmy", "--null=NA"]
    laketend("upsert", table, saved(tmp_path, text.encode("cp1251")), *flags, "--format=csv")
    expected = [{"id": 1, "full_name": "Иван", "amount": 1.234, "day": date(2026, 4, 3)}, {"id": 2}]
    assert_same_rows(scan_arrow(table), pa.Table.from_pylist(expected, ORDERS.schema))


EVERY_TYPE = pa.table(
    {
        "id": [1, 2, 3],
        "text": ['"a",\r\n\\N', "", None],
        "padded": [" a ", "null", " "],
        "flag": [True, False, None],
        "tiny": pa.array([-128, 127, None], pa.int8()),
        "single": pa.array([0.1, float("inf"), None], pa.float32()),
        "real": [float("nan"), -0.0, 1.234],
        "price": pa.array([Decimal("1.234"), Decimal(-(10**24)), None], pa.decimal128(38, 3)),
        "day": [date(1, 1, 1), date(9999, 12, 31), None],
        "at": [datetime(1969, 12, 31, 23, 59, 59, 999_999, UTC), datetime(9999, 1, 1, tzinfo=UTC), None],
        "local": [datetime(2026, 1, 1, 8, 15), None, None],
        "bytes": [b"\0\xff", b"", None],
        "list": [[1.234, None], [], None],
        "struct": [{"a": "", "b": [date(2026, 1, 1)]}, {"a": None, "b": None}, None],
        "map": pa.array([[(1, "x"), (2, None)], [], None], pa.map_(pa.int32(), pa.string())),
    }
)


@pytest.mark.parametrize("form", ["csv", "jsonl", "arrow", "parquet"])
def test_what_scan_prints_reads_back_as_the_same_rows(tmp_path, form):
    write_deltalake(tmp_path / "source", EVERY_TYPE)
    DeltaTable.create(tmp_path / "t", EVERY_TYPE.schema)
    printed = run("scan", tmp_path / "source", "--format", form).output
    piped(printed, "upsert", tmp_path / "t", "-", "--key=id")
    laketend("compact", tmp_path / "t")
    assert_same_rows(read_delta(tmp_path / "t"), EVERY_TYPE)


def test_other_arrow_types_are_converted_exactly(tmp_path):
    text, instant = ["a", "a", None], datetime(2026, 1, 1, tzinfo=UTC)
    pairs = {
        "id": (pa.array([1, 2, 255], pa.uint8()), pa.int16()),
        "huge": (pa.array([2**64 - 1, 0, None], pa.uint64()), pa.decimal128(20)),
        "coded": (pa.array(text).dictionary_encode(), pa.string()),
        "view": (pa.array(text, pa.string_view()), pa.string()),
        "nanos": (pa.array([instant] * 3, pa.timestamp("ns", "Europe/Paris")), pa.timestamp("us", "UTC")),
        "vector": (pa.array([[1, 2], None, [3, 4]], pa.list_(pa.int32(), 2)), pa.list_(pa.int32())),
        "fixed": (pa.array([b"ab", None, b"cd"], pa.binary(2)), pa.binary()),
        "nothing": (pa.nulls(3), pa.string()),
        "wide": (pa.array([Decimal("1.5"), None, 2], pa.decimal256(50, 2)), pa.decimal128(38, 2)),
        "nested": (
            pa.array([[("k", 1)], [], None], pa.map_(pa.large_string(), pa.uint16())),
            pa.map_(pa.string(), pa.int32()),
        ),
    }
    upsert(tmp_path / "t", {name: given for name, (given, _) in pairs.items()}, "--key=id")
    laketend("compact", tmp_path / "t")
    expected = pa.table({name: given.cast(stored) for name, (given, stored) in pairs.items()})
    assert_same_rows(read_delta(tmp_path / "t"), expected)


@pytest.mark.parametrize(
    ("kind", "path"),
    [
        (pa.time32("ms"), "odd"),
        (pa.time64("ns"), "odd"),
        (pa.struct([]), "odd"),
        (pa.list_(pa.duration("s")), "odd[]"),
        (pa.list_(pa.struct([("n", pa.int8()), ("at", pa.time32("ms"))])), "odd[].at"),
        (pa.struct([("laps", pa.map_(pa.string(), pa.duration("s")))]), "odd.laps.value"),
    ],
    ids=str,
)
def test_an_arrow_type_that_delta_lacks_creates_no_table(tmp_path, kind, path):
    rows = pa.table({"id": [1], "odd": pa.nulls(1, kind)})
    with pa.ipc.new_stream(tmp_path / "rows", rows.schema) as stream:
        stream.write_table(rows)
    message = run("upsert", tmp_path / "t", tmp_path / "rows", "--key=id", status=3).stderr
    assert f"column '{path}': a table cannot hold the type" in message
    assert not (tmp_path / "t").exists()


def test_a_pipe_larger_than_what_is_kept_in_memory(tmp_path):
    rows = pa.table({"id": range(200), "v": [f"{n:100000}" for n in range(200)]})
    piped(arrow(rows), "upsert", tmp_path / "t", "-", "--key=id")
    assert scan_arrow(tmp_path / "t").sort_by("id").to_pydict() == rows.to_pydict()


def write_int96(path, rows, **options):
    pq.write_table(rows, path, use_deprecated_int96_timestamps=True, **options)
    return path


@pytest.mark.parametrize("nested", [False, True], ids=["flat", "nested"])
def test_int96_timestamps_must_have_no_nanoseconds(tmp_path, nested):
    def rows(nanos, unit="ns"):
        at = pa.array([None, nanos], pa.timestamp("ns")).cast(pa.timestamp(unit))
        if nested:
            at = pa.LargeListArray.from_arrays([0, 0, 2], pa.StructArray.from_arrays([at], ["inner"]))
        return pa.table({"id": [1, 2], "at": at})

    table, whole = tmp_path / "t", 1_776_932_100_000_001_000
    laketend("upsert", table, write_int96(tmp_path / "whole.parquet", rows(whole)), "--key=id")
    assert scan_arrow(table).to_pylist() == rows(whole, "us").to_pylist()
    finer = write_int96(tmp_path / "finer.parquet", rows(whole + 1))
    with unchanged(table):
        error = run("upsert", table, finer, status=3).stderr
    assert "column 'at'" in error and "lose its nanoseconds" in error
    # A delete reads only the key.
    assert laketend("delete", table, finer)["entries"] == 2


def test_int96_timestamps_keep_their_instants(tmp_path):
    instants = [datetime(1, 1, 1), datetime(1965, 3, 4, 6), datetime(9999, 12, 31)]
    path = write_int96(
        tmp_path / "in.parquet", pa.table({"id": [1, 2, 3], "at": instants}), compression="none"
    )
    # Arrow long spelled a time before 1970 as the next midnight less some hours.
    hour, day = 3600 * 10**9, (instants[1].date() - date(1970, 1, 1)).days + 2_440_588
    usual, negative = struct.pack("<qi", 6 * hour, day), struct.pack("<qi", -18 * hour, day + 1)
    assert usual in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(usual, negative))
    laketend("upsert", tmp_path / "t", path, "--key=id")
    assert scan_arrow(tmp_path / "t")["at"].to_pylist() == instants
