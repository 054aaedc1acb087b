import json
import subprocess
import sys

import pytest

from tests.released.release import RELEASES
from tests.support import migrated
from tests.support.programs import ROOT
from tests.support.server import environment


@pytest.mark.slow
def test_the_sample_data_of_the_next_release_can_be_made_with_todays_code(tmp_path):
    env = environment(
        DJANGO_SETTINGS_MODULE="orchestrator_site.settings",
        ORCHESTRATOR_HOME=tmp_path / "home",
        PYTHONPATH=ROOT,
    )
    (tmp_path / "home").mkdir(mode=0o700)
    migrated.copy_sqlite(tmp_path / "home" / "orchestrator.sqlite3")
    script = ROOT / "tests" / "released" / "making" / "sample_data.py"

    subprocess.run([sys.executable, script, tmp_path / "made"], env=env, check=True, timeout=300)

    facts = json.loads((tmp_path / "made" / "facts.json").read_text())
    assert facts["runs"] == RELEASES[-1].read("sqlite/facts.json")["runs"]
