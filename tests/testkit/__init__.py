"""What the end-to-end tests, the Spark tests and the benchmarks share."""

from testkit.corpus import copy_corpus_table, corpus_root, corpus_tables
from testkit.files import age_files, fingerprint, unchanged
from testkit.program import BINARY, laketend, laketend_all, run, start
from testkit.rows import assert_same_rows, checksum, rows

__all__ = [
    "BINARY",
    "age_files",
    "assert_same_rows",
    "checksum",
    "copy_corpus_table",
    "corpus_root",
    "corpus_tables",
    "fingerprint",
    "laketend",
    "laketend_all",
    "rows",
    "run",
    "start",
    "unchanged",
]
