"""Public test tables that other engines wrote. They live outside the repository."""

import os
import shutil
from pathlib import Path

from testkit.program import REPOSITORY


def corpus_root() -> Path:
    return Path(os.environ.get("LAKETEND_CORPUS", REPOSITORY.parent / "shared/corpus"))


def corpus_tables(table_format: str) -> list[str]:
    """Names such as `delta/primitives`. Without a corpus there are none, which pytest reports as a skip."""
    return sorted(f"{table_format}/{path.name}" for path in corpus_root().glob(f"{table_format}/*/"))


def copy_corpus_table(name: str, parent: Path) -> Path:
    """Makes a writable copy, whose files are all modified now."""
    copy = parent / Path(name).name
    shutil.copytree(corpus_root() / name, copy, copy_function=shutil.copyfile)
    for directory, _, _ in os.walk(copy):
        os.chmod(directory, 0o755)
    return copy
