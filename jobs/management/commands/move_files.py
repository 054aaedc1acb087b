import hashlib
from typing import IO, Any

from django.core.management import BaseCommand, CommandError

from core import storage
from jobs.files import stored
from jobs.packages import storage as packages


class Command(BaseCommand):
    help = "Move packages and job files from the data folder to the bucket. The server may keep running."

    def handle(self, **options: Any) -> None:
        if storage.bucket() is None:
            raise CommandError("There is nowhere to move files to: set ORCHESTRATOR_S3_BUCKET.")
        folder, moved = storage.places()[0], 0
        try:
            for name in (*folder.names(packages.FOLDER), *folder.names(stored.FOLDER)):
                moved += not name.endswith(".draft") and _move(name)
        except storage.StorageUnavailable as error:
            raise CommandError(f"{error} Files moved so far: {moved}. Run this again for the rest.") from None
        self.stdout.write(f"Files moved to {storage.places()[1].label}: {moved}.")


def _move(name: str) -> bool:
    """The original goes only once its copy has been read back."""
    folder, bucket = storage.places()
    try:
        original = folder.read(name)
    except FileNotFoundError:  # Nothing used it, and it has just been swept.
        return False
    with original:
        digest = _digest(original)
        storage.save(name, original)
    with bucket.read(name) as copy:
        if _digest(copy) != digest:
            raise CommandError(f"The bucket gave back other content for {name}, so the original is kept.")
    folder.remove(name)
    return True


def _digest(file: IO[bytes]) -> bytes:
    return hashlib.file_digest(file, "sha256").digest()  # type: ignore[call-overload]
