"""Z-ordering a Delta table on two columns."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import mean

from bench.datasets import EVENT_ROWS, LINEITEM, NESTED, Layout, delta_table, events
from bench.measure import Medians, Run, Settings, compare, local_copy, require_equal, time_laketend, time_peer
from bench.peers import delta_rs
from bench.report import MB, Figure, Workload, growth, memory, ratio, speedup
from bench.scans import output_quality, parquet_checksum, scan_output
from testkit.formats.delta.skipping import share_skipped
from testkit.formats.delta.tables import head_version, live_files

TITLE = "Delta z-order, against delta-rs"
_EVENT_COLUMNS = ["user_id", "ts"]
_MEMORY_TARGET = 640 * MB


def _target_size(settings: Settings) -> int:
    """Small enough that filters have some twenty files to choose from."""
    return settings.scaled(16 * MB)


def _ours(table: Path, columns: list[str], target_size: int) -> Run:
    flags = [f"--z-order-column={column}" for column in columns]
    return time_laketend("optimize", table, *flags, "--target-size", target_size, "--memory-limit", "512MB")


def _theirs(table: Path, columns: list[str], target_size: int) -> Run:
    return time_peer(delta_rs.z_order, table, columns, target_size, "snappy")


def _events(settings: Settings, times: int = 1) -> Path:
    return delta_table(events, settings.scaled(EVENT_ROWS) * times, 80 * times)


def _compare(
    settings: Settings, source: Path, columns: list[str], contenders: list[Callable[..., Run]]
) -> list[Medians]:
    expected = parquet_checksum(live_files(source))

    def inspect(table: Path, _: Run) -> dict[str, float]:
        require_equal("whether it committed", head_version(table) > head_version(source), True)
        skipped = mean(share_skipped(table, column) for column in columns)
        return scan_output(live_files(table), expected) | {"skipped": skipped}

    timed = [partial(each, columns=columns, target_size=_target_size(settings)) for each in contenders]
    return compare(settings.runs, lambda: local_copy(source), timed, inspect)


def _against_delta_rs(columns: list[str], layout: Layout | None, settings: Settings) -> list[Figure]:
    source = layout.delta(settings.scaled) if layout else _events(settings)
    ours, theirs = _compare(settings, source, columns, [_ours, _theirs])
    return [
        speedup(ours, theirs, at_least=4),
        memory(ours, theirs, under=_MEMORY_TARGET),
        ratio(
            "Files skipped", ours.observed["skipped"], theirs.observed["skipped"], "{:.0%}".format, at_least=1
        ),
        *output_quality(ours, theirs),
    ]


def _ten_times_the_rows(settings: Settings) -> list[Figure]:
    (small,) = _compare(settings, _events(settings), _EVENT_COLUMNS, [_ours])
    (large,) = _compare(replace(settings, runs=1), _events(settings, 10), _EVENT_COLUMNS, [_ours])
    return [growth(large, small), memory(large, small, under=_MEMORY_TARGET)]


WORKLOADS = [
    Workload("z-order events, 512MB limit", partial(_against_delta_rs, _EVENT_COLUMNS, None)),
    Workload("z-order TPC-H lineitem", partial(_against_delta_rs, ["l_partkey", "l_shipdate"], LINEITEM)),
    Workload("z-order nested and wide", partial(_against_delta_rs, ["ratio_0", "id"], NESTED)),
    Workload("z-order growth: ten times the rows, one run / laketend on a tenth", _ten_times_the_rows),
]
