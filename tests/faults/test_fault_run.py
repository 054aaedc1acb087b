import pytest
from django.conf import settings

from tests.faults import checker
from tests.faults.run import Plan, run

pytestmark = pytest.mark.slow

KIND = {"sqlite": "up", "postgresql": "cluster"}[settings.TEST_DATABASE]


def test_every_promise_holds_through_one_fault_of_each_kind(tmp_path):
    outcome = run(KIND, tmp_path, Plan(pace=0, long=False))

    assert checker.violations(outcome.evidence) == []
    if outcome.impossible:
        pytest.skip(f"The other faults passed, but these were not injected: {outcome.impossible}")


def test_the_checker_fails_when_the_guards_are_removed(tmp_path):
    evidence = run(KIND, tmp_path, Plan(faults=0, unguarded=True)).evidence

    found = checker.violations(evidence)
    assert any("fired 2 times" in violation for violation in found)
    assert any("held the lock together" in violation for violation in found)
