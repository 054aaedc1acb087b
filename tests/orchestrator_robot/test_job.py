import time

import pytest

from orchestrator_robot import Job, OrchestratorError, jobfolder
from tests.support.programs import free_port


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """As an agent prepares it."""
    folder = jobfolder.JobFolder(tmp_path)
    folder.write_inputs({}, {})
    monkeypatch.setenv(jobfolder.VARIABLE, str(tmp_path))
    return folder


def test_outputs_add_up_across_job_objects_and_past_a_refused_value(folder):
    job = Job()
    job.output(first=1)
    Job().output(second=2)
    with pytest.raises(TypeError, match="cannot be sent as JSON"):
        job.output(spoilt=object())
    job.output(third=3)
    assert folder.read_outputs() == {"first": 1, "second": 2, "third": 3}


@pytest.mark.parametrize("jump", [0, 48, -48])
def test_a_script_waits_a_day_for_a_server_whatever_its_clock_does(folder, clock, monkeypatch, caplog, jump):
    monkeypatch.setenv("ORCHESTRATOR_URL", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("ORCHESTRATOR_TOKEN", "token")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    hours = []

    def an_hour_passes(seconds):
        assert len(hours) < 48, "it never gives up"
        clock.advance(hours=1 if hours else 1 + jump)
        hours.append(3600)

    monkeypatch.setattr(time, "monotonic", lambda: sum(hours))
    monkeypatch.setattr(time, "sleep", an_hour_passes)
    with pytest.raises(OrchestratorError, match=r"Cannot reach .* Gave up after 24 hours\."):
        Job().queue(1).claim()
    assert len(hours) == 24
    assert caplog.text.count("Trying again") == 1
