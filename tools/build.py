"""`./dev build` and `./dev run`."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from tools.environments import conda_environment
from tools.shell import CORES, HOME, REPOSITORY, require

BUILD = REPOSITORY / "build"
_COMPILER_PREFIX = "x86_64-conda-linux-gnu"


def toolchain() -> dict[str, str]:
    """The variables under which CMake, Ninja and CTest run."""
    return {
        "PATH": f"{conda_environment('build') / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "CCACHE_DIR": str(HOME / "ccache"),
        "CCACHE_BASEDIR": str(REPOSITORY),
        "CCACHE_NOHASHDIR": "1",
        "CCACHE_DEPEND": "1",
        # Without these, nothing that uses a precompiled header is cached.
        "CCACHE_SLOPPINESS": "pch_defines,time_macros",
    }


def configure(folder: Path = BUILD, options: Sequence[str] = ()) -> None:
    """Configures `folder` the first time. `options` come last, so they override the release build's."""
    prefix = conda_environment("build")
    if (folder / "build.ninja").exists():
        return
    release = [
        "-DCMAKE_BUILD_TYPE=Release",
        f"-DCMAKE_PREFIX_PATH={prefix}",
        f"-DCMAKE_CXX_COMPILER={prefix}/bin/{_COMPILER_PREFIX}-g++",
        "-DCMAKE_CXX_COMPILER_LAUNCHER=ccache",
    ]
    cmake = ["cmake", "-S", REPOSITORY, "-B", folder, "-G", "Ninja", "--log-level=WARNING"]
    require("configure the build", *cmake, *release, *options, env=toolchain())


def build(targets: Sequence[str] = (), folder: Path = BUILD, options: Sequence[str] = ()) -> None:
    configure(folder, options)
    # Off a terminal Ninja prints a line for every file.
    quiet = [] if sys.stderr.isatty() else ["--quiet"]
    require("build", "ninja", "-C", folder, f"-j{CORES}", *quiet, *targets, env=toolchain())


def build_command(arguments: list[str]) -> int:
    build(arguments)
    return 0


def run_command(arguments: list[str]) -> int:
    build(["laketend"])
    binary = BUILD / "bin/laketend"
    os.execv(binary, [str(binary), *arguments])
