import pytest

from jobs import actions
from tests.support.job_files import s3  # noqa: F401 - a fixture


@pytest.fixture(autouse=True)
def on_disk(settings, tmp_path):
    """Returns the stored files that are in the data folder."""
    settings.ORCHESTRATOR_HOME = tmp_path
    return lambda: sorted(path for path in tmp_path.glob("*/**/*") if path.is_file())


@pytest.fixture
def job(world):
    actions.start_jobs(world.actor, world.process())
    return world.take(world.robot())
