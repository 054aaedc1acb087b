"""A job's command as cron runs it: by its shell, in its home directory, with its variables and input."""

import re
import shlex
from collections.abc import Mapping
from pathlib import PurePosixPath

USUAL_SHELL = "/bin/sh"
BOURNE_SHELLS = frozenset({"sh", "ash", "dash", "bash", "ksh", "zsh"})
GO_HOME = "cd || exit; "
# Words that say how something is run, and not what.
_RUNNERS = re.compile(
    r"env|exec|nice|ionice|nohup|chronic|time|timeout|flock|sudo|(?:ba|da|z)?sh|(?:python|php|perl|ruby|node)[\d.]*"
    r"|\d+[smh]?|.*\.lock"
)
_PREPARATIONS = frozenset({"cd", "test", "[", ".", "source", "sleep", "export", "umask", "command"})


def split_input(text: str) -> tuple[str, str]:
    """The command, and its standard input: what follows a bare `%`, with a new line for each further one."""
    parts = [""]
    for piece in re.findall(r"\\.?|%|[^\\%]+", text):
        if piece == "%":
            parts.append("")
        else:
            parts[-1] += "%" if piece == r"\%" else piece
    given = "\n".join(parts[1:])
    return parts[0].rstrip(), given if not given or given.endswith("\n") else f"{given}\n"


def words_for(
    command: str, given: str, variables: Mapping[str, str], secrets: Mapping[str, str]
) -> list[str]:
    """`secrets` has, for a variable, the name of the secret that holds its value."""
    shell = variables.get("SHELL") or USUAL_SHELL
    first = GO_HOME + "".join(f'export {name}="${held}"; ' for name, held in secrets.items() if name != held)
    if given or PurePosixPath(shell).name not in BOURNE_SHELLS:
        feed = f"printf %s {shlex.quote(given)} | " if given else ""
        shell, command = USUAL_SHELL, feed + shlex.join([shell, "-c", command])
    settings = [f"{name}={value}" for name, value in variables.items()]
    return [*["env"] * bool(settings), *settings, shell, "-c", first + command]


def program_of(command: str) -> str:
    """A name for it, such as `run.py` for `cd /srv && python3 bin/run.py`."""
    for step in re.split(r"&&|\|\||[;|(){}]", command):
        words = [word.strip("\"'") for word in re.split(r"\d?[<>#]", step)[0].split()]
        if words and words[0] not in _PREPARATIONS:
            names = (PurePosixPath(word).name for word in words if not re.match(r"-|\w+=", word))
            if name := next((name for name in names if name and not _RUNNERS.fullmatch(name)), ""):
                return name
    return "job"
