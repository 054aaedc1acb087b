"""Putting audit entries into their tenant's chain, so that no writer waits for another.

An entry is sealed in its own transaction, which takes no lock: its digest is stored, with a signature. It is
linked right after the commit, in a short transaction that locks only the head. Whoever finds the head locked
leaves its seals to the holder. So the chain's order is that of linking, whatever order the ids have.
"""

import re
import threading
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from django.db import connection, transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.signals import post_save
from django.dispatch import receiver

from core.db import bulk, sql
from tenants.audit import hashes, records
from tenants.models import AuditEntry, AuditHead, AuditLink, AuditSeal, Tenant

BATCH = 1000
SPARE_ROUNDS = 3  # How often a writer links the seals of others, before it leaves them to housekeeping.


class Head(NamedTuple):
    """What is sent out: how long the chain is, and a hash that depends on all of it."""

    position: int
    hash: str

    def __str__(self) -> str:
        return f"{self.position}:{self.hash}"

    @classmethod
    def parse(cls, text: str) -> "Head | None":
        found = re.fullmatch(r"([0-9]{1,18}):([0-9a-f]{64})", text.strip().lower())
        return cls(int(found[1]), found[2]) if found else None


class _Unlinked(threading.local):
    """The tenants that this thread has sealed for, so that a change with many entries links them once."""

    def __init__(self) -> None:
        self.tenants: set[int] = set()


_unlinked = _Unlinked()


@receiver(post_save, sender=Tenant)
def begin(instance: Tenant, created: bool, raw: bool, **kwargs: Any) -> None:
    if created and not raw:
        save_signed(AuditHead(tenant=instance))


def seal(entries: Sequence[AuditEntry]) -> None:
    """Call it in the transaction that has stored them, once their calendar changes are stored too."""
    for tenant_id in sorted({entry.tenant_id for entry in entries}):
        seals = seals_for(tenant_id, [entry.pk for entry in entries if entry.tenant_id == tenant_id])
        if connection.vendor == "sqlite":  # The writer holds the whole database already.
            head, is_sound = locked_head(tenant_id)
            extend(head, seals, sign=is_sound)
        else:
            bulk.insert(seals)
            _unlinked.tenants.add(tenant_id)
            transaction.on_commit(_link_own, robust=True)


def seals_for(tenant_id: int, entry_ids: Iterable[int]) -> list[AuditSeal]:
    salts = {pk: records.new_salt() for pk in entry_ids}
    return [
        AuditSeal(
            tenant_id=tenant_id,
            entry_id=pk,
            salt=salts[pk],
            digest=digest,
            signature=hashes.of_seal(tenant_id, pk, digest),
        )
        for pk, digest in records.digests(salts).items()
    ]


def _link_own() -> None:
    while _unlinked.tenants:
        link_waiting(_unlinked.tenants.pop())


def link_waiting(tenant_id: int) -> None:
    """Link the tenant's waiting seals into its chain.

    It looks again after each commit, since another writer may have left its seals meanwhile.
    """
    rounds = 0
    while rounds <= SPARE_ROUNDS and _waiting(most=1, tenant_id=tenant_id):
        with transaction.atomic():
            if not _free_head(tenant_id=tenant_id) and AuditHead.objects.filter(tenant=tenant_id).exists():
                return
            head, is_sound = locked_head(tenant_id)
            seals = _waiting(most=BATCH, tenant_id=tenant_id)
            # The entry of a seal that this server did not sign stays out of the chain, and so shows.
            extend(head, list(filter(is_genuine, seals)), sign=is_sound)
            bulk.delete(seals)
        rounds += len(seals) < BATCH


def link_left_behind() -> None:
    """Housekeeping, for the seals of a process that died after its commit."""
    for tenant_id in AuditSeal.objects.values_list("tenant_id", flat=True).distinct():
        link_waiting(tenant_id)


