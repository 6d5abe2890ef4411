import os

import pytest

pytest.register_assert_rewrite("testkit")

from testkit import copy_corpus_table, corpus_root  # noqa: E402

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


@pytest.fixture
def corpus(tmp_path):
    """`corpus("delta/primitives")` is a writable copy of that public test table."""
    if not corpus_root().is_dir():
        pytest.skip(f"no corpus at {corpus_root()}; set LAKETEND_CORPUS")
    return lambda name: copy_corpus_table(name, tmp_path)
