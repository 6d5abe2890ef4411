"""`./dev soak`. The soak itself is in tests/soak/."""

from __future__ import annotations

from tools.build import build
from tools.environments import python_environment
from tools.shell import REPOSITORY, call


def soak_command(arguments: list[str]) -> int:
    build(["laketend"])
    variables = {"PYTHONPATH": f"{REPOSITORY}/tests", "AWS_EC2_METADATA_DISABLED": "true"}
    return call(python_environment(), "-m", "soak", *arguments, env=variables)
