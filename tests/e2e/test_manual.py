"""The manual's shell examples run as they are written, and its links lead somewhere."""

import os
import re
import shlex
import shutil
import subprocess
from contextlib import ExitStack

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from testkit import BINARY
from testkit.graph import unpack
from testkit.iceberg import hadoop_warehouse, sql_warehouse
from testkit.lance import numbered_lance
from testkit.program import REPOSITORY
from testkit.service import HANDS_OFF, lake_config, serving

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
# Their examples change the machine, or are about reaching S3.
NOT_RUN = {"install.md", "s3.md"}
SERVICE = r"(https?://)?(localhost|127\.0\.0\.1|lake\.example):7474"


def examples():
    for page in PAGES:
        blocks = re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
        for number, block in enumerate(blocks, 1):
            if page.name not in NOT_RUN and re.search(r"^(laketend|curl) ", block, re.MULTILINE):
                yield pytest.param(block, id=f"{page.stem}-{number}")


def write_samples(folder):
    lake = folder / "lake"
    for n in range(6):
        write_deltalake(lake / "events", pa.table({"user_id": [n], "ts": [-n]}), mode="append")
    write_deltalake(lake / "users", pa.table({"id": [7], "name": ["Ann"]}))
    numbered_lance(lake / "docs.lance", 6)
    for table in list(lake.iterdir()):
        shutil.copytree(table, folder / table.name)
    sql_warehouse(folder, name="prod").create("shop.orders").fill(3)
    hadoop_warehouse(folder / "hadoop").create("shop.orders").fill(1)
    (folder / "users.csv").write_text("id,name\n7,Ada\n8,Bob\n")
    policies = (REPOSITORY / "docs/service.md").read_text().split("```toml\n")[1].split("```")[0]
    (folder / "laketend.toml").write_text(policies)


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    """The folder that the samples were written in, and a copy."""
    folder = tmp_path_factory.mktemp("manual") / "work"
    write_samples(folder)
    return folder, shutil.copytree(folder, folder.with_name("pristine"))


@pytest.fixture
def folder(samples):
    # Always at one path, which Iceberg's metadata records.
    work, pristine = samples
    shutil.rmtree(work)
    return shutil.copytree(pristine, work)


@pytest.mark.parametrize("script", list(examples()))
def test_example(script, folder, request):
    catalog = f"sqlite:///{folder}/catalog.db"
    stand_ins = {
        r"s3://lake": f"{folder}/lake",
        r"https://catalog\.example\S*|sqlite:///catalog\.db": catalog,
        r"(?<= )/lake/shop/orders": f"{folder}/hadoop/shop/orders",
        r"/data/docs(?=')": f"{folder}/docs.lance",
        r"/data/docs-test, s3://lab/docs": f"{folder}/clone",
    }
    variables = {
        "CATALOG": catalog,
        "STATE_DIRECTORY": str(folder),
        # The sample configuration names it, and is only checked.
        "RUNS_DATABASE": "postgresql:///runs",
    }
    with ExitStack() as stack:
        if "./graph" in script:
            unpack("0.8.0", folder / "graph")
        if "postgresql://" in script:
            postgres = request.getfixturevalue("postgres")
            database = postgres.new_database()
            postgres.execute("CREATE TABLE resumable_runs (table_name text, snapshot_id bigint)", database)
            stand_ins[r"postgresql://\S+"] = postgres.uri(database)
        if re.search(SERVICE, re.sub(r" # .*", "", script)):
            home = folder / "service"
            home.mkdir()
            config = lake_config(HANDS_OFF).replace('location = "lake"', 'location = "../lake"')
            stand_ins[SERVICE] = stack.enter_context(serving(home, config)).url
        for pattern, replacement in stand_ins.items():
            script = re.sub(pattern, replacement, script)
        for url in re.findall(r"\w+://\S+", script):
            assert re.match(r"sqlite:|\w+://(\S+@)?127\.0\.0\.1:", url), f"{url} needs a stand-in"
        # A service that is started for good would never return.
        script = re.sub(
            r"^laketend serve (?!.*--(check|dry-run))", "laketend serve --check ", script, flags=re.M
        )
        prelude = f"""laketend() {{ {shlex.quote(str(BINARY))} "$@"; }}
            curl() {{ command curl --silent --fail-with-body --noproxy '*' "$@"; }}\n"""
        finished = subprocess.run(
            ["bash", "-euxo", "pipefail", "-c", prelude + script],
            cwd=folder,
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
        )
    assert finished.returncode == 0, finished.stderr + finished.stdout


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme, *pages = PAGES
    assert [page.name for page in pages if f"(docs/{page.name})" not in readme.read_text()] == []
