import os
import subprocess

import pytest

from testkit.program import REPOSITORY
from tools.environments import conda_environment


@pytest.fixture(scope="session")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([REPOSITORY / "dev", "package", "--quick", "--into", folder], check=True)
    return folder


@pytest.fixture(scope="session")
def can_mount():
    return subprocess.run("unshare --map-root-user --mount true", shell=True).returncode == 0


@pytest.fixture
def elsewhere(tmp_path, can_mount):
    """Runs a program in an empty environment. Where the system allows, hides the build environment."""

    def run(*command, env=None, status=0, mounts=()):
        if can_mount:
            hide = f"mount -t tmpfs none '{conda_environment('build')}'"
            script = " && ".join(
                [hide, *(f"mount --bind '{new}' '{old}'" for new, old in mounts), 'exec "$@"']
            )
            command = ("unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh", *command)
        variables = {"PATH": os.defpath, "TMPDIR": str(tmp_path), **(env or {})}
        finished = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert finished.returncode == status, finished.stderr
        return finished.stdout

    return run
