"""Exact comparison of rows, in any order and across readers."""

from collections import Counter
from collections.abc import Hashable
from typing import Any

import duckdb
import pyarrow as pa

_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


def _integers(array: pa.Array) -> list[int | None]:
    return array.view(pa.int32() if array.type.bit_width == 32 else pa.int64()).to_pylist()


def _structs(array: pa.Array) -> list[Hashable]:
    children = sorted(zip(array.type.names, array.flatten(), strict=True), key=lambda child: child[0])
    columns = [[(name, value) for value in _values(child)] for name, child in children]
    valid = array.is_valid().to_pylist()
    return [tuple(column[row] for column in columns) if valid[row] else None for row in range(len(array))]


def _lists(array: pa.Array, items: list[Hashable]) -> list[Hashable]:
    offsets = array.offsets.to_pylist()
    valid = array.is_valid().to_pylist()
    return [
        tuple(items[offsets[row] : offsets[row + 1]]) if valid[row] else None for row in range(len(array))
    ]


def _values(array: pa.Array) -> list[Hashable]:
    """Python values that are equal exactly when the data is, whichever Arrow layout a reader chose."""
    kind = array.type
    if isinstance(array, pa.ExtensionArray):
        return _values(array.storage)
    if pa.types.is_dictionary(kind):
        return _values(array.dictionary_decode())
    if pa.types.is_floating(kind):
        # As text, NaN equals NaN and -0.0 differs from 0.0.
        return [None if value is None else repr(value) for value in array.to_pylist()]
    if pa.types.is_date32(kind):
        return list(_integers(array))
    if pa.types.is_timestamp(kind) or pa.types.is_time(kind) or pa.types.is_duration(kind):
        return [None if value is None else value * _NANOSECONDS[kind.unit] for value in _integers(array)]
    if pa.types.is_struct(kind):
        return _structs(array)
    if pa.types.is_map(kind):
        keys, items = array.values.flatten()
        return _lists(array, list(zip(_values(keys), _values(items), strict=True)))
    if pa.types.is_fixed_size_list(kind):
        return _values(array.cast(pa.list_(kind.value_type)))
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return _lists(array, _values(array.values))
    return array.to_pylist()


def rows(table: pa.Table) -> Counter[Hashable]:
    """The table as a multiset of rows. A row is its (column, value) pairs, sorted by column."""
    counted: Counter[Hashable] = Counter()
    for batch in table.to_batches():
        counted.update(_structs(batch.to_struct_array()))
    return counted


def assert_same_rows(actual: pa.Table, expected: pa.Table, context: str = "") -> None:
    """Requires the same rows, each the same number of times. For millions of rows use `checksum`."""
    got, wanted = rows(actual), rows(expected)
    if got != wanted:
        missing, extra = wanted - got, got - wanted
        raise AssertionError(
            f"rows differ {context}: {actual.num_rows} rows where {expected.num_rows} were expected\n"
            f"{missing.total()} missing, such as {str(list(missing)[:2])[:1500]}\n"
            f"{extra.total()} unexpected, such as {str(list(extra)[:2])[:1500]}"
        )


def checksum(data: Any) -> tuple[int, int]:
    """Row count and an order-free hash of every value in an Arrow table or stream, computed by DuckDB."""
    with duckdb.connect() as connection:
        connection.register("data", data)
        ((count, total),) = connection.sql("SELECT count(*), sum(hash(data)) FROM data").fetchall()
    return count, total or 0
