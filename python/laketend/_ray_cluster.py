"""Finds a Ray cluster, or starts one that stays on this machine."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from laketend._errors import UsageError


@contextmanager
def loopback_only() -> Iterator[None]:
    """Ray nodes that start inside this listen on 127.0.0.1, and contact nothing beyond it.

    Ray has no public switch for two of its habits. It finds its own address by routing to a public one. And
    its API server, which starts even without a dashboard or usage statistics, asks each cloud's metadata
    service where it is.
    """
    from unittest.mock import patch

    variables = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    with (
        patch.dict(os.environ, variables),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        patch("ray._private.node.Node.start_api_server"),
    ):
        yield


def connected_ray() -> Any:
    """The module, connected to the caller's cluster, else to one that runs, else to a new one."""
    try:
        import ray
    except ImportError as error:
        raise UsageError("the Ray executor needs Ray; install laketend with its extra, [ray]") from error
    if ray.is_initialized():
        return ray
    address = os.environ.get("RAY_ADDRESS")
    if address != "local":
        try:
            ray.init(address=address or "auto")
        except ConnectionError:
            if address:
                raise
    if not ray.is_initialized():
        with loopback_only():
            ray.init(address="local", include_dashboard=False, _node_ip_address="127.0.0.1")
    return ray
