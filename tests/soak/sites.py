"""Where the soaked table lives."""

from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from testkit.delta import age_delta
from testkit.s3 import Minio

# Past the retention of both data files and the log.
_AGEING = timedelta(days=35)


@dataclass
class Site:
    name: str
    table: str
    env: dict[str, str] = field(default_factory=dict)
    storage_options: dict[str, str] | None = None

    def age(self) -> None:
        """Gives vacuum and log cleanup something to delete. Nothing may be running."""
        age_delta(Path(self.table), _AGEING)


class MinioSite(Site):
    """laketend goes through the proxy, and delta-rs straight to the server."""

    def __init__(self, minio: Minio, proxy_url: str) -> None:
        super().__init__("MinIO", f"{minio.new_bucket()}/t", minio.env(proxy_url), minio.storage_options())
        self._minio = minio

    def age(self) -> None:
        with TemporaryDirectory() as scratch:
            copy = self._minio.download(self.table, Path(scratch))
            age_delta(copy, _AGEING)
            self.table = self._minio.upload(copy, f"{self._minio.new_bucket()}/t")
