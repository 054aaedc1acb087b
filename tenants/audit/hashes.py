"""The arithmetic of the chain. Heads and proofs that have left the server depend on it: never change it.

A link is one line of text, and its hash is that line's SHA-256. The line names the link before it, and
one further back. By those shortcuts, a few hundred lines lead from the head to any entry among millions.
"""

import hashlib
import hmac
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

from django.conf import settings
from django.utils.crypto import salted_hmac

NOTHING = "0" * 64  # the hash at position 0

Hashes = Mapping[str, str]  # by position, as text, since they are stored as JSON


def sha256(line: str) -> str:
    """With the line's end, as `sha256sum` would read it from a file."""
    return hashlib.sha256(f"{line}\n".encode()).hexdigest()


def shortcut(position: int) -> int:
    """The position with its lowest binary 1 cleared: 12 leads to 8, and 8 to 0."""
    return position & (position - 1)


def named_by(position: int) -> tuple[int, int]:
    return position - 1, shortcut(position)


def line(position: int, digest: str, earlier: Hashes) -> str:
    previous, further = (earlier.get(str(each), NOTHING) for each in named_by(position))
    return f"{position} {digest} {previous} {further}"


def still_needed(position: int) -> Iterator[int]:
    """Of the positions up to this one, those that a later link can name."""
    while position > 0:
        yield position
        position = shortcut(position)


def advanced(earlier: Hashes, position: int, its_hash: str) -> dict[str, str]:
    """The hashes that are still needed, once this link is the last."""
    furthest = shortcut(position)
    return {at: each for at, each in earlier.items() if int(at) <= furthest} | {str(position): its_hash}


def way_down(stops: Iterable[int]) -> list[int]:
    """Positions from the highest stop to the lowest, through all. The link at each names the next."""
    way: list[int] = []
    for stop in sorted(set(stops), reverse=True):
        way = way or [stop]
        while (here := way[-1]) > stop:
            way.append(shortcut(here) if shortcut(here) >= stop else here - 1)
    return way


def sign(*facts: object) -> str:
    """A signature that the database's owner cannot forge, since the secret key is not kept there."""
    return hmac.digest(_key(settings.SECRET_KEY), " ".join(map(str, facts)).encode(), "sha256")[:16].hex()


def of_seal(tenant_id: int, entry_id: int, digest: str) -> str:
    return sign("seal", tenant_id, entry_id, digest)


def of_link(tenant_id: int, position: int, entry_id: int, digest: str, its_hash: str) -> str:
    return sign("link", tenant_id, position, entry_id, digest, its_hash)


def of_head(tenant_id: int, position: int, entry_id: int, accepted: int, needed: Hashes) -> str:
    return sign(
        "head", tenant_id, position, entry_id, accepted, *(f"{at}:{needed[at]}" for at in sorted(needed))
    )


@lru_cache(1)
def _key(secret: str) -> bytes:
    return salted_hmac("audit chain", "", secret, algorithm="sha256").digest()
