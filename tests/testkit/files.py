"""A table as a folder of files, whatever its format."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path


def fingerprint(root: Path) -> dict[str, str]:
    """Each file's relative path and a hash of its contents."""
    return {
        str(path.relative_to(root)): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in root.rglob("*")
        if path.is_file()
    }


@contextmanager
def unchanged(root: Path) -> Iterator[None]:
    """Requires that the block adds, removes and alters no file under `root`."""
    before = fingerprint(root)
    yield
    changed = sorted({name for name, _ in before.items() ^ fingerprint(root).items()})
    assert not changed, f"{root} changed: {changed}"


def age_files(root: Path, by: timedelta) -> None:
    """Moves the modification time of `root` and of everything under it into the past."""
    nanoseconds = by // timedelta(microseconds=1) * 1000
    for path in [root, *root.rglob("*")]:
        modified = path.lstat().st_mtime_ns - nanoseconds
        os.utime(path, ns=(modified, modified), follow_symlinks=False)