def locked_head(tenant_id: int) -> tuple[AuditHead, bool]:
    """The head to go on from, and whether it is as this server left it.

    If it is not, the chain goes on from its last link, so that work goes on. The head must then stay
    unsigned: a signature would hide that the chain was cut.
    """
    if (head := _head.first(tenant_id=tenant_id)) is None:
        AuditHead.objects.get_or_create(tenant_id=tenant_id)
        [head] = _head(tenant_id=tenant_id)
    if is_signed(head) and not _link_after(tenant_id=tenant_id, position=head.position):
        return head, True
    return _at_last_link(head), False


def _at_last_link(head: AuditHead) -> AuditHead:
    links = AuditLink.objects.filter(tenant_id=head.tenant_id, position__gt=0)
    last = links.order_by("position").values_list("position", "entry_id").last()
    head.position, head.entry_id = last or (0, 0)
    needed = links.filter(position__in=hashes.still_needed(head.position))
    head.hashes = {str(link.position): link.hash for link in needed}
    return head


def extend(head: AuditHead, seals: Sequence[AuditSeal], *, sign: bool) -> None:
    """Add a link for each seal, and save the head. The caller has locked the head."""
    bulk.insert([AuditLink(**next_link(head, each.entry_id, each.salt, each.digest)) for each in seals])
    head.signature = signature_of(head) if sign else ""
    bulk.save(head)


def next_link(head: AuditHead, entry_id: int, salt: str, digest: str) -> dict[str, Any]:
    """Moves the head on by one entry, and gives the columns of its link."""
    position = head.position + 1
    its_hash = hashes.sha256(hashes.line(position, digest, head.hashes))
    head.position, head.entry_id = position, entry_id
    head.hashes = hashes.advanced(head.hashes, position, its_hash)
    return {
        "tenant_id": head.tenant_id,
        "position": position,
        "entry_id": entry_id,
        "salt": salt,
        "digest": digest,
        "hash": its_hash,
        "signature": hashes.of_link(head.tenant_id, position, entry_id, digest, its_hash),
    }


def head_of(tenant_id: int) -> Head:
    last = AuditLink.objects.filter(tenant_id=tenant_id, position__gt=0).order_by("position").last()
    return Head(last.position, last.hash) if last else Head(0, hashes.NOTHING)


def save_signed(head: AuditHead) -> None:
    head.signature = signature_of(head)
    head.save()


def signature_of(head: AuditHead) -> str:
    return hashes.of_head(head.tenant_id, head.position, head.entry_id, head.accepted, head.hashes)


def is_signed(head: AuditHead) -> bool:
    return isinstance(head.hashes, dict) and head.signature == signature_of(head)


def is_genuine(waiting: AuditSeal) -> bool:
    return waiting.signature == hashes.of_seal(waiting.tenant_id, waiting.entry_id, waiting.digest)


def unsealed(tenant_id: int) -> QuerySet[AuditEntry]:
    """The entries with neither a seal nor a link.

    This is one statement, so that it cannot miss a seal that is just becoming a link.
    """
    its_own = {"entry_id": OuterRef("pk"), "tenant_id": tenant_id}
    linked, waiting = AuditLink.objects.filter(position__gt=0, **its_own), AuditSeal.objects.filter(**its_own)
    return AuditEntry.objects.filter(~Exists(linked), ~Exists(waiting), tenant=tenant_id).order_by("pk")


_SEAL, _HEAD = sql.Columns(AuditSeal, "seal"), sql.Columns(AuditHead, "head")
_OWN_HEAD = f"SELECT {_HEAD} FROM tenants_audithead head WHERE tenant_id = :tenant_id"

_waiting = sql.Query(
    "waiting_seals",
    f"SELECT {_SEAL} FROM tenants_auditseal seal WHERE tenant_id = :tenant_id ORDER BY entry_id LIMIT :most",
    _SEAL,
)
_head = sql.Query("audit_head", f"{_OWN_HEAD} {sql.locking('head')}", _HEAD)
_free_head = sql.Query("free_audit_head", f"{_OWN_HEAD} {sql.locking('head', skip=True)}", _HEAD)
_link_after = sql.Query(
    "link_after",
    """SELECT id FROM tenants_auditlink WHERE tenant_id = :tenant_id AND "position" > :position
    ORDER BY "position" LIMIT 1""",
    sql.only_value,
)
