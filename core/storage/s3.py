"""Imported only when a bucket is set: boto3 is large, and comes with an extra."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import IO, Any

from boto3.exceptions import Boto3Error
from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError
from django.core.files import File
from storages.backends.s3 import S3Storage

from core.storage.base import Keep, Place

# Above the largest file, so that each goes in one request. An upload in parts leaves them behind if it fails.
ONE_REQUEST_BYTES = 256 * 1024 * 1024
IN_MEMORY_BYTES = 1024 * 1024


class Bucket(Place, S3Storage):
    failures = (OSError, Boto3Error, BotoCoreError, ClientError)

    def __init__(self, **options: Any) -> None:
        client = Config(
            # Together these stay below the minute for which an agent waits for the server.
            connect_timeout=5,
            read_timeout=20,
            retries={"mode": "standard", "total_max_attempts": 2},
            s3={"addressing_style": "path" if options.get("endpoint_url") else "auto"},
            request_checksum_calculation="when_required",  # Many servers other than Amazon's lack these.
            response_checksum_validation="when_required",
        )
        transfer = TransferConfig(ONE_REQUEST_BYTES, use_threads=False, num_download_attempts=1)
        super().__init__(
            client_config=client, transfer_config=transfer, max_memory_size=IN_MEMORY_BYTES, **options
        )
        self.label = f"the bucket {self.bucket_name}/{self.location}".rstrip("/")

    @cached_property
    def connection(self) -> Any:
        """One for all threads, as `bucket` already is. Each would take megabytes, and a server has many."""
        return super().connection

    @contextmanager
    def staged(self, name: str, file: IO[bytes]) -> Iterator[Keep]:
        """A bucket cannot rename, so the file is stored at once. If nothing comes to use it, it is swept."""
        with self.explained():
            self.save(name, File(file))
        yield lambda: None

    def read(self, name: str) -> IO[bytes]:
        try:
            return super().read(name)
        except FileNotFoundError:
            # S3 answers alike for a missing file and a missing bucket. Only a listing tells them apart.
            with self.explained():
                self.listdir(name)
            raise

    def translate(self, error: Exception) -> Exception:
        if not isinstance(error, ClientError):
            cause = getattr(error, "strerror", None) or str(error)
            return self.unavailable(cause, refused=isinstance(error, NoCredentialsError))
        details, status = error.response["Error"], error.response["ResponseMetadata"]["HTTPStatusCode"]
        if details.get("Code") in ("404", "NoSuchKey"):
            return FileNotFoundError(str(error))
        cause = f"{(details.get('Message') or '').rstrip('.')} ({details.get('Code')})".strip()
        return self.unavailable(cause, refused=status < 500 and status not in (408, 429))
