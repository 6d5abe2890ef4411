"""Rows in and out. They cross as Arrow IPC, so any pyarrow will do, and only these calls need one."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Mapping
from decimal import Decimal
from typing import IO, TYPE_CHECKING, Any, cast

from laketend._arguments import Columns, Options, Table, flags, listed, table_word
from laketend._errors import UsageError, error_for
from laketend._program import call, run
from laketend._results import WriteResult

if TYPE_CHECKING:
    import pyarrow
    from typing_extensions import Unpack


def _batches(data: Any) -> pyarrow.RecordBatchReader:
    import pyarrow as pa

    if isinstance(data, pa.RecordBatchReader):
        return data
    if isinstance(data, pa.RecordBatch):
        data = pa.Table.from_batches([data])
    elif isinstance(data, (list, tuple)) and all(isinstance(row, Mapping) for row in data):
        # pyarrow would take the columns from the first row, and drop or invent the others' values.
        for number, row in enumerate(data):
            if differing := sorted(row.keys() ^ data[0].keys()):
                raise UsageError(f"only one of rows 0 and {number} has the column '{differing[0]}'")
        data = pa.Table.from_pylist(list(data))
    elif type(data).__module__.partition(".")[0] == "pandas":
        # An index without a name only numbers the rows.
        data = pa.Table.from_pandas(data, preserve_index=any(data.index.names))
    elif hasattr(data, "__arrow_c_stream__") and hasattr(pa.RecordBatchReader, "from_stream"):
        return pa.RecordBatchReader.from_stream(data)
    table = data if isinstance(data, pa.Table) else pa.table(data)
    return pa.RecordBatchReader.from_batches(table.schema, table.to_batches())


def _write_stream(data: Any, file: IO[bytes]) -> None:
    import pyarrow as pa

    batches = _batches(data)
    with pa.ipc.new_stream(file, batches.schema) as writer:
        for batch in batches:
            writer.write_batch(batch)


def _write(words: list[str], table: Table, data: Any, options: Options) -> WriteResult:
    name = table_word(table)
    if isinstance(data, (str, os.PathLike)):
        return cast(WriteResult, call(words, [name, os.fspath(data)], options)[-1])
    # Through a pipe, a stream that ended early because this process failed would pass for a whole one.
    with tempfile.TemporaryFile() as file:
        _write_stream(data, file)
        file.seek(0)
        return cast(WriteResult, call(words, [name, "-"], options, file)[-1])


def upsert(table: Table, data: Any, *, key: Columns | None = None, **options: Unpack[Options]) -> WriteResult:
    """Writes rows by key, all or none. The first call names the `key`, and creates the table if it is absent.

    `data` is an Arrow table, batch or reader, a pandas or Polars frame, a dict of columns, a list of rows, or
    the path of a CSV, JSON Lines, Parquet or Arrow file. Other engines see the rows after `compact`.
    """
    return _write(["upsert", *flags(key=listed(key))], table, data, options)


def delete(table: Table, keys: Any, **options: Unpack[Options]) -> WriteResult:
    """Deletes the rows with these keys, which take any form that `upsert` takes."""
    return _write(["delete"], table, keys, options)


def _read(words: list[str], table: Table, options: Options) -> bytes:
    finished = run(words, [table_word(table)], options)
    if finished.status != 0:
        raise error_for([finished.status], finished.complaint())
    return finished.output


def get(
    table: Table, where: Mapping[str, object], *, as_of_version: int | None = None, **options: Unpack[Options]
) -> list[dict[str, Any]]:
    """The rows whose columns have these values, pending writes included, as `get -o json` spells them.

    A number with a fraction is a float, unless only a Decimal keeps all of its digits.
    """
    conditions = []
    for column, value in where.items():
        if value is None or isinstance(value, bytes):
            raise UsageError(f"where: cannot look up {value!r} in the column '{column}'")
        conditions.append(f"{column}={json.dumps(value) if isinstance(value, bool) else value}")
    output = _read(["get", *flags(where=conditions, as_of_version=as_of_version)], table, options)
    return [json.loads(line, parse_float=_exact_number) for line in output.splitlines()]


def _exact_number(text: str) -> float | Decimal:
    return float(text) if Decimal(repr(float(text))) == Decimal(text) else Decimal(text)


def scan(table: Table, *, as_of_version: int | None = None, **options: Unpack[Options]) -> pyarrow.Table:
    """All rows, pending writes included, in memory."""
    import pyarrow as pa

    output = _read(["scan", *flags(format="arrow", as_of_version=as_of_version)], table, options)
    return pa.ipc.open_stream(output).read_all()
