"""Proof that some entries are in the chain. It takes only SHA-256 to check, and discloses no other entry."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.template.loader import render_to_string

from core.db.subqueries import Among
from tenants.audit import chain, hashes, records
from tenants.audit.chain import Head
from tenants.models import AlertDelivery, AlertEvent, AuditLink, Tenant


@dataclass(frozen=True)
class Proof:
    head: Head
    records: list[str]  # a line of JSON for each entry that is proved, by ascending id
    links: list[str]  # lines that lead from the head down to those entries
    positions: dict[int, int]  # by entry id, of those that are proved
    unproved: list[int]  # the ids of those that the chain does not bear out
    sent_heads: list[Head]  # heads that were sent out lately, and that the links pass through

    @property
    def instructions(self) -> str:
        return render_to_string("tenants/proof.txt", {"proof": self})

    def files(self) -> dict[str, str]:
        """By name, for one folder. Write them in UTF-8, and leave their line ends as they are."""
        return {
            "README.txt": self.instructions,
            "records.txt": "".join(f"{line}\n" for line in self.records),
            "links.txt": "".join(f"{line}\n" for line in self.links),
        }


def prove(tenant: Tenant, entry_ids: Iterable[int]) -> Proof:
    """The caller has checked that the reader may see these entries: a record holds all of its entry."""
    wanted = set(entry_ids)
    chain.link_waiting(tenant.pk)
    head = chain.head_of(tenant.pk)
    links = AuditLink.objects.filter(tenant_id=tenant.pk, position__range=(1, head.position))
    theirs = {link.entry_id: link for link in links.filter(Among("entry_id", wanted))}
    sent = [each for each in _sent_heads(tenant) if 0 < each.position <= head.position]
    stops = {each.position for each in (head, *sent)} | {link.position for link in theirs.values()}
    lines = _lines(tenant, hashes.way_down(stops - {0}))
    proved = {
        pk: record
        for pk, record in records.read({pk: link.salt for pk, link in theirs.items()})
        if theirs[pk].position in lines and hashes.sha256(record) == theirs[pk].digest
    }
    return Proof(
        head=head,
        records=list(proved.values()),
        links=list(lines.values()),
        positions={pk: theirs[pk].position for pk in proved},
        unproved=sorted(wanted - proved.keys()),
        sent_heads=[each for each in sent if hashes.sha256(lines.get(each.position, "")) == each.hash],
    )


def _lines(tenant: Tenant, way: list[int]) -> dict[int, str]:
    """The line of each link on the way, by position. They stop where the chain is broken."""
    needed = {*way, *(each for position in way for each in hashes.named_by(position))}
    links = AuditLink.objects.filter(Among("position", needed - {0}), tenant_id=tenant.pk)
    rows = list(links.values_list("position", "digest", "hash"))
    digests = {position: digest for position, digest, _hash in rows}
    known = {str(position): its_hash for position, _digest, its_hash in rows}
    lines = {}
    for position in way:
        line = hashes.line(position, digests.get(position, ""), known)
        if hashes.sha256(line) != known.get(str(position)):
            break
        lines[position] = line
    return lines


def _sent_heads(tenant: Tenant) -> list[Head]:
    sent = AlertDelivery.objects.filter(
        destination__tenant=tenant, alert_id=None, payload__type=AlertEvent.AUDIT_HEAD.value
    )
    heads = {Head.parse(payload["data"]["head"]) for payload in sent.values_list("payload", flat=True)}
    return sorted(filter(None, heads), reverse=True)
