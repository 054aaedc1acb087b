from io import StringIO
from textwrap import dedent

import pytest
from django.core.management import CommandError, call_command


class Commands:
    def __init__(self, folder):
        self.folder, self.notes = folder, ""

    def run(self, *arguments):
        out, err = StringIO(), StringIO()
        call_command(*map(str, arguments), stdout=out, stderr=err)
        self.notes = err.getvalue()
        return out.getvalue()

    def file(self, content, name="configuration.yaml"):
        path = self.folder / name
        path.write_bytes(content if isinstance(content, bytes) else dedent(content).lstrip("\n").encode())
        return path

    def apply(self, content, *options):
        return self.run("apply", self.file(content), *options)

    def refusal(self, content, *options):
        """The message of an apply that must change nothing."""
        before = self.run("export")
        with pytest.raises(CommandError) as refused:
            self.apply(content, *options)
        assert self.run("export") == before
        return str(refused.value)


@pytest.fixture
def commands(world, tmp_path):
    return Commands(tmp_path)
