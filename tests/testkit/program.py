"""Runs the real binary."""

import json
import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("LAKETEND_BINARY", REPOSITORY / "build/bin/laketend"))

# Only turns a hang into a failure; no test measures time.
_TIMEOUT_SECONDS = 600


@dataclass(frozen=True)
class Finished:
    status: int
    output: bytes
    stderr: str

    @property
    def stdout(self) -> str:
        return self.output.decode()


def start(*args: object, env: Mapping[str, str] | None = None, **options: Any) -> subprocess.Popen[bytes]:
    """Starts laketend with its output piped. `env` adds variables; `options` go to Popen."""
    return subprocess.Popen(
        [BINARY, *map(str, args)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env={**os.environ, "AWS_EC2_METADATA_DISABLED": "true", **(env or {})},
        **options,
    )


def finish(process: subprocess.Popen[bytes], status: int | None = 0) -> Finished:
    """Waits for a started process and requires its exit status, unless that is None."""
    with process:
        try:
            output, errors = process.communicate(timeout=_TIMEOUT_SECONDS)
        finally:
            process.kill()
    finished = Finished(process.returncode, output, errors.decode(errors="replace"))
    if status is not None and finished.status != status:
        raise AssertionError(
            f"{process.args!r} exited with {finished.status}, not {status}\n"
            f"{finished.stderr}{output[:2000].decode(errors='replace')}"
        )
    return finished


def run(*args: object, status: int | None = 0, **options: Any) -> Finished:
    """Runs laketend to its end."""
    return finish(start(*args, **options), status)


def laketend_all(*args: object, **options: Any) -> list[dict[str, Any]]:
    """Runs laketend with `-o json` and returns one result a table."""
    return [json.loads(line) for line in run("-o", "json", *args, **options).output.splitlines()]


def laketend(*args: object, **options: Any) -> dict[str, Any]:
    """Runs laketend with `-o json` on one table and returns its result."""
    (result,) = laketend_all(*args, **options)
    return result
