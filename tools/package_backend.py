"""The hooks of PEP 517, through which `pip install` builds this repository with `./dev package`."""

from __future__ import annotations

import io
import os
import subprocess
import sys
import tarfile
from pathlib import Path

from tools.package_wheel import info_folder, metadata, project_version
from tools.shell import REPOSITORY

_SOURCES = ["CMakeLists.txt", "LICENSE", "README.md", "dev", "pyproject.toml", "bench", "cmake", "docs"]
_SOURCES += ["environments", "examples", "include", "packaging", "python", "src", "tests", "tools"]


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: object = None) -> str:
    folder = Path(metadata_directory, info_folder())
    folder.mkdir(exist_ok=True)
    (folder / "METADATA").write_text(metadata(), encoding="utf-8")
    return folder.name


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: str | None = None
) -> str:
    # pip hides itself from a backend through these, and ./dev may need it.
    env = {
        name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYTHONNOUSERSITE")
    }
    arguments = ["package", "--only", "wheel", "--quick", "--into", os.path.abspath(wheel_directory)]
    output = subprocess.check_output([sys.executable, REPOSITORY / "dev", *arguments], env=env, text=True)
    return Path(output.splitlines()[-1]).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    name = f"laketend-{project_version()}"
    with tarfile.open(Path(sdist_directory, f"{name}.tar.gz"), "w:gz") as archive:
        for source in _SOURCES:
            archive.add(
                REPOSITORY / source,
                f"{name}/{source}",
                filter=lambda member: None if "__pycache__" in member.name else member,
            )
        content = metadata().encode()
        description = tarfile.TarInfo(f"{name}/PKG-INFO")
        description.size = len(content)
        archive.addfile(description, io.BytesIO(content))
    return f"{name}.tar.gz"
