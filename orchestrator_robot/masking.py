import json
import re
from collections.abc import Iterable
from urllib.parse import quote, quote_plus

MASK = "********"
# A shorter line of a multi-line secret, such as "}", would blot out ordinary output.
SHORTEST_LINE = 8


class Masker:
    """Hides secrets in a stream of text, wherever the stream happens to be cut."""

    def __init__(self, secrets: Iterable[str]) -> None:
        spellings = {spelling for secret in secrets for spelling in _spellings(secret) if spelling}
        self._secrets = sorted(spellings, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, self._secrets)) or "(?!)")
        self._held = ""

    def mask(self, text: str) -> str:
        return self._pattern.sub(MASK, text)

    def feed(self, text: str) -> str:
        """What is safe to show so far. An ending that may be the start of a secret is held back."""
        text = self._held + text
        cut = min((_unfinished_at(text, secret) for secret in self._secrets), default=len(text))
        for match in self._pattern.finditer(text):
            if match.start() < cut < match.end():
                cut = match.start()
        self._held = text[cut:]
        return self.mask(text[:cut])

    def flush(self) -> str:
        held, self._held = self._held, ""
        return self.mask(held)


def _spellings(secret: str) -> set[str]:
    """A secret as programs print it: plain, in JSON, in a Python repr, in a URL, or line by line."""
    lines = {line.strip() for line in secret.splitlines() if len(line.strip()) >= SHORTEST_LINE}
    escaped = {json.dumps(secret)[1:-1], repr(secret)[1:-1], quote(secret), quote_plus(secret)}
    return {secret, secret.strip()} | escaped | lines


def _unfinished_at(text: str, secret: str) -> int:
    start = text.find(secret[0], max(0, len(text) - len(secret) + 1))
    while start >= 0 and not secret.startswith(text[start:]):
        start = text.find(secret[0], start + 1)
    return start if start >= 0 else len(text)
