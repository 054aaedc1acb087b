"""A job's output on its way to the server: decoded, masked, and cut into chunks."""

import codecs
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from orchestrator_robot.masking import Masker

CHUNK_BYTES = 256_000
# The server stores this much of a log's head, and of its tail. Holding more would be of no use.
KEPT_BYTES = 2_621_440
# A character takes up to four bytes, and a piece must fit in a chunk.
PIECE_CHARACTERS = CHUNK_BYTES // 8


@dataclass
class Chunk:
    offset: int
    data: bytearray = field(default_factory=bytearray)

    @property
    def end(self) -> int:
        return self.offset + len(self.data)


class JobLog:
    """A job's masked output, waiting to be sent. If the server lags, the middle is dropped."""

    def __init__(self, offset: int, secrets: Iterable[str], encoding: str = "utf-8") -> None:
        self._end = offset
        self._mid_line = False
        self.masker = Masker(secrets, encoding)
        self._decoder = codecs.getincrementaldecoder(encoding)("replace")
        self._head: deque[Chunk] = deque()
        self._tail: deque[Chunk] = deque()
        self._lock = threading.Lock()

    def write(self, output: bytes) -> None:
        self._write_text(self._decoder.decode(output))

    def note(self, sentence: str) -> None:
        """A line from the agent itself."""
        start = "\n" if self._mid_line else ""
        self._write_text(f"{start}[robot] {sentence}\n".encode(errors="replace").decode())

    def close(self) -> None:
        self._append(self.masker.feed(self._decoder.decode(b"", final=True)) + self.masker.flush())

    def next_chunk(self) -> Chunk:
        """Take the oldest unsent chunk, which is empty if all has been sent."""
        with self._lock:
            chunks = self._head or self._tail
            return chunks.popleft() if chunks else Chunk(self._end)

    def unsent(self) -> Iterator[Chunk]:
        while (chunk := self.next_chunk()).data:
            yield chunk

    def _write_text(self, text: str) -> None:
        if text := text.replace("\0", ""):
            self._mid_line = not text.endswith("\n")
            self._append(self.masker.feed(text))

    def _append(self, text: str) -> None:
        with self._lock:
            for start in range(0, len(text), PIECE_CHARACTERS):
                self._store(text[start : start + PIECE_CHARACTERS].encode())
            while len(self._tail) > 1 and self._end - self._tail[0].end >= KEPT_BYTES:
                self._tail.popleft()

    def _store(self, piece: bytes) -> None:
        chunks = self._head if self._end < KEPT_BYTES else self._tail
        if not chunks or len(chunks[-1].data) + len(piece) > CHUNK_BYTES:
            chunks.append(Chunk(self._end))
        chunks[-1].data += piece
        self._end += len(piece)
