"""Measures one run from a small process, because a child's peak memory starts at its parent's.

    python -m bench.child program PATH ARGS...
    python -m bench.child function MODULE NAME JSON_ARGUMENTS

The last line of output is JSON: seconds, peak bytes, and what the function returned.
"""

import json
import os
import sys
import time
from importlib import import_module


def _program(command: list[str]) -> tuple[float, int, object]:
    started = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
    if status:
        sys.exit(f"{command} exited with {os.waitstatus_to_exitcode(status)}")
    return time.perf_counter() - started, usage.ru_maxrss * 1024, None


def _function(module: str, name: str, arguments: str) -> tuple[float, int, object]:
    function = getattr(import_module(module), name)
    started = time.perf_counter()
    result = function(*json.loads(arguments))
    seconds = time.perf_counter() - started
    with open("/proc/self/status") as status:
        (kilobytes,) = (int(line.split()[1]) for line in status if line.startswith("VmHWM:"))
    return seconds, kilobytes * 1024, result


if __name__ == "__main__":
    print(json.dumps(_program(sys.argv[2:]) if sys.argv[1] == "program" else _function(*sys.argv[2:])))
