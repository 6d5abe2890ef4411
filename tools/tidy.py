"""Runs clang-tidy in parallel, and remembers which sources were clean."""

from __future__ import annotations

import hashlib
import json
import shlex
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools.build import BUILD, build
from tools.environments import conda_environment, read_pins
from tools.includes import with_headers
from tools.shell import CORES, HOME, REPOSITORY, require, say

_CLEAN = HOME / "tidy-clean"


def _compile_flags() -> dict[Path, list[str]]:
    """For each source of the build, the flags that decide how it parses."""
    build(["build.ninja"])
    flags = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        flags[Path(entry["file"])] = [
            word
            for before, word in zip(words, words[1:])
            if word.startswith(("-D", "-I", "-std=", "-m", "-isystem", "-include"))
            or before in ("-isystem", "-include")
        ]
    return flags


def standard_library_flags() -> list[str]:
    """Points clang at the headers that the real compiler uses."""
    prefix = conda_environment("build")
    target = "x86_64-conda-linux-gnu"
    return [
        "--no-default-config",
        f"--target={target}",
        f"--sysroot={prefix}/{target}/sysroot",
        f"--gcc-toolchain={prefix}",
    ]


def _with_precompiled_headers(flags: dict[Path, list[str]], folder: Path) -> dict[Path, list[str]]:
    """Precompiles for clang what the build precompiles for GCC, which halves clang-tidy's time."""
    users: dict[str, list[Path]] = {}
    for source, words in flags.items():
        if "-include" in words:
            users.setdefault(words[words.index("-include") + 1], []).append(source)
    changed = dict(flags)
    for number, (header, sources) in enumerate(users.items()):
        plain = {source: [w for w in flags[source] if w not in ("-include", header)] for source in sources}
        words = plain[sources[0]]
        shared = [w for w in words if not w.startswith("-D") or all(w in each for each in plain.values())]
        output = folder / f"{number}.pch"
        clang = [conda_environment("lint") / "bin/clang++-22", *shared, *standard_library_flags()]
        options = ["-w", "-fpch-instantiate-templates", "-x", "c++-header", header, "-o", output]
        require("precompile headers for clang-tidy", *clang, *options)
        changed |= {source: [*plain[source], "-include-pch", str(output)] for source in sources}
    return changed


def _clean_marker(source: Path, flags: list[str]) -> Path:
    """Named after everything that the verdict depends on, and the same in every clone."""
    settings = repr((flags, read_pins("lint"), read_pins("build"))).replace(str(REPOSITORY), "")
    digest = hashlib.sha256(settings.encode())
    folders = [folder for folder in source.parents if folder.is_relative_to(REPOSITORY)]
    configurations = [path for folder in folders for path in folder.glob(".clang-tidy")]
    for path in [*configurations, *sorted(with_headers(source))]:
        digest.update(f"{path.relative_to(REPOSITORY)}\0".encode() + path.read_bytes())
    return _CLEAN / digest.hexdigest()


def _affected(files: list[Path], sources: list[Path]) -> list[Path]:
    """The sources among `files`, and one more for each header that those do not reach."""
    chosen = [source for source in sources if source in files]
    for header in (file for file in files if file.suffix == ".h"):
        if not any(header in with_headers(source) for source in chosen):
            chosen += [source for source in sources if header in with_headers(source)][:1]
    return chosen


def run_clang_tidy(files: list[Path], fix: bool) -> bool:
    tidy = [str(conda_environment("lint") / "bin/clang-tidy"), "--quiet", *(["--fix"] if fix else [])]
    flags = _compile_flags()
    standard_library = standard_library_flags()
    markers = {source: _clean_marker(source, flags[source]) for source in _affected(files, sorted(flags))}
    pending = [source for source, marker in markers.items() if not marker.exists()]
    say(f"clang-tidy: {len(pending)} sources to check, {len(markers) - len(pending)} known to be clean")
    _CLEAN.mkdir(parents=True, exist_ok=True)

    def check(source: Path) -> bool:
        command = [*tidy, str(source), "--", *flags[source], *standard_library]
        result = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True)
        if result.returncode != 0 or result.stdout:
            print((result.stdout or result.stderr).replace(f"{REPOSITORY}/", ""), end="", flush=True)
        else:
            markers[source].touch()
        return result.returncode == 0

    # Two sources fixing one header at once would corrupt it.
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(1 if fix else CORES) as pool:
        flags = _with_precompiled_headers({source: flags[source] for source in pending}, Path(folder))
        return all(list(pool.map(check, pending)))
