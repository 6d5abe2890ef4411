"""delta-rs as the table's owner, and the rows that it must find."""

import random
from collections import Counter
from collections.abc import Iterable

import pyarrow as pa
from deltalake import DeltaTable, write_deltalake
from deltalake.exceptions import CommitFailedError

from soak.sites import Site
from testkit.delta import read_delta

_ROWS_PER_APPEND = 300
_MOST_ROWS = 6000


def _row(key: int) -> tuple[int, int, str | None]:
    return key, key % 3, None if key % 7 == 0 else f"row {key * 2654435761 % 1000}"


def _rows(keys: Iterable[int]) -> pa.Table:
    return pa.table(list(map(list, zip(*map(_row, keys), strict=True))), names=["key", "part", "text"])


class Writer:
    def __init__(self, site: Site, seed: int) -> None:
        self.commits = 0
        self.conflicts = 0
        self._site = site
        self._random = random.Random(seed)
        self._keys = frozenset(range(_ROWS_PER_APPEND))
        self._next_key = _ROWS_PER_APPEND
        write_deltalake(
            site.table, _rows(self._keys), partition_by=["part"], storage_options=site.storage_options
        )
        # Versions too young for any retention to drop, and their keys.
        self._recent: dict[int, frozenset[int]] = {}

    def write(self) -> None:
        """Appends or deletes. It counts only if delta-rs reports success."""
        table = DeltaTable(self._site.table, storage_options=self._site.storage_options)
        try:
            if len(self._keys) > self._random.uniform(_ROWS_PER_APPEND, 2 * _MOST_ROWS):
                divisor = self._random.choice([2, 5, 11])
                remainder = self._random.choice(sorted(self._keys)) % divisor
                table.delete(f"key % {divisor} = {remainder}")
                self._keys = frozenset(key for key in self._keys if key % divisor != remainder)
            else:
                added = range(self._next_key, self._next_key + _ROWS_PER_APPEND)
                self._next_key = added.stop
                write_deltalake(table, _rows(added), mode="append")
                self._keys = self._keys.union(added)
        except CommitFailedError:
            self.conflicts += 1
            return
        self.commits += 1
        self._recent[table.version()] = self._keys

    def forget_versions(self) -> None:
        self._recent.clear()

    def verify(self) -> None:
        """Reads the head and one recent version."""
        self._require(None, self._keys)
        if self._recent:
            self._require(*self._random.choice(sorted(self._recent.items())))

    def _require(self, version: int | None, keys: frozenset[int]) -> None:
        table = read_delta(self._site.table, version=version, storage_options=self._site.storage_options)
        found = Counter(zip(*(table[name].to_pylist() for name in ("key", "part", "text")), strict=True))
        expected = Counter(map(_row, keys))
        if found != expected:
            extra = found - expected
            doubled = sum(row in expected for row in extra)
            raise AssertionError(
                f"version {'head' if version is None else version}: {(expected - found).total()} rows lost, "
                f"{doubled} doubled, {len(extra) - doubled} resurrected or changed"
            )
