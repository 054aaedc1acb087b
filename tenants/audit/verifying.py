"""Checking a tenant's audit log against its chain. It only reads, a batch at a time, while others write.

All that a verification remembers is in its `Verification`. A page or a program takes that away between
requests as a signed token, so that no request takes long.
"""

import time
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from datetime import datetime, timedelta
from typing import Any

from django.core import signing
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import DataError
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from core.db.subqueries import Among
from tenants import clock
from tenants.access.actor import Actor
from tenants.access.rights import Right
from tenants.audit import chain, hashes, records
from tenants.audit.chain import Head
from tenants.audit.problems import Kind, Problem
from tenants.models import AuditEntry, AuditHead, AuditLink, AuditSeal

BATCH = 1000
PROBLEMS_KEPT = 20
SECONDS_IN_A_REQUEST = 2.0
TOKEN_LASTS = timedelta(hours=1)
RESTORE, ACCEPT = "restore", "accept_chain"  # the actions that limit what an intact chain proves
LINK_COLUMNS = ("position", "entry_id", "salt", "digest", "hash", "signature")


@dataclass
class Verification:
    tenant_id: int
    given: str = ""  # a head that was sent out, and must be in the chain
    began: str = field(default_factory=lambda: clock.now().isoformat())
    done: bool = False
    total: int = 0  # how long the chain says that it is
    checked: int = 0
    problems: list[Problem] = field(default_factory=list)  # the first ones
    problem_count: int = 0
    # Where it has got to.
    position: int = 0
    last_entry: int = 0
    needed: dict[str, str] = field(default_factory=dict)
    searched_to: int | None = None  # No entry up to this id was inserted, unless it is among the problems.
    given_was_met: bool = False
    is_broken: bool = False  # After one break, every link that names the broken one would fail too.
    in_unsigned_part: bool = False

    @property
    def intact(self) -> bool | None:
        """None while it is too early to say."""
        return False if self.problem_count else self.done or None

    @property
    def head(self) -> Head:
        return Head(self.position, self.needed.get(str(self.position), hashes.NOTHING))

    @property
    def began_at(self) -> datetime:
        return datetime.fromisoformat(self.began)

    @property
    def token(self) -> str:
        return signing.dumps(asdict(self), salt=f"verification {self.tenant_id}", compress=True)

    def caveats(self) -> QuerySet[AuditEntry]:
        """The latest restores and acceptances. After either, an intact chain may lack what it once had."""
        about = {"tenant": self.tenant_id, "object_type": "tenant", "object_id": self.tenant_id}
        return AuditEntry.objects.filter(action__in=(RESTORE, ACCEPT), **about).order_by("-pk")[
            :PROBLEMS_KEPT
        ]

    def run_for(self, seconds: float) -> None:
        stop = time.monotonic() + seconds
        self.step()
        while not self.done and time.monotonic() < stop:
            self.step()

    def step(self) -> None:
        # Seals become links, and links move the head. Read in this order, none slips between two queries.
        if not self.position:
            self._check_waiting_seals()
        head = AuditHead.objects.filter(tenant=self.tenant_id).first() or AuditHead(tenant_id=self.tenant_id)
        later = AuditLink.objects.filter(tenant_id=self.tenant_id, position__gt=self.position)
        links = list(later.order_by("position").values_list(*LINK_COLUMNS, named=True)[:BATCH])
        for link in links:
            self._check_link(link, head.accepted)
        self._check_entries(links)
        self._find_inserted({link.entry_id for link in links})
        self.checked += len(links)
        self.total = max(head.position, self.checked)
        if not links:
            self._check_end(head)
            self.done = True

    def _check_waiting_seals(self) -> None:
        waiting = AuditSeal.objects.filter(tenant_id=self.tenant_id).order_by("pk")
        seals = list(waiting[:BATCH])
        while seals:
            self._check_entries(list(filter(chain.is_genuine, seals)))
            for forged in (each for each in seals if not chain.is_genuine(each)):
                self._found(Kind.INSERTED, forged.entry_id)
            seals = list(waiting.filter(pk__gt=seals[-1].pk)[:BATCH])

    def _check_link(self, link: Any, accepted: int) -> None:
        position, entry_id, _salt, digest, its_hash, signature = link
        if position > self.position + 1:
            self._found(Kind.GAP, self.last_entry, position - self.position - 1)
            self.is_broken = True
        expected = hashes.of_link(self.tenant_id, position, entry_id, digest, its_hash)
        is_unsigned = position > accepted and signature != expected
        if is_unsigned and not self.in_unsigned_part:
            self._found(Kind.UNSIGNED, entry_id)
            self.is_broken = True
        if not self.is_broken and hashes.sha256(hashes.line(position, digest, self.needed)) != its_hash:
            self._found(Kind.REWRITTEN, entry_id)
            self.is_broken = True
        self.position, self.last_entry, self.in_unsigned_part = position, entry_id, is_unsigned
        self.needed = hashes.advanced(self.needed, position, its_hash)
        if self.given and self.given == f"{position}:{its_hash}":
            self.given_was_met = True

    def _check_entries(self, sealed: list[Any]) -> None:
        digests = _digests({each.entry_id: each.salt for each in sealed})
        for each in sealed:
            if digests.get(each.entry_id) != each.digest:
                self._found(Kind.ALTERED if each.entry_id in digests else Kind.REMOVED, each.entry_id)

    def _find_inserted(self, linked: set[int]) -> None:
        """Report entries without a seal, up to the highest id in `linked`, or to the end if it is empty."""
        for ids in self._unsearched(up_to=max(linked, default=None)):
            if others := set(ids) - linked:  # Most are linked in the batch before or after this one.
                unsealed = chain.unsealed(self.tenant_id).filter(Among("pk", others))
                for pk in unsealed.values_list("pk", flat=True):
                    self._found(Kind.INSERTED, pk)

    def _unsearched(self, up_to: int | None) -> Iterator[list[int]]:
        ids = AuditEntry.objects.filter(tenant=self.tenant_id).order_by("pk").values_list("pk", flat=True)
        ids = ids if up_to is None else ids.filter(pk__lte=up_to)
        while some := list(
            (ids if self.searched_to is None else ids.filter(pk__gt=self.searched_to))[:BATCH]
        ):
            self.searched_to = some[-1]
            yield some
            if self.searched_to == up_to:
                return

    def _check_end(self, head: AuditHead) -> None:
        if not chain.is_signed(head) or head.position < self.position:
            self._found(Kind.END)
        elif head.position > self.position:
            self._found(Kind.CUT, head.entry_id, head.position - self.position)
        elif head.hashes != self.needed and not self.is_broken:
            self._found(Kind.REWRITTEN, head.entry_id)
        given = Head.parse(self.given)
        if given and given.position > self.position:
            self._found(Kind.SHORTER, missing=given.position - self.position)
        elif given and not self.given_was_met and given != (0, hashes.NOTHING):
            self._found(Kind.OTHER_HEAD)

    def _found(self, kind: Kind, entry: int | None = None, missing: int = 0) -> None:
        if (problem := Problem(kind.value, entry, missing)) not in self.problems:
            self.problem_count += 1
            self.problems = sorted([*self.problems, problem], key=lambda each: each.order)[:PROBLEMS_KEPT]


