"""Publishing and deleting versions."""

import hashlib
import os
from dataclasses import asdict, dataclass
from typing import IO

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _
from packaging.utils import canonicalize_name
from packaging.version import Version

from core.db import locking
from core.errors import Conflict
from core.limits import validate_json_object
from jobs.models import Package, Process
from jobs.packages import storage, versions
from jobs.packages.effects import Effect, require_agreement
from jobs.signals import versions_changing
from orchestrator_robot.errors import PackageError
from orchestrator_robot.packages import archive
from tenants import audit, deletion, editing
from tenants.access.actor import Actor
from tenants.access.rights import Right
from tenants.models import Folder


@dataclass(frozen=True)
class Publication:
    package: Package
    new: bool  # false if the same file had been published before
    effects: list[Effect]


def publish(actor: Actor, file: IO[bytes], folder: Folder | None = None) -> tuple[Package, bool]:
    """Returns the version, and whether it is new."""
    publication = publish_and_report(actor, file, folder)
    return publication.package, publication.new


def publish_and_report(
    actor: Actor, file: IO[bytes], folder: Folder | None = None, *, agreed: str | None = None
) -> Publication:
    """Publish a version, and move processes to it. A refusal leaves every process as it was.

    A caller that can ask its user passes `agreed`, as `effects.require_agreement` takes it.
    """
    folder = folder or editing.default_folder(actor)
    actor.require(Right.ADMINISTER, folder)
    package = _read(file)
    package.folder, package.published_by = folder, actor.name
    with storage.staged(package, file) as keep_file, transaction.atomic():
        publication = _release(actor, package)
        if agreed is not None:
            require_agreement(publication.effects, agreed)
        keep_file()
    return publication


@transaction.atomic
def delete_package(actor: Actor, package: Package) -> None:
    actor.require(Right.ADMINISTER, package)
    _lock_releases(package)
    deletion.refuse_if_blocked(actor, package)
    audit.record(actor, "delete", package, before=_facts(package))
    package.delete()


def _read(file: IO[bytes]) -> Package:
    try:
        manifest = asdict(archive.inspect(file))
        validate_json_object(manifest)
    except PackageError as error:
        raise ValidationError({"file": str(error)}) from None
    except ValidationError as error:
        raise ValidationError({"file": _("In pyproject.toml: %s") % " ".join(error.messages)}) from None
    file.seek(0)
    digest = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
    declared = manifest.pop("trigger")
    return Package(**manifest, declared_trigger=declared, sha256=digest, size=file.seek(0, os.SEEK_END))


def _release(actor: Actor, package: Package) -> Publication:
    locking.lock(actor.tenant)
    package.name = _known_spelling(package)
    _lock_releases(package)
    stored = _stored_twin(package)
    if stored is None:
        package.save()
        audit.record(actor, "create", package, after=_facts(package))
    published = stored or package
    effects = _move_processes(actor.because(_("%s was published.") % package), published)
    return Publication(published, stored is None, effects)


def _lock_releases(package: Package) -> None:
    locking.lock(package.folder.tenant)
    versions_changing.send(Process, processes=Process.objects.filter(package__in=package.versions()))


def _known_spelling(package: Package) -> str:
    """To Python, Invoice_Reader is invoice-reader. A folder keeps the spelling that it met first."""
    names = Package.objects.filter(folder=package.folder).order_by().values_list("name", flat=True).distinct()
    same = [name for name in names if canonicalize_name(name) == canonicalize_name(package.name)]
    return package.name if package.name in same else min(same, default=package.name)


def _stored_twin(package: Package) -> Package | None:
    for other in package.versions():
        if Version(other.version) == Version(package.version):
            if other.sha256 == package.sha256:
                return other
            message = _("%s is already published with other content. Raise the version in pyproject.toml.")
            raise Conflict(message % other, code="version_exists")
    return None


def _move_processes(actor: Actor, published: Package) -> list[Effect]:
    latest = versions.latest(published)
    users = list(Process.objects.filter(package__in=latest.versions()).order_by("pk"))
    if not users:
        return _give_a_process(actor, latest)
    effects: list[Effect] = []
    for process in users:
        if not process.pinned:
            effects += editing.update(actor, process, package=latest).effects
        if process.package != published:
            why = _("It is pinned.") if process.pinned else _("That is the highest version.")
            message = _("Process %(process)s stays on %(package)s. %(why)s")
            names = {"process": process, "package": process.package, "why": why}
            effects.append(Effect("version_kept", message % names))
    return effects


def _give_a_process(actor: Actor, latest: Package) -> list[Effect]:
    namesake = Process.objects.filter(folder=latest.folder_id, name=latest.name).first()
    names = {"process": latest.name, "package": latest}
    if namesake is None:
        about = {"name": latest.name, "description": latest.description[:2000]}
        editing.create(actor, Process, folder=latest.folder, package=latest, **about)
        return [Effect("process_created", _("A new process, %(process)s, runs %(package)s.") % names)]
    if namesake.package is None:
        return list(editing.update(actor, namesake, package=latest).effects)
    message = _("No process runs %(package)s: process %(process)s has another package. Add a process for it.")
    return [Effect("no_process", message % names)]


def _facts(package: Package) -> dict[str, object]:
    return {name: getattr(package, name) for name in ("version", "sha256", "command", "declared_trigger")}
