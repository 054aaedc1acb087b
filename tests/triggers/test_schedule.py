import json
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from tests.support.time import utc
from triggers import cron
from triggers.progress import preview
from triggers.schedule import Schedule


def cases(name):
    lines = (Path(__file__).parent / "cases" / name).read_text().splitlines()
    return [pytest.param(case, id=f"{case['cron']} {case['tz']}") for case in map(json.loads, lines)]


@pytest.mark.parametrize("case", cases("quartz.jsonl") + cases("clock_changes.jsonl"))
def test_next_runs(case):
    schedule = Schedule(cron.parse(case["cron"]), ZoneInfo(case["tz"]))
    assert preview(schedule, utc(case["after"]), 5) == [utc(run) for run in case["next"]]
