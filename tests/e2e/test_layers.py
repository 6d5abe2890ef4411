"""The lint check of includes."""

import pytest

from tools.includes import layer_violations


@pytest.mark.parametrize(
    ("source", "header", "allowed"),
    [
        ("delta/log.cc", "laketend/delta/log.h", True),
        ("delta/log.cc", "laketend/table/table.h", True),
        ("delta/log.cc", "arrow/api.h", True),
        ("ops/open.cc", "laketend/delta/table.h", True),
        ("base/text.cc", "laketend/storage/store.h", False),
        ("delta/log.cc", "laketend/iceberg/table.h", False),
        ("delta/log.cc", "../iceberg/table.h", False),
        ("ops/optimize.cc", "laketend/delta/table.h", False),
        ("misc/helpers.cc", "vector", False),
    ],
)
def test_includes_point_only_downward(source, header, allowed):
    assert (not list(layer_violations(source, f'#include "{header}"\n'))) == allowed
