import json
from http.client import HTTPConnection, RemoteDisconnected
from typing import Any


class Client:
    """A keep-alive client that takes little of the processors that it shares with the server."""

    def __init__(self, port: int, **headers: str) -> None:
        self.connection = HTTPConnection("127.0.0.1", port, timeout=120)
        self.headers = {"Content-Type": "application/json", **headers}

    def send(self, method: str, path: str, body: bytes | None = None) -> bytes:
        try:
            return self._send(method, path, body)
        except (RemoteDisconnected, BrokenPipeError, ConnectionResetError):  # it was closed while idle
            self.connection.close()
            return self._send(method, path, body)

    def call(self, method: str, path: str, **body: Any) -> Any:
        return json.loads(self.send(method, path, json.dumps(body).encode()) or "null")

    def post(self, path: str, **body: Any) -> Any:
        """A relative path is under /api/v1/."""
        return self.call("POST", path if path.startswith("/") else f"/api/v1/{path}", **body)

    def _send(self, method: str, path: str, body: bytes | None) -> bytes:
        self.connection.request(method, path, body, self.headers)
        response = self.connection.getresponse()
        content = response.read()
        assert response.status < 300, f"{method} {path}: {response.status} {content[:500]!r}"
        return content
