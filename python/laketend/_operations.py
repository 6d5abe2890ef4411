"""The maintenance calls. docs/commands.md has the meaning and the default of each argument."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, Union, overload

from laketend._arguments import (
    AllTables,
    Columns,
    Duration,
    Options,
    Size,
    Table,
    duration,
    flags,
    listed,
    rewrite_flags,
    table_word,
    targets,
)
from laketend._errors import LaketendError, UsageError, raise_together
from laketend._program import call
from laketend._ray import RayExecutor, optimize_on_ray
from laketend._results import (
    CheckpointResult,
    CheckResult,
    CompactResult,
    HistoryResult,
    InfoResult,
    MaintainResult,
    OptimizeResult,
    Result,
    RetentionResult,
)

if TYPE_CHECKING:
    from typing_extensions import Unpack

Executor = Union[Literal["local", "ray"], RayExecutor]
Versions = Union[int, Iterable[int]]


class _OptimizeArguments(Options, total=False):
    z_order: Columns | None
    sort: Columns | None
    where: str | None
    target_size: Size | None
    compression: str | None
    verify: bool
    dry_run: bool
    executor: Executor


def _on_table(words: Sequence[str], table: Table, options: Options) -> Any:
    return call(words, [table_word(table)], options)[-1]


def _on_each(words: list[str], tables: Table | Iterable[Table] | AllTables, options: Options) -> list[Any]:
    results: list[Result] = []
    errors = []
    for target_flags, operands in targets(tables):
        try:
            results += call(words + target_flags, operands, options)
        except LaketendError as error:
            errors.append(error)
            results += error.results
    raise_together(errors, results)
    return results


def _retain_flags(retain: Versions | None, source: str | None, query: str | None) -> list[str]:
    return flags(retain=listed(retain), retain_from=source, retain_query=query)


@overload
def optimize(table: Table, **arguments: Unpack[_OptimizeArguments]) -> OptimizeResult: ...  # type: ignore[overload-overlap]
@overload
def optimize(
    table: Iterable[Table] | AllTables, **arguments: Unpack[_OptimizeArguments]
) -> list[OptimizeResult]: ...
def optimize(
    table: Table | Iterable[Table] | AllTables,
    *,
    z_order: Columns | None = None,
    sort: Columns | None = None,
    where: str | None = None,
    target_size: Size | None = None,
    compression: str | None = None,
    verify: bool = False,
    dry_run: bool = False,
    executor: Executor = "local",
    **options: Unpack[Options],
) -> OptimizeResult | list[OptimizeResult]:
    """Packs small files, or clusters rows by `z_order` or `sort`. Deletes nothing.

    Given a list of tables, or `laketend.ALL`, it returns a list. One table's failure stops no other, and is
    raised at the end. With `executor="ray"`, the workers of a Ray cluster rewrite the files.
    """
    if executor == "ray":
        executor = RayExecutor()
    if executor != "local" and not isinstance(executor, RayExecutor):
        raise UsageError(f"executor: {executor!r} is not 'local', 'ray' or a RayExecutor")
    words = rewrite_flags(z_order, sort, where, target_size, compression, verify)
    if isinstance(executor, RayExecutor) and not dry_run:
        results = optimize_on_ray(executor, table, words, options)
    else:
        results = _on_each(["optimize", *words, *flags(dry_run=bool(dry_run))], table, options)
    return results[-1] if isinstance(table, (str, os.PathLike)) else results


def vacuum(
    table: Table,
    *,
    retention_hours: int | None = None,
    retain: Versions | None = None,
    retain_from: str | None = None,
    retain_query: str | None = None,
    dry_run: bool = False,
    **options: Unpack[Options],
) -> RetentionResult:
    """Keeps at least 168 hours of history, and deletes older files and orphans."""
    words = flags(retention_hours=retention_hours, dry_run=bool(dry_run))
    return _on_table(["vacuum", *words, *_retain_flags(retain, retain_from, retain_query)], table, options)


def expire(
    table: Table,
    *,
    older_than: Duration | None = None,
    keep: int | None = None,
    retain: Versions | None = None,
    retain_from: str | None = None,
    retain_query: str | None = None,
    if_policy: bool = False,
    report: bool = False,
    dry_run: bool = False,
    **options: Unpack[Options],
) -> RetentionResult:
    """Drops old versions, and deletes the files that only they reach."""
    words = flags(
        older_than=duration("older_than", older_than),
        keep=keep,
        if_policy=bool(if_policy),
        report=bool(report),
        dry_run=bool(dry_run),
    )
    return _on_table(["expire", *words, *_retain_flags(retain, retain_from, retain_query)], table, options)


def cleanup(
    table: Table,
    *,
    keep: int | None = None,
    older_than: Duration | None = None,
    retain: Versions | None = None,
    retain_from: str | None = None,
    retain_query: str | None = None,
    confirm: bool = False,
    **options: Unpack[Options],
) -> RetentionResult:
    """Keeps the newest versions, and drops the rest and old orphans. Previews unless `confirm` is True."""
    words = flags(keep=keep, older_than=duration("older_than", older_than), confirm=confirm is True)
    return _on_table(["cleanup", *words, *_retain_flags(retain, retain_from, retain_query)], table, options)


def maintain(
    table: Table,
    *,
    retention_hours: int | None = None,
    older_than: Duration | None = None,
    keep: int | None = None,
    retain: Versions | None = None,
    retain_from: str | None = None,
    retain_query: str | None = None,
    dry_run: bool = False,
    **options: Unpack[Options],
) -> MaintainResult:
    """Does whatever is due of compact, optimize, checkpoint and retention."""
    words = flags(
        retention_hours=retention_hours,
        older_than=duration("older_than", older_than),
        keep=keep,
        dry_run=bool(dry_run),
    )
    return _on_table(["maintain", *words, *_retain_flags(retain, retain_from, retain_query)], table, options)


def compact(table: Table, *, dry_run: bool = False, **options: Unpack[Options]) -> CompactResult:
    """Applies pending writes, so that other engines see them."""
    return _on_table(["compact", *flags(dry_run=bool(dry_run))], table, options)


def checkpoint(table: Table, *, dry_run: bool = False, **options: Unpack[Options]) -> CheckpointResult:
    """Packs metadata, so that the table opens faster."""
    return _on_table(["checkpoint", *flags(dry_run=bool(dry_run))], table, options)


def info(table: Table, **options: Unpack[Options]) -> InfoResult:
    """A table's health, and what to run next."""
    return _on_table(["info"], table, options)


def history(table: Table, **options: Unpack[Options]) -> HistoryResult:
    """The versions, newest first."""
    return _on_table(["history"], table, options)


def check(table: Table, *, deep: bool = False, **options: Unpack[Options]) -> CheckResult:
    """Verifies the files of every retained version. Damage raises FailedError, whose `results` list it."""
    return _on_table(["check", *flags(deep=bool(deep))], table, options)


def sql(statement: str, **options: Unpack[Options]) -> Result:
    """Runs one statement. The result has the type of the operation that the statement stands for."""
    return call(["sql"], [statement], options)[-1]
