"""Maintains Delta Lake, Iceberg and Lance tables. Each call runs the laketend program and returns its result.

import laketend

laketend.optimize("s3://lake/events", z_order=["user_id"]).files_removed
"""

from laketend import tasks
from laketend._arguments import ALL, AllTables, Options
from laketend._errors import (
    ConflictError,
    FailedError,
    LaketendError,
    OutcomeUnknownError,
    RefusedError,
    UsageError,
)
from laketend._operations import (
    check,
    checkpoint,
    cleanup,
    compact,
    expire,
    history,
    info,
    maintain,
    optimize,
    sql,
    vacuum,
)
from laketend._program import program_path
from laketend._ray import RayExecutor
from laketend._results import (
    CheckpointResult,
    CheckResult,
    CompactResult,
    HistoryResult,
    InfoResult,
    MaintainResult,
    OptimizeResult,
    RestoreResult,
    Result,
    RetentionResult,
    WriteResult,
)
from laketend._rows import delete, get, scan, upsert

__version__ = "0.1.0"

__all__ = [
    "ALL",
    "AllTables",
    "CheckResult",
    "CheckpointResult",
    "CompactResult",
    "ConflictError",
    "FailedError",
    "HistoryResult",
    "InfoResult",
    "LaketendError",
    "MaintainResult",
    "OptimizeResult",
    "Options",
    "OutcomeUnknownError",
    "RayExecutor",
    "RefusedError",
    "RestoreResult",
    "Result",
    "RetentionResult",
    "UsageError",
    "WriteResult",
    "check",
    "checkpoint",
    "cleanup",
    "compact",
    "delete",
    "expire",
    "get",
    "history",
    "info",
    "maintain",
    "optimize",
    "program_path",
    "scan",
    "sql",
    "tasks",
    "upsert",
    "vacuum",
]
