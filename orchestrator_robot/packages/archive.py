"""A package's zip: packing, checking and unpacking. The server and the robot apply the same checks."""

import os
import shutil
import stat
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path, PurePosixPath
from typing import IO

from orchestrator_robot.errors import PackageError
from orchestrator_robot.packages import lockfile, manifest
from orchestrator_robot.packages.manifest import Manifest

MEGABYTE = 1024 * 1024
LARGEST_BYTES = 200 * MEGABYTE
LARGEST_UNPACKED_BYTES = 1024 * MEGABYTE
MOST_FILES = 20_000
MANIFEST = PurePosixPath(manifest.FILE_NAME)

Files = dict[PurePosixPath, zipfile.ZipInfo]


def inspect(file: IO[bytes]) -> Manifest:
    """Check a whole package, down to each file's checksum, and return its manifest."""
    with _opened(file) as (package, files):
        with package.open(files[MANIFEST]) as content:
            result = Manifest.parse(content.read(manifest.LARGEST_BYTES + 1))
        if lock := files.get(PurePosixPath(lockfile.FILE_NAME)):
            with package.open(lock) as content:
                lockfile.check(content.read(lockfile.LARGEST_BYTES + 1), result.dependencies)
        for entry in files.values():
            with package.open(entry) as content:
                while content.read(MEGABYTE):
                    pass
    return result


def unpack(file: IO[bytes], folder: Path) -> None:
    with _opened(file) as (package, files):
        for path, entry in files.items():
            target = folder.joinpath(*path.parts)
            target.parent.mkdir(parents=True, exist_ok=True)
            with package.open(entry) as content, target.open("xb") as copy:
                shutil.copyfileobj(content, copy)
            target.chmod(_plain_mode(entry.external_attr >> 16))


def pack(folder: Path, file: IO[bytes]) -> None:
    """Zip a folder. Times are left out, so the same files always make the same package."""
    if not (folder / MANIFEST).is_file():
        raise PackageError(f"{folder} has no {MANIFEST}, so it is not a package.")
    paths = sorted(_packable(folder))
    _check_totals([path.stat().st_size for path in paths])
    with zipfile.ZipFile(file, "w") as package:
        for path in paths:
            entry = zipfile.ZipInfo(path.relative_to(folder).as_posix())
            entry.compress_type = zipfile.ZIP_DEFLATED
            entry.external_attr = (stat.S_IFREG | _plain_mode(path.stat().st_mode)) << 16
            with path.open("rb") as content, package.open(entry, "w") as copy:
                shutil.copyfileobj(content, copy)


def _packable(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        # Hidden files are where passwords (.env) and history (.git) live.
        if path.name.startswith(".") or path.name == "__pycache__" or (path / "pyvenv.cfg").exists():
            continue
        if path.is_symlink() or not (path.is_dir() or path.is_file()):
            raise PackageError(f"{path} is a link or a special file, which a package cannot hold.")
        yield from _packable(path) if path.is_dir() else [path]


def _plain_mode(mode: int) -> int:
    return 0o755 if mode & stat.S_IXUSR else 0o644


@contextmanager
def _opened(file: IO[bytes]) -> Iterator[tuple[zipfile.ZipFile, Files]]:
    if file.seek(0, os.SEEK_END) > LARGEST_BYTES:
        raise PackageError("The package is larger than the limit of 200 MB.")
    try:
        with zipfile.ZipFile(file) as package:
            yield package, _files(package.infolist())
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError) as error:
        raise PackageError(f"The package is not a zip file, or is corrupt: {error}.") from None


def _files(entries: list[zipfile.ZipInfo]) -> Files:
    # zipfile reads no further than an entry's declared size, so the declared sizes can be trusted.
    _check_totals([entry.file_size for entry in entries])
    paths = [(_checked_path(entry), entry) for entry in entries]
    kept = [(path, entry) for path, entry in paths if not _is_folder(entry) and "__MACOSX" not in path.parts]
    _check_distinct([path for path, _ in kept])
    return _rooted(dict(kept))


def _is_folder(entry: zipfile.ZipInfo) -> bool:
    return entry.filename.endswith(("/", "\\"))


def _check_totals(sizes: list[int]) -> None:
    if len(sizes) > MOST_FILES:
        raise PackageError(f"The package has more files than the limit of {MOST_FILES:,}.")
    if sum(sizes) > LARGEST_UNPACKED_BYTES:
        raise PackageError("Unpacked, the package is larger than the limit of 1 GB.")


def _checked_path(entry: zipfile.ZipInfo) -> PurePosixPath:
    # Some Windows tools write backslashes. Windows also ignores dots and spaces at the end of a name.
    path = PurePosixPath(entry.filename.replace("\\", "/"))
    if path.is_absolute() or any(":" in part or not part.strip(". ") for part in path.parts):
        problem = "could be written outside the package's folder"
    elif not (path.parts or _is_folder(entry)) or len(entry.filename) > 1000 or entry.header_offset < 0:
        problem = "is corrupt"
    elif stat.S_IFMT(entry.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
        problem = "is a link or a special file"
    elif entry.flag_bits & 1:
        problem = "is protected by a password"
    elif entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        problem = "is compressed with a method other than deflate"
    else:
        return path
    raise PackageError(f"The package's entry {entry.filename[:200]!r} {problem}.")


def _check_distinct(paths: list[PurePosixPath]) -> None:
    """Names that differ only in case are one file on Windows, and a file cannot also be a folder."""
    ordered = sorted(tuple(part.lower() for part in path.parts) for path in paths)
    for parts, following in pairwise(ordered):
        if following[: len(parts)] == parts:
            raise PackageError(f"The package has more than one entry named {'/'.join(parts)!r}.")


def _rooted(files: Files) -> Files:
    """The files by their path from the manifest. People zip a folder's contents, or the folder itself."""
    if MANIFEST in files:
        return files
    root = next(iter(files), MANIFEST).parts[0]
    if root / MANIFEST in files and all(path.parts[0] == root for path in files):
        return {path.relative_to(root): entry for path, entry in files.items()}
    raise PackageError(f"The package has no {MANIFEST} at its top.")
