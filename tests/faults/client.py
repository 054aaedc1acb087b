import itertools
import time
import uuid

import httpx

from tests.faults.machinery import PATIENCE
from tests.support.server import Api


class PatientApi(Api):
    """A well-behaved client: it tries each node in turn, with one Idempotency-Key, until one answers."""

    def __init__(self, urls, token, timeout=20):
        self.nodes = [Api(url, token).http for url in urls]
        for node in self.nodes:
            node.timeout = timeout
        self._turns = itertools.cycle(self.nodes)
        self.server_errors = []

    def call(self, method, path, accept=None, key=None, **options):
        headers, deadline = {"Idempotency-Key": key or str(uuid.uuid4())}, time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            try:
                node = next(self._turns)
                response = node.request(method, node.base_url.join(path), headers=headers, **options)
            except httpx.TransportError:
                response = None
            if response is not None and response.status_code < 500:
                assert response.is_success or response.status_code == accept, (
                    f"{method} {path}: {response.text}"
                )
                return response.json()
            if response is not None and "Retry-After" not in response.headers:
                self.server_errors.append(f"{method} {path}: {response.status_code}")
            time.sleep(0.3)
        raise AssertionError(f"{method} {path} got no answer")
