"""The licences of what the packages carry, gathered from the conda packages that it came in."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from tools.environments import read_pins
from tools.shell import DevError

# Any other package of the build environment may be compiled into the program from its headers.
_TOOLS = {"ccache", "cmake", "gtest", "gxx_linux-64", "mold", "ninja", "patchelf", "pkg-config"}
# SQLite is in the public domain.
_NEEDS_NO_TEXT = {"blessing"}

_INTRODUCTION = """\
laketend includes the software below, as conda-forge built it. Its libraries were stripped, and their search
paths changed. They are separate files in lib/laketend/, and can be replaced. Each project's source is at its
own site, and conda-forge publishes the recipe of each build.
"""


def _licence_files(prefix: Path, record: dict[str, Any]) -> list[Path]:
    packed = Path(record["extracted_package_dir"], "info/licenses").rglob("*")
    installed = (prefix / name for name in record["files"] if name.startswith("share/licenses/"))
    files = sorted(path for path in (*packed, *installed) if path.is_file())
    if not files and record.get("license") not in _NEEDS_NO_TEXT:
        raise DevError(
            f"found no licence text of {record['name']} in {record['extracted_package_dir']}; "
            f"if the package cache was cleaned, delete {prefix} and run again"
        )
    return files


def _home_page(record: dict[str, Any]) -> str:
    about = Path(record["extracted_package_dir"], "info/about.json")
    return str(json.loads(about.read_text()).get("home") or "") if about.exists() else ""


def third_party_notices(prefix: Path, libraries: set[Path]) -> str:
    names = {str(path.relative_to(prefix.resolve())) for path in libraries}
    compiled_in = read_pins("build").keys() - _TOOLS
    unclaimed = set(names)
    sections = [_INTRODUCTION]
    first_holder: dict[str, str] = {}
    for path in sorted(prefix.glob("conda-meta/*.json")):
        record = json.loads(path.read_text())
        if record["name"] not in compiled_in and names.isdisjoint(record["files"]):
            continue
        unclaimed -= set(record["files"])
        title = f"{record['name']} {record['version']} ({record.get('license')})"
        sections.append(f"{'=' * 100}\n{title}\n{_home_page(record)}\n")
        for file in _licence_files(prefix, record):
            text = file.read_text(errors="replace")
            sections.append(f"The same text as for {first_holder[text]}.\n" if text in first_holder else text)
            first_holder.setdefault(text, record["name"])
    if unclaimed:
        raise DevError(f"no package owns {', '.join(sorted(unclaimed))}, so its licence is unknown")
    return "\n".join(sections)
