import os
import sys
import tempfile

import pytest

from orchestrator_robot.errors import Unavailable
from orchestrator_robot.files import finding, sending
from orchestrator_robot.files.custody import Custody

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs pipes, links and any byte in a name")


class Link:
    """It has room for everything, behind a proxy that cuts off the file named "cut"."""

    robot_key = "key"

    def __init__(self):
        self.offers, self.files = 0, {}

    def offer_file(self, job_id, about):
        self.offers += 1
        return True

    def send_file(self, job_id, about, blocks):
        if about["name"] == "cut":
            raise Unavailable("Broken pipe.")
        self.files[about["name"]] = b"".join(blocks)


@pytest.fixture
def end(tmp_path, monkeypatch):
    """Ends a job whose script did this to its files/ folder, and returns the link and the log."""
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))

    def run(script, ticket="ticket"):
        link, notes = Link(), []
        custody = Custody.begin(link, {"id": 1, "files_ticket": ticket})
        script(custody.folder.files)
        custody.end(notes.append, None)
        assert not any(temporary.iterdir())
        return link, notes

    return run


def test_nothing_is_followed_and_everything_left_behind_is_named(end, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (key := outside / "key").write_text("private")

    def script(files):
        (files / "a" / "b").mkdir(parents=True)
        (files / "a" / "b" / "deep.txt").write_text("deep")
        (files / os.fsdecode(b"caf\xe9\n.txt")).write_text("odd")
        (files / "folder").symlink_to(outside)
        (files / "hard").hardlink_to(key)
        os.mkfifo(files / "pipe")
        (files / "soft").symlink_to(key)

    link, notes = end(script)
    assert link.files == {"caf__.txt": b"odd", "a/b/deep.txt": b"deep"}
    assert notes == [
        "Not kept: folder, since it is a link, and links are not followed.",
        "Not kept: hard, since it is a hard link, and links are not followed.",
        "Not kept: pipe, since it is a pipe, a socket or a device.",
        "Not kept: soft, since it is a link, and links are not followed.",
    ]
    link, [note] = end(lambda files: files.rmdir() or files.symlink_to(outside))
    assert (link.files, key.read_text()) == ({}, "private") and "files/, since it is a link" in note
    assert "must be a folder" in end(lambda files: files.rmdir() or files.touch())[1][0]


def test_a_file_that_is_swapped_after_it_was_found_is_not_opened(tmp_path):
    (tmp_path / "report").touch()
    [found] = finding.find(tmp_path, print)
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "pipe").replace(found.path)
    with pytest.raises(OSError, match="taken its place"):
        found.open()


def test_going_past_a_limit_is_said_and_keeps_what_fits(end, monkeypatch):
    def script(files):
        with (files / "0 huge").open("wb") as huge:
            huge.truncate(200 * 2**20 + 1)
        for number in range(125):
            (files / f"{number:03}").touch()

    link, notes = end(script)
    assert list(link.files) == [f"{number:03}" for number in range(100)]
    assert notes[0] == "Not kept: 0 huge, since it would go past the limit of 200 MB for a job's files."
    assert notes[20:] == ["Not kept: 6 more, since it would go past the limit of 100 files for a job."]
    monkeypatch.setattr(finding, "MOST_ENTRIES", 5)
    assert "the rest of files/, since it is past the limit of 5 entries" in end(script)[1][0]


def test_no_request_is_made_without_files_or_to_an_old_server(end):
    for script in (lambda files: None, lambda files: files.rmdir()):
        link, notes = end(script)
        assert (link.offers, notes) == (0, [])
    link, notes = end(lambda files: (files / "report").touch(), ticket="")
    assert (link.offers, notes) == (0, ["Not kept: report, since this server is too old to keep files."])


def test_a_file_that_is_always_cut_off_holds_up_neither_the_others_nor_the_result(tmp_path, monkeypatch):
    monkeypatch.setattr(sending, "PAUSE_SECONDS", 0)
    for name in ("cut", "next"):
        (tmp_path / name).touch()
    attempt = sending.Sending(link := Link(), 1, "ticket")
    attempt.send_all(tmp_path)
    assert (list(link.files), attempt.delay) == (["next"], "Sending cut failed. Broken pipe.")
