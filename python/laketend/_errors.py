"""One exception for each exit status."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from laketend._results import Result


class LaketendError(Exception):
    """`results` has what was reported of each table, also of those that succeeded."""

    exit_status = 1

    def __init__(self, message: str, results: Sequence[Result] = ()) -> None:
        super().__init__(message)
        self.results = list(results)


class FailedError(LaketendError):
    """Storage failed, the table is missing or damaged, or the program was ended."""


class UsageError(LaketendError, ValueError):
    """An argument is wrong. Nothing was changed."""

    exit_status = 2


class RefusedError(LaketendError):
    """The request is unsafe, or the table has a feature that is not supported."""

    exit_status = 3


class ConflictError(LaketendError):
    """Concurrent writers won. Call again."""

    exit_status = 4


class OutcomeUnknownError(LaketendError):
    """The commit may have landed. Nothing was deleted, and `history` shows whether it did."""

    exit_status = 5


_MOST_URGENT_FIRST = (OutcomeUnknownError, FailedError, ConflictError, RefusedError, UsageError)


def error_for(statuses: Iterable[int], message: str, results: Sequence[Result] = ()) -> LaketendError:
    """The exception for the most urgent of some exit statuses, ranked as `--all` ranks them."""
    present = set(statuses)
    kind = next((kind for kind in _MOST_URGENT_FIRST if kind.exit_status in present), FailedError)
    return kind(message, results)


def raise_together(errors: Sequence[LaketendError], results: Sequence[Result]) -> None:
    """Raises one exception for the failures of several tables, if there are any."""
    if errors:
        statuses = [error.exit_status for error in errors]
        raise error_for(statuses, "\n".join(map(str, errors)), results) from errors[0]
