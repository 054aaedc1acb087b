"""Files that jobs have left, and a real S3 server on loopback to keep them in."""

import base64
import hashlib
import io
import uuid

import httpx
import pytest

from jobs.files import keeping
from orchestrator_site import environment
from tests.support.programs import free_port

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)


def leave(job, name="report.txt", content=b"report"):
    file = keeping.unsaved_file(job, job.run, name, len(content), hashlib.sha256(content).hexdigest())
    keeping.keep(file, io.BytesIO(content))
    return file


class S3:
    """It keeps its port and its objects when it is started again."""

    def __init__(self):
        self.port, self.bucket = free_port(), f"bucket-{uuid.uuid4().hex}"
        self.url = f"http://127.0.0.1:{self.port}"
        self.variables = {
            "ORCHESTRATOR_S3_BUCKET": f"{self.bucket}/ours",
            "ORCHESTRATOR_S3_ENDPOINT": self.url,
            "ORCHESTRATOR_S3_ACCESS_KEY": "test",
            "ORCHESTRATOR_S3_SECRET_KEY": "test",
            "AWS_EC2_METADATA_DISABLED": "true",
            "NO_PROXY": "127.0.0.1",
        }

    def start(self):
        from moto.server import ThreadedMotoServer  # here, because it takes a second

        self._server = ThreadedMotoServer("127.0.0.1", self.port, verbose=False)
        self._server.start()

    def stop(self):
        self._server.stop()
        self._server._server.server_close()

    def switch_on(self, settings, monkeypatch, **variables):
        """For the product in this process."""
        for name, value in (self.variables | variables).items():
            monkeypatch.setenv(name, value)
        bucket = {"BACKEND": "core.storage.s3.Bucket", "OPTIONS": environment.bucket()}
        settings.STORAGES = settings.STORAGES | {"bucket": bucket}


@pytest.fixture
def s3():
    (server := S3()).start()
    httpx.put(f"{server.url}/{server.bucket}", trust_env=False).raise_for_status()
    yield server
    server.stop()
