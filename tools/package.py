"""`./dev package`."""

from __future__ import annotations

import argparse
import tarfile
import tempfile
from pathlib import Path

from tools.build import BUILD, build
from tools.environments import conda_environment
from tools.package_tree import make_tree
from tools.package_wheel import project_version, write_wheel
from tools.shell import say

DIST = BUILD / "dist"


def _owned_by_root(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = "root"
    member.mode = 0o755 if member.isdir() or member.mode & 0o100 else 0o644
    return member


def _write_tarball(tree: Path, folder: Path, level: int) -> Path:
    name = f"laketend-{project_version()}-linux-x86_64"
    path = folder / f"{name}.tar.gz"
    with tarfile.open(path, "w:gz", compresslevel=level) as archive:
        archive.add(tree, name, filter=_owned_by_root)
    return path


def package_command(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="./dev package")
    parser.add_argument("--only", choices=["wheel", "tarball"])
    parser.add_argument("--quick", action="store_true", help="compress less")
    parser.add_argument("--into", type=Path, default=DIST, metavar="FOLDER", help="default: build/dist")
    options = parser.parse_args(arguments)
    level = 1 if options.quick else 6

    build(["laketend"])
    options.into.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=BUILD) as scratch:
        tree = Path(scratch)
        glibc = make_tree(BUILD / "bin/laketend", conda_environment("build"), tree)
        say(f"the packages need glibc {glibc[0]}.{glibc[1]} or later")
        if options.only != "wheel":
            print(_write_tarball(tree, options.into, level))
        if options.only != "tarball":
            print(write_wheel(tree, glibc, options.into, level))
    return 0
