"""Z-ordering a Delta table on two columns."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import mean

from bench.datasets import EVENT_ROWS, delta_table, events
from bench.measure import Medians, Run, Settings, compare, local_copy, require_equal, time_laketend, time_peer
from bench.peers import delta_rs
from bench.report import MB, Figure, Workload, growth, megabytes, memory, ratio, speedup
from testkit import checksum
from testkit.delta import head_version, live_files, stream_delta
from testkit.skipping import share_skipped

TITLE = "Delta z-order, against delta-rs"
_COLUMNS = ["user_id", "ts"]
_MEMORY_TARGET = 640 * MB


def _target_size(settings: Settings) -> int:
    """Small enough that filters have some twenty files to choose from."""
    return settings.scaled(16 * MB)


def _ours(table: Path, target_size: int) -> Run:
    columns = [f"--z-order-column={column}" for column in _COLUMNS]
    return time_laketend("optimize", table, *columns, "--target-size", target_size, "--memory-limit", "512MB")


def _theirs(table: Path, target_size: int) -> Run:
    return time_peer(delta_rs.z_order, table, _COLUMNS, target_size, "snappy")


def _compare(settings: Settings, times: int, contenders: list[Callable[..., Run]]) -> list[Medians]:
    source = delta_table(events, settings.scaled(EVENT_ROWS) * times, 80 * times)
    expected = checksum(stream_delta(source))

    def inspect(table: Path, _: Run) -> dict[str, float]:
        require_equal("whether it committed", head_version(table) > head_version(source), True)
        require_equal("the checksum of the rows", checksum(stream_delta(table)), expected)
        return {
            "skipped": mean(share_skipped(table, column) for column in _COLUMNS),
            "size": sum(path.stat().st_size for path in live_files(table)),
        }

    timed = [partial(contender, target_size=_target_size(settings)) for contender in contenders]
    return compare(settings.runs, lambda: local_copy(source), timed, inspect)


def _against_delta_rs(settings: Settings) -> list[Figure]:
    ours, theirs = _compare(settings, 1, [_ours, _theirs])
    return [
        speedup(ours, theirs, at_least=2),
        memory(ours, theirs, under=_MEMORY_TARGET),
        ratio(
            "Files skipped", ours.observed["skipped"], theirs.observed["skipped"], "{:.0%}".format, at_least=1
        ),
        ratio("Output size", ours.observed["size"], theirs.observed["size"], megabytes),
    ]


def _ten_times_the_rows(settings: Settings) -> list[Figure]:
    (small,) = _compare(settings, 1, [_ours])
    (large,) = _compare(replace(settings, runs=1), 10, [_ours])
    return [growth(large, small), memory(large, small, under=_MEMORY_TARGET)]


WORKLOADS = [
    Workload("z-order events, 512MB limit", _against_delta_rs),
    Workload("z-order growth: ten times the rows, one run / laketend on a tenth", _ten_times_the_rows),
]
