"""Rows in and out. They cross as Arrow IPC, so any pyarrow will do, and only these calls need one."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Mapping
from decimal import Decimal
from typing import IO, TYPE_CHECKING, Any

from laketend._arguments import flags
from laketend._calls import table_by_table
from laketend._errors import UsageError, error_for
from laketend._options import Options
from laketend._program import call, run
from laketend._results import Result
from laketend._types import Tables, is_one_table

if TYPE_CHECKING:
    import pyarrow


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


def write(words: list[str], tables: Tables, options: Options, data: Any) -> Any:
    if isinstance(data, (str, os.PathLike)):
        path = os.fspath(data)
        # The first table would use up a pipe, and the others would get no rows.
        if not is_one_table(tables) and os.path.exists(path) and not os.path.isfile(path):
            raise UsageError(f"{path} cannot be read once for each table; give a regular file")
        return table_by_table(lambda name: call(words, [name, path], options)[-1], tables, options)
    # Through a pipe, a stream that ended early because this process failed would pass for a whole one.
    with tempfile.TemporaryFile() as file:
        _write_stream(data, file)
        file.flush()

        def write_to(name: str) -> Result:
            # The program moves the descriptor's position, which the file object does not know of.
            os.lseek(file.fileno(), 0, os.SEEK_SET)
            return call(words, [name, "-"], options, file)[-1]

        return table_by_table(write_to, tables, options)


def _read(words: list[str], name: str, options: Options) -> bytes:
    finished = run(words, [name], options)
    if finished.status != 0:
        raise error_for([finished.status], finished.complaint())
    return finished.output


def _exact_number(text: str) -> float | Decimal:
    return float(text) if Decimal(repr(float(text))) == Decimal(text) else Decimal(text)


def lines(words: list[str], tables: Tables, options: Options) -> Any:
    """For a command that prints JSON Lines."""

    def read(name: str) -> list[Any]:
        output = _read(words, name, options)
        return [json.loads(line, parse_float=_exact_number) for line in output.splitlines()]

    return table_by_table(read, tables, options)


def get(words: list[str], tables: Tables, options: Options, where: Mapping[str, object]) -> Any:
    conditions = []
    for column, value in where.items():
        if value is None or isinstance(value, bytes):
            raise UsageError(f"where: cannot look up {value!r} in the column '{column}'")
        # Without the quotes, the text "null" would mean no value, and text in quotes would lose them.
        conditions.append(f"{column}='{json.dumps(value) if isinstance(value, bool) else value}'")
    return lines([*words, *flags(where=conditions)], tables, options)


def scan(words: list[str], tables: Tables, options: Options) -> Any:
    import pyarrow as pa

    def read(name: str) -> pyarrow.Table:
        return pa.ipc.open_stream(_read([*words, *flags(format="arrow")], name, options)).read_all()

    return table_by_table(read, tables, options)
