import argparse
import os
import pkgutil
import re
import sys
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from bench import workloads
from bench.measure import Settings
from bench.report import Figure, Workload, markdown
from tools.shell import CORES


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="./dev bench", description="Times laketend against its peers.")
    parser.add_argument("filter", nargs="*", help="run the workloads whose names hold all of these words")
    parser.add_argument("--runs", type=int, default=5, help="runs of each contender (default: 5)")
    parser.add_argument("--scale", type=float, default=1, help="share of the full size, for a quick look")
    parser.add_argument("--list", action="store_true", help="only print the workloads' names")
    return parser


def _families(words: list[str]) -> dict[str, list[Workload]]:
    """The chosen workloads, by the title of their table."""
    families = {}
    for found in pkgutil.iter_modules(workloads.__path__):
        module = import_module(f"{workloads.__name__}.{found.name}")
        chosen = [w for w in module.WORKLOADS if all(word.lower() in w.name.lower() for word in words)]
        if chosen:
            families[module.TITLE] = chosen
    return families


def _preamble(settings: Settings) -> str:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    scale = "" if settings.scale == 1 else f" At scale {settings.scale:g}: the targets are for full size."
    return (
        f"{processor[1] if processor else 'Unknown processor'}, {CORES} cores; "
        f"deltalake {version('deltalake')}, DuckDB {version('duckdb')}. "
        f"Medians of {settings.runs}, as laketend / peer, with the target in brackets.{scale}\n"
    )


def main() -> None:
    parser = _parser()
    options = parser.parse_args()
    if options.runs < 1 or options.scale <= 0:
        parser.error("--runs and --scale must be positive")
    families = _families(options.filter)
    if not families:
        parser.error("no workload matches; --list names them")
    if options.list:
        print(*(workload.name for family in families.values() for workload in family), sep="\n")
        return

    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    os.environ.setdefault("RUST_LOG", "error")
    settings = Settings(options.runs, options.scale)
    print(_preamble(settings))
    targets: list[Figure] = []
    for title, family in families.items():
        rows = {}
        for workload in family:
            print(f"running {workload.name}", file=sys.stderr)
            rows[workload.name] = workload.measure(settings)
            targets += [figure for figure in rows[workload.name] if figure.target]
        print(markdown(title, rows), flush=True)
    print(f"{sum(figure.met for figure in targets)} of {len(targets)} targets met.")


main()
