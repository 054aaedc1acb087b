import os
import time
from types import SimpleNamespace

import pytest

from orchestrator_robot.agent import watched_folder
from orchestrator_robot.agent.watched_folder import WatchedFolder


@pytest.fixture
def after(monkeypatch):
    """`after(seconds, folder)` looks so much later, and returns the names of the files that it reports."""
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(watched_folder, "time", clock)

    def look(seconds, folder):
        clock.now += seconds
        found = folder.look()
        folder.note_reported(found.files, was_all=found.readable)
        return [file.name for file in found.files if not file.was_there]

    return look


def test_a_file_is_reported_once_it_has_rested_for_long_enough(tmp_path, after):
    folder = WatchedFolder(str(tmp_path), "*", 5, None)
    for text in ("a", "ab", "abc"):
        (tmp_path / "slow.csv").write_text(text)
        assert (after(60, folder), folder.look().changing) == ([], ["slow.csv"])

    assert [after(4, folder), after(1, folder), after(60, folder)] == [[], ["slow.csv"], []]


@pytest.mark.parametrize(
    ("pattern", "wanted"),
    [("*.csv", ["A.CSV", "releve\u0301.csv"]), ("relevé*", ["releve\u0301.csv"]), (".*", [".a.csv"])],
)
def test_which_names_match(tmp_path, pattern, wanted):
    for name in ("A.CSV", "releve\u0301.csv", ".a.csv", "~$a.csv", "a.csv.part"):
        (tmp_path / name).touch()
    (tmp_path / "folder.csv").mkdir()
    assert sorted(WatchedFolder(str(tmp_path), pattern, 5, None).look().changing) == wanted


def test_an_old_file_is_new_if_it_is_moved_in_after_the_first_look(tmp_path, after):
    (tmp_path / "there.csv").touch()
    folder = WatchedFolder(str(tmp_path), "*.csv", 0, time.time() + 60)
    assert after(1, folder) == []

    (tmp_path / "moved.part").touch()
    os.utime(tmp_path / "moved.part", (1, 1))
    (tmp_path / "moved.part").rename(tmp_path / "moved.csv")
    assert after(1, folder) + after(1, folder) == ["moved.csv"]


@pytest.mark.skipif(os.name != "posix", reason="Windows has no such names, and links need a privilege.")
@pytest.mark.parametrize(
    ("name", "why"), [("loop", "it cannot be read"), ("\udcff", "its name is not valid")]
)
def test_one_bad_file_holds_up_no_other(tmp_path, name, why):
    (tmp_path / name).symlink_to(tmp_path / name)
    (tmp_path / "good").touch()
    look = WatchedFolder(str(tmp_path), "*", 5, None).look()
    assert (look.changing, why in look.problem) == (["good"], True)


def test_more_files_than_the_limit_are_a_problem_and_none_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(watched_folder, "MOST_FILES", 2)
    folder = WatchedFolder(str(tmp_path), "*.csv", 0, None)
    for name in ("a.csv", "b.csv", "other.txt"):
        (tmp_path / name).touch()
    assert folder.look().problem == ""

    (tmp_path / "c.csv").touch()
    look = folder.look()
    assert (look.files, "which is the limit" in look.problem) == ([], True)
