"""The code blocks of the README and of docs/, so that tests run what readers are told to type."""

import re
import subprocess

from tests.support.programs import ROOT

BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)
# A block that stands for a file has the file's name as its first line.
FILE = re.compile(r"# (\S+\.\w+)\n(.*)", re.DOTALL)


def text_of(page):
    return (ROOT / page).read_text()


def blocks(page, language):
    return [code for kind, code in BLOCK.findall(text_of(page)) if kind == language]


def write_files(page, folder):
    folder.mkdir(exist_ok=True)
    for _, code in BLOCK.findall(text_of(page)):
        if file := FILE.fullmatch(code):
            (folder / file[1]).write_text(file[2])


def aimed_at(server, script):
    """The script with this server's address and token, where a reader would have their own."""
    return script.replace("http://127.0.0.1:8000", server.url).replace("your-token", server.token)


def run(script, folder, env, expected=0):
    """Returns all that it printed. The first command that fails ends it."""
    ran = subprocess.run(
        ["sh", "-ec", script], cwd=folder, env=env, capture_output=True, text=True, timeout=500
    )
    assert ran.returncode == expected, ran.stdout + ran.stderr
    return ran.stdout + ran.stderr
