import pytest

from tenants.models import AuditEntry
from triggers.after.models import AfterTrigger
from triggers.http.models import ApiTrigger

JOBS = "/odata/Jobs/UiPath.Server.Configuration.OData"


@pytest.fixture
def start(world, api):
    key = str(world.process(name="Pay").key)
    return lambda **info: api.post(f"{JOBS}.StartJobs", {"startInfo": {"ReleaseKey": key, **info}})


def test_each_strategy_makes_its_jobs(world, start, ok):
    one, two = world.robot(account="one"), world.robot(account="two")

    def aims(**info):
        ids = [job["Id"] for job in ok(start(**info))["value"]]
        return [(job.for_robot, job.for_account) for job in world.jobs(pk__in=ids)]

    assert aims() == [(None, None)]
    assert set(aims(Strategy="All")) == {(one, None), (two, None)}
    assert aims(Strategy="Specific", RobotIds=[two.pk], JobsCount=0) == [(two, None)]
    assert aims(Strategy="ModernJobsCount", JobsCount=2, RobotIds=[two.pk]) == [(None, two.account)] * 2
    assert AuditEntry.objects.filter(action="start").count() == 4


@pytest.mark.parametrize(
    "info",
    [
        {"JobsCount": 10_001},
        {"JobsCount": 0, "Strategy": "ModernJobsCount"},
        {"Strategy": "All"},
        {"StopProcessExpression": "60"},
        {"ReleaseKey": "Pay"},
    ],
    ids=lambda info: next(iter(info)),
)
def test_a_start_that_cannot_be_honoured_makes_nothing(world, start, refused, info):
    assert next(iter(info)) in refused(start(**info))
    assert world.jobs() == []


def test_stopping_many_passes_over_a_job_that_has_ended(world, api, start, ok):
    ids = [job["Id"] for job in ok(start(JobsCount=3))["value"]]
    robot = world.robot()
    world.finish(world.take(robot))
    world.take(robot)
    ok(api.post(f"{JOBS}.StopJobs", {"jobIds": ids, "strategy": "2"}))
    assert [job.state for job in world.jobs()] == ["successful", "terminating", "stopped"]


def test_a_suspended_job_is_resumed(world, api, start, ok):
    [job] = ok(start())["value"]
    world.finish(world.take(world.robot()), suspended=True)
    assert ok(api.post(f"{JOBS}.ResumeJob", {"jobKey": job["Key"]}))["State"] == "Resumed"


def test_a_job_of_an_api_or_after_trigger_is_not_said_to_come_from_a_queue(clock, world, api):
    called = world.create(ApiTrigger, name="Orders", slug="orders", process=world.process())
    world.create(AfterTrigger, name="Next", process=world.process(), after=[called])
    assert api.post("/org/tenant/orchestrator_/t/Shared/orders?$callMode=FireAndForget").status_code == 200
    world.finish(world.take(world.robot()))
    clock.tick()

    assert [job["SourceType"] for job in api.get("/odata/Jobs").json()["value"]] == [
        "HttpTrigger",
        "IntegrationTrigger",
    ]
    assert api.get("/odata/Jobs?$filter=SourceType eq 'Queue'").json()["value"] == []
