"""`orchestrator-robot publish`: zipping a folder and uploading it."""

import os
import tempfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any
from uuid import uuid4

from orchestrator_robot.api import Api
from orchestrator_robot.packages import archive
from orchestrator_robot.transport import Server

UPLOAD_TIMEOUT_SECONDS = 600


def publish(source: Path, server: Server, folder: str | None) -> dict[str, Any]:
    """Pack and upload a folder, and return the package as the server stored it."""
    with tempfile.TemporaryFile() as file:
        archive.pack(source, file)
        archive.inspect(file)
        fields = {"folder": Api(server).id_of("folder", folder)} if folder else {}
        return _upload(server, file, fields)


def _upload(server: Server, file: IO[bytes], fields: dict[str, int]) -> dict[str, Any]:
    boundary = uuid4().hex
    part = f"--{boundary}\r\nContent-Disposition: form-data; name="
    values = "".join(f'{part}"{name}"\r\n\r\n{value}\r\n' for name, value in fields.items())
    before = f'{values}{part}"file"; filename="package.zip"\r\n\r\n'.encode()
    after = f"\r\n--{boundary}--\r\n".encode()
    headers = {
        "Content-Type": f"multipart/form-data; boundary={boundary}",
        "Content-Length": str(len(before) + file.seek(0, os.SEEK_END) + len(after)),
    }
    body = chain([before], _blocks(file), [after])
    return server.send("api/v1/packages/", body, headers=headers, timeout=UPLOAD_TIMEOUT_SECONDS)


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    file.seek(0)
    while block := file.read(archive.MEGABYTE):
        yield block
