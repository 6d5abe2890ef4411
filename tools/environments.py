"""Installs the packages listed under environments/ into the dev home, in place and only when missing."""

from __future__ import annotations

import platform
import re
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

from tools.shell import HOME, REPOSITORY, DevError, locked, require, say

Pins = dict[str, str]

_OLDEST_PYTHON_FOR_TESTS = (3, 11)
# The first release for which some pinned package may have no wheel.
_PYTHON_TOO_NEW_FOR_TESTS = (3, 15)


def read_pins(name: str) -> Pins:
    """The `package==version` lines of environments/NAME.txt."""
    path = REPOSITORY / "environments" / f"{name}.txt"
    pins = {}
    for line in path.read_text().splitlines():
        if requirement := line.partition("#")[0].strip():
            package, _, version = requirement.partition("==")
            if not version:
                raise DevError(f"{path}: '{requirement}' needs an exact version, as in NAME==1.2.3")
            pins[package] = version
    return pins


def _specs(pins: Pins) -> list[str]:
    return [f"{package}=={version}" for package, version in pins.items()]


def _has_wheels(folder: Path, pins: Pins) -> bool:
    installed = {path.stem.lower() for path in folder.glob("*.dist-info")}
    names = {package: re.sub(r"[-.]", "_", package.partition("[")[0]).lower() for package in pins}
    return all(f"{names[package]}-{version}" in installed for package, version in pins.items())


def _rattler() -> Path:
    """A folder from which py-rattler can be imported."""
    pins = read_pins("python-bootstrap")
    folder = HOME / "bootstrap" / sys.implementation.cache_tag
    if _has_wheels(folder, pins):
        return folder
    python: object = sys.executable
    if not find_spec("pip"):
        if not find_spec("ensurepip"):
            raise DevError("this Python has no pip; install it (python3-pip), or put micromamba on PATH")
        require("set up pip", python, "-m", "venv", HOME / "bootstrap/pip")
        python = HOME / "bootstrap/pip/bin/python"
    options = ["--quiet", "--upgrade", "--target", folder]
    require("install py-rattler", python, "-m", "pip", "install", *options, *_specs(pins))
    return folder


def _install_conda(prefix: Path, pins: Pins) -> None:
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        raise DevError("the environments are pinned for Linux on x86-64")
    what = f"install {prefix.name} from conda-forge"
    manager = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")
    if manager:
        verb = "install" if (prefix / "conda-meta/history").exists() else "create"
        options = ["--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"]
        require(what, manager, verb, *options, *_specs(pins))
    else:
        command = [sys.executable, "-m", "tools.rattler_install", prefix, *_specs(pins)]
        require(what, *command, env={"PYTHONPATH": str(_rattler())})


def conda_environment(name: str, pins: Pins | None = None) -> Path:
    """The prefix HOME/NAME, holding `pins`: by default those of environments/NAME.txt."""
    pins = pins or read_pins(name)
    prefix = HOME / name
    interrupted = HOME / f"{name}.installing"
    with locked(name):
        present = (any(prefix.glob(f"conda-meta/{package}-{pins[package]}-*.json")) for package in pins)
        if interrupted.exists() or not all(present):
            say(f"installing {', '.join(pins)} in {prefix}")
            interrupted.touch()
            _install_conda(prefix, pins)
            interrupted.unlink()
    return prefix


def service(package: str) -> Path:
    """The folder with the programs of one package of environments/services.txt."""
    pins = read_pins("services")
    installed = {name for name in pins if any(HOME.glob(f"services/conda-meta/{name}-[0-9]*.json"))}
    return conda_environment("services", {name: pins[name] for name in sorted({package, *installed})}) / "bin"


def runtime(package: str) -> Path:
    """The prefix of one package of environments/runtimes.txt."""
    return conda_environment(f"runtime-{package}", {package: read_pins("runtimes")[package]})


def _base_python() -> Path:
    if _OLDEST_PYTHON_FOR_TESTS <= sys.version_info < _PYTHON_TOO_NEW_FOR_TESTS and find_spec("ensurepip"):
        return Path(sys.executable)
    return runtime("python") / "bin/python"


def python_environment(*extras: str) -> Path:
    """The interpreter that runs tests, with environments/python.txt and each python-EXTRA.txt installed."""
    pins = read_pins("python")
    for extra in extras:
        pins.update(read_pins(f"python-{extra}"))
    prefix = HOME / "python"
    python = prefix / "bin/python"
    with locked("python"):
        if not (python.exists() and (prefix / "bin/pip").exists()):
            require("create a virtual environment", _base_python(), "-m", "venv", prefix)
        if not any(_has_wheels(folder, pins) for folder in prefix.glob("lib/python3*/site-packages")):
            say(f"installing {', '.join(pins)} in {prefix}")
            require("install packages from PyPI", python, "-m", "pip", "install", "--quiet", *_specs(pins))
    return python
