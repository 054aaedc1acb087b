import pytest

from orchestrator_robot import Job, jobfolder


def test_outputs_add_up_across_job_objects_and_past_a_refused_value(tmp_path, monkeypatch):
    folder = jobfolder.JobFolder(tmp_path)
    folder.write_inputs({}, {})
    monkeypatch.setenv(jobfolder.VARIABLE, str(tmp_path))
    job = Job()
    job.output(first=1)
    Job().output(second=2)
    with pytest.raises(TypeError, match="cannot be sent as JSON"):
        job.output(spoilt=object())
    job.output(third=3)
    assert folder.read_outputs() == {"first": 1, "second": 2, "third": 3}
