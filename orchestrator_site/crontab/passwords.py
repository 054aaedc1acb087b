"""Spotting passwords in a crontab. Only its owner could read that; a whole folder can read a command."""

import re

from jobs.variables import rules

_NAME_ENDING = r"PASSWORD|PASSWD|PASSPHRASE|SECRET|TOKEN|_PASS|_PWD|(?:API|ACCESS|SECRET)_?KEY"
_IN_URL = r"://[^\s:/@]*:[^\s/@$][^\s/]{0,200}@"
_WRITTEN_OUT = r"""["']?[^\s"'$`/-]"""  # not a variable, a command's output, a path or the next option
_IN_COMMAND = re.compile(
    rf"{_IN_URL}|(?:{_NAME_ENDING})={_WRITTEN_OUT}|(?:--password|\bBearer) {_WRITTEN_OUT}"
    rf"|\b(?:mysql|mariadb)[^|;&]{{0,200}} (?-i:-p){_WRITTEN_OUT}"
    rf"""|\bcurl [^|;&]{{0,200}}(?:-u|--user) ["']?[^\s:]{{1,100}}:{_WRITTEN_OUT}""",
    re.IGNORECASE,
)


def is_secret(name: str, value: str) -> bool:
    """By the variable's name, or by a password in a URL. A secret cannot have every name."""
    if not value or not rules.NAME.fullmatch(name) or rules.RESERVED.fullmatch(name):
        return False
    return bool(re.search(rf"(?:{_NAME_ENDING})$", name, re.IGNORECASE) or re.search(_IN_URL, value))


def seem_to_be_in(command: str) -> bool:
    return bool(_IN_COMMAND.search(command))