def begin(actor: Actor, head: str = "") -> Verification:
    _require_whole_tenant(actor)
    given = Head.parse(head)
    if head and not given:
        message = _("Give a head as it was sent: a number, a colon and 64 hexadecimal digits.")
        raise ValidationError({"head": message})
    return Verification(actor.tenant.pk, str(given or ""))


def resume(actor: Actor, token: str) -> Verification:
    _require_whole_tenant(actor)
    try:
        state = signing.loads(token, salt=f"verification {actor.tenant.pk}", max_age=TOKEN_LASTS)
    except signing.BadSignature:
        message = _("This verification is over an hour old, or is not of this tenant. Begin a new one.")
        raise ValidationError({"resume": message}) from None
    return Verification(**state | {"problems": [Problem(*each) for each in state["problems"]]})


def for_a_request(actor: Actor, head: str = "", token: str = "") -> Verification:
    """Begin or go on, for as long as a request may take."""
    verification = resume(actor, token) if token else begin(actor, head)
    verification.run_for(SECONDS_IN_A_REQUEST)
    return verification


def _require_whole_tenant(actor: Actor) -> None:
    if not actor.has_everywhere(Right.AUDIT):
        raise PermissionDenied(_("The chain covers all folders, so this needs a role in the whole tenant."))


def _digests(salts: Mapping[int, str]) -> dict[int, str]:
    """A row that was edited into something unreadable, such as a 13th month, has an empty digest."""
    try:
        return records.digests(salts)
    except (ValueError, ArithmeticError, RecursionError, DataError):
        if len(salts) == 1:
            return dict.fromkeys(salts, "")
    return {pk: digest for one in salts.items() for pk, digest in _digests(dict([one])).items()}
