"""What the agent and the server agree on."""

import unicodedata

MOST_FILES = 100
MOST_MEGABYTES = 200  # All of it may be one file, so it must stay within the servers' limit on a body.
LONGEST_NAME = 500
# Control characters, line breaks, half characters, and marks that make "gnp.exe" read as "exe.png".
_UNFIT_CATEGORIES = ("Cc", "Cs", "Zl", "Zp")
_UNFIT = "\\\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"


def past_limit(count: int, size: int) -> str:
    """Why a job cannot have so many files, of this size in all. Empty if it can."""
    if count > MOST_FILES:
        return f"it would go past the limit of {MOST_FILES} files for a job"
    if size > MOST_MEGABYTES * 1024 * 1024:
        return f"it would go past the limit of {MOST_MEGABYTES} MB for a job's files"
    return ""


def plain_name(name: str) -> str:
    """A relative path that is safe to show, and to put into a header. It keeps its ending."""
    name = "".join("_" if c in _UNFIT or unicodedata.category(c) in _UNFIT_CATEGORIES else c for c in name)
    name = "/".join("_" if part in ("", ".", "..") else part for part in name.split("/"))
    half = LONGEST_NAME // 2
    return name if len(name) <= LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}"
