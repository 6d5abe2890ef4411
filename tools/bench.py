"""`./dev bench`. The benchmarks themselves are in bench/."""

from __future__ import annotations

from tools.build import build
from tools.environments import python_environment
from tools.shell import REPOSITORY, call


def bench_command(arguments: list[str]) -> int:
    build(["laketend"])
    return call(
        python_environment("bench"), "-m", "bench", *arguments, env={"PYTHONPATH": f"{REPOSITORY}/tests"}
    )
