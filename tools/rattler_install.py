"""`python -m tools.rattler_install PREFIX SPEC...` does the work of `conda create` with py-rattler."""

from __future__ import annotations

import asyncio
import os
import sys
from pathlib import Path

import rattler


async def install(prefix: Path, specs: list[str]) -> None:
    installed = [rattler.PrefixRecord.from_path(path) for path in prefix.glob("conda-meta/*.json")]
    records = await rattler.solve(
        ["conda-forge"], specs, locked_packages=installed, virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, prefix, show_progress=sys.stderr.isatty())
    # By this file conda and mamba recognise an environment, should one of them appear later.
    (prefix / "conda-meta/history").touch()


if __name__ == "__main__":
    asyncio.run(install(Path(sys.argv[1]), sys.argv[2:]))
    # py-rattler's threads sometimes crash the interpreter while it shuts down.
    os._exit(0)
