"""The requests that the UiPathOrch PowerShell module sends. A test is named for its commands."""

import uuid
from urllib.parse import quote
from xml.etree import ElementTree

import pytest

from jobs import actions
from jobs.models import Variable
from jobs.packages.publishing import publish
from queues import claiming
from queues.models import QueueItem
from tenants.models import Folder
from tests.support.packages import package
from triggers.models import Trigger

ROOT = "/acme/Default/odata"
DO = "UiPath.Server.Configuration.OData."


@pytest.fixture
def rows(api, ok):
    """Every list is asked for in pages, with its query appended as text."""

    def get(path, query=""):
        return ok(api.get(f"{ROOT}/{path}?$top=1000&$skip=0{quote(query, safe='&=$')}"))["value"]

    return get


@pytest.fixture
def send(api, ok):
    return lambda method, path, body=None: ok(getattr(api, method)(f"{ROOT}/{path}", body))


@pytest.mark.parametrize(
    "root", ["", "/Default", "/acme/Default", "/acme/odata", "/odata/Default", "/acme/a/b/orchestrator_"]
)
def test_the_root_may_be_written_in_any_way(world, api, ok, refused, root):
    page = ok(api.get(f"{root}/odata/Folders"))

    assert page["@odata.context"] == f"http://testserver{root}/odata/$metadata#Folders"
    assert ok(api.get(f"{root}/api/FoldersNavigation/GetFoldersForCurrentUser"))["Count"] == 1
    refused(api.get(f"{root}/odata/PersonalWorkspaces"), 404, 1002)


def test_json_names_its_character_set(world, api):
    for path in (f"{ROOT}/Folders", f"{ROOT}/Folders(0)", "/api/v1/folders/", "/api/v1/nowhere/", "/healthz"):
        assert api.get(path)["Content-Type"] == "application/json; charset=utf-8"


def test_dir_lists_folders_at_the_top(rows):
    [folder] = rows("Folders", "&$filter=ParentId eq null and FolderType eq 'Standard'")

    assert (folder["ParentId"], folder["FullyQualifiedNameOrderable"]) == (None, "Shared")
    assert rows("Folders", "&$filter=ParentId eq 5") == rows("Folders", "&$filter=IsPersonal") == []


def test_get_process(world, rows):
    world.process(name="Bare")
    publish(world.actor, package(name="packed", version="2.1"))

    bare, packed = rows("Releases", "&$expand=Environment,CurrentVersion,ReleaseVersions,EntryPoint")

    assert (bare["Environment"], bare["EntryPoint"], bare["CurrentVersion"]["VersionNumber"]) == (
        None,
        None,
        "0.0.0",
    )
    assert packed["ReleaseVersions"] == [packed["CurrentVersion"]]
    assert (packed["CurrentVersion"]["VersionNumber"], packed["CurrentVersion"]["ReleaseId"]) == (
        "2.1",
        packed["Id"],
    )
    assert len(rows(f"Releases/{DO}ListReleases", "&$filter=ProcessType eq '1'")) == 2
    assert "CurrentVersion" not in rows("Releases")[0]


def test_start_get_and_stop_job(clock, world, rows, send, api):
    start = {"ReleaseKey": str(world.process().key), "Strategy": "ModernJobsCount", "JobsCount": 2}
    first = send("post", f"Jobs/{DO}StartJobs", {"startInfo": start})["value"]
    clock.advance(seconds=1)
    second = send("post", f"Jobs/{DO}StartJobs", {"startInfo": start})["value"]
    world.take(robot := world.robot())

    def found(condition):
        query = f"&$filter=({condition})&$expand=Robot,Machine,Release&$orderby=Release/Name desc"
        return [job["Id"] for job in rows("Jobs", query)]

    assert found(f"BatchExecutionKey eq {second[0]['BatchExecutionKey']}") == [job["Id"] for job in second]
    assert found(f"BatchExecutionKey in ('{uuid.UUID(int=2**128 - 1)}', '{uuid.UUID(int=0)}')") == []
    assert found(f"(ProcessType eq 'Process') and (Robot/Id eq {robot.pk}) and (State eq '1')") == [
        first[0]["Id"]
    ]
    assert found("Robot/Type eq 'Unattended'") == [first[0]["Id"]]
    assert found("(SourceType eq '10') or (ProcessType eq 'TestAutomationProcess')") == []

    send("post", f"Jobs/{DO}StopJobs", {"strategy": "2", "jobIds": [second[0]["Id"]]})
    assert found("State eq '6'") == [second[0]["Id"]]
    assert api.get(f"{ROOT}/Jobs/$count", {"$filter": "State eq 'Pending'"}).text == "2"


def test_a_field_without_a_column_has_no_order(world, api, refused):
    assert "no order" in refused(api.get(f"{ROOT}/Jobs", {"$orderby": "BatchExecutionKey"}))
    assert "no order" in refused(api.get(f"{ROOT}/Folders", {"$filter": "ParentId gt 0"}))


def test_a_machine_has_a_key_that_finds_it(world, rows):
    world.robot(), world.robot()
    one, other = rows("Machines")

    assert one["Key"] != other["Key"]
    assert rows("Machines", f"&$filter=Key eq {other['Key']}") == [other]
    assert rows("Machines", f"&$filter=Key ne {uuid.uuid4()}") == [one, other]


def test_new_and_update_trigger(world, rows, send):
    robot, calendar = world.robot(), world.calendar()
    [listed] = rows(f"Robots/{DO}GetRobotsFromFolder(folderId={world.folder.pk})")
    new = {
        **{"Name": "Nightly", "Enabled": True, "StartStrategy": 1, "RuntimeType": "Unattended"},
        **{"ResumeOnSameContext": False, "RunAsMe": False, "ExternalJobKey": "", "TimeZoneId": "UTC"},
        **{"StartProcessCron": "0 0/1 * 1/1 * ? *", "StartProcessCronDetails": '{"advancedCron":"…"}'},
        **{"ReleaseId": world.process().pk, "CalendarId": calendar.pk, "UseCalendar": True},
        "ExecutorRobots": [{"Id": listed["Id"]}],
    }
    send("post", "ProcessSchedules", new)
    send("post", "ProcessSchedules", new | {"Name": "Items", "QueueDefinitionId": world.queue().pk})

    for shown in rows("ProcessSchedules"):
        send(
            "put",
            f"ProcessSchedules({shown['Id']})",
            shown | {"SpecificPriorityValue": 85, "JobPriority": None},
        )

    stored = Trigger.objects.values_list("account", "priority", "calendar", "robots")
    assert list(stored) == [(robot.account_id, 85, calendar.pk, None)] * 2


def test_robots_of_several_accounts_cannot_narrow_a_dynamic_trigger(world, api, refused):
    robots = [{"Id": world.robot(account=name).pk} for name in ("ann", "bob")]
    new = {
        "Name": "N",
        "ReleaseId": world.process().pk,
        "TimeZoneId": "UTC",
        "StartProcessCron": "0 0 9 * * ?",
    }

    answer = api.post(f"{ROOT}/ProcessSchedules", new | {"StartStrategy": 1, "ExecutorRobots": robots})

    assert "ExecutorRobots" in refused(answer)


def test_new_trigger_with_machine_robots(world, rows, send):
    robot, folder = world.robot(hostname="desk"), world.folder.pk
    elsewhere = world.robot(hostname="far")
    elsewhere.machine.folders.add(world.create(Folder, name="Elsewhere"))

    users = rows("Users", "&$expand=OrganizationUnits,UserRoles")
    assigned = "&$filter=((IsAssignedToFolder eq true) or (IsInherited eq true))"
    [machine] = rows(f"Folders/{DO}GetMachinesForFolder(key={folder})", assigned)
    [session] = rows(f"Sessions/{DO}GetMachineSessionRuntimesByFolderId(folderId={folder})")
    pairs = [
        {
            "RobotId": user["UnattendedRobot"]["RobotId"],
            "MachineId": machine["Id"],
            "SessionId": session["SessionId"],
        }
        for user in users
    ]
    new = {
        "Name": "N",
        "ReleaseId": world.process().pk,
        "TimeZoneId": "UTC",
        "StartProcessCron": "0 0 9 * * ?",
    }
    send("post", "ProcessSchedules", new | {"MachineRobots": pairs})

    assert (len(pairs), machine["Scope"]) == (2, "Default")
    stored = Trigger.objects.values_list("account", "machine", "hostname").get()
    assert stored == (robot.account_id, robot.machine_id, "desk")
    assert rows(f"Robots/{DO}GetConfiguredRobots", "&$expand=User")[0]["User"]["Id"] == users[0]["Id"]


def test_new_update_and_link_queue(world, rows, send, api, refused):
    unasked = {"StaleRetentionAction": "Delete", "StaleRetentionPeriod": 180}
    send("post", "QueueDefinitions", {"Name": "Löhne", **unasked})
    asked = {"Name": "Other", "StaleRetentionPeriod": 7}
    assert "StaleRetentionPeriod" in refused(api.post(f"{ROOT}/QueueDefinitions/{DO}CreateQueue", asked))
    [queue], other = rows("QueueDefinitions"), world.create(Folder, name="Other")

    send("put", f"QueueDefinitions({queue['Id']})", queue | {"Description": "One"})
    assert send("get", f"QueueDefinitions/{DO}GetQueue(id={queue['Id']})")["Description"] == "One"
    send("post", f"QueueDefinitions/{DO}EditQueue", queue | {"Description": "Two"})
    assert send("get", f"QueueDefinitions/{DO}GetByKey(identifier={queue['Key']})")["Description"] == "Two"

    def linked(**change):
        send("post", f"QueueDefinitions/{DO}ShareToFolders", {"QueueIds": [queue["Id"]], **change})
        folders = send("get", f"QueueDefinitions/{DO}GetFoldersForQueue(id={queue['Id']})")[
            "AccessibleFolders"
        ]
        return {folder["DisplayName"] for folder in folders}, rows("QueueDefinitions")[0]["FoldersCount"]

    assert linked(ToAddFolderIds=[other.pk, world.folder.pk]) == ({"Shared", "Other"}, 2)
    assert linked(ToRemoveFolderIds=[other.pk]) == ({"Shared"}, 1)


@pytest.fixture
def items(world, rows):
    """Three items, of which a robot's job has failed the first and holds the second."""
    queue = world.queue()
    world.add_items(queue, 3)
    actions.start_jobs(world.actor, world.process())
    job = world.take(world.robot(hostname="desk"))
    failed, held = claiming.claim(world.actor, queue), claiming.claim(world.actor, queue)
    claiming.set_result(world.actor, failed, "failed")
    QueueItem.objects.filter(pk__in=[failed.pk, held.pk]).update(job=job)

    def get(condition="Id gt 0"):
        options = "&$orderby=DeferDate desc&$expand=Robot,ReviewerUser&orderby=Id desc"
        return rows("QueueItems", f"&$filter=((QueueDefinitionId eq {queue.pk}) and ({condition})){options}")

    return get


def versions(*items):
    return [{"Id": item["Id"], "RowVersion": item["RowVersion"]} for item in items]


def test_get_queue_item(items, rows, django_assert_max_num_queries):
    with django_assert_max_num_queries(9):
        new, held, failed = items()

    assert (new["Robot"], held["Robot"]["Name"], held["ReviewerUser"]) == (None, "robot@desk", None)
    assert items(f"RobotId eq {held['Robot']['Id']}") == [held, failed]
    assert items("ReviewStatus eq '2'") == items("ReviewerUserId eq 1") == []
    assert rows(f"QueueItems/{DO}GetReviewers()", "&$filter=(Type eq 'DirectoryUser')") == []


def test_redo_queue_item(items, send, api, refused):
    [failed] = items("(Status eq '2') and (ReviewStatus eq '0' or ReviewStatus eq '1')")
    path, body = "QueueItems/UiPathODataSvc.SetItemReviewStatus", {"queueItems": versions(failed)}

    assert "Retried" in refused(api.post(f"{ROOT}/{path}", body | {"status": "Verified"}))
    assert send("post", path, body | {"status": "Retried"})["Success"]
    assert send("post", path, body | {"status": "Retried"})["FailedItems"] == [failed["Id"]]
    assert [item["Status"] for item in items(f"Key eq {failed['Key']}")] == ["New", "Retried"]


def test_remove_queue_item(world, items, send):
    new, held, failed = items()
    queue = QueueItem.objects.get(pk=new["Id"]).queue
    claiming.set_result(world.actor, claiming.claim(world.actor, queue), "successful")

    asked = [*versions(new, held, failed), {"Id": 0}]
    answer = send("post", "QueueItems/UiPathODataSvc.DeleteBulk", {"queueItems": asked})

    assert (answer["Success"], answer["FailedItems"]) == (False, [new["Id"], held["Id"], 0])
    assert "changed since it was read" in answer["Message"] and "in progress" in answer["Message"]
    assert [item["Status"] for item in items()] == ["Successful", "InProgress", "Deleted"]
    send("delete", f"QueueItems({new['Id']})")
    assert items()[0]["Status"] == "Deleted"


def test_add_calendar_date(rows, send):
    made = send("post", "Calendars", {"Name": "Works", "ExcludedDates": ["2027-05-03T00:00:00Z"]})
    [listed] = rows("Calendars", f"&$filter=Key eq {made['Key']}")
    dates = [*send("get", f"Calendars({listed['Id']})")["ExcludedDates"], "2027-05-31T00:00:00Z"]

    changed = send(
        "put", f"Calendars({listed['Id']})", {"Id": listed["Id"], "Name": "Works", "ExcludedDates": dates}
    )

    assert changed["ExcludedDates"] == dates


def test_the_metadata_describes_what_every_list_gives(world, items, api, rows, send):
    world.create(Variable, name="URL", value="https://erp.example")
    world.time_trigger(target="specific_robots", robots=[world.robot()], stop_after_seconds=60)
    edm = {"": "http://docs.oasis-open.org/odata/ns/edm"}
    schema = ElementTree.fromstring(api.get(f"{ROOT}/$metadata").content).find(".//Schema", edm)
    types = {DO + each.get("Name"): each for each in schema}
    plain = {
        "Edm.Int64": int,
        "Edm.Boolean": bool,
        "Edm.String": str,
        "Edm.Guid": str,
        "Edm.DateTimeOffset": str,
    }

    def check(value, kind):
        if kind.startswith("Collection("):
            for each in value:
                check(each, kind[len("Collection(") : -1])
        elif kind in plain:
            assert value is None or type(value) is plain[kind]
        elif value is not None and not types[kind].get("OpenType"):
            declared = {each.get("Name"): each.get("Type") for each in types[kind]}
            for name, inner in value.items():
                check(inner, declared[name])

    sets = {each.get("Name"): each.get("EntityType") for each in schema.iterfind(".//EntitySet", edm)}
    assert {each["name"] for each in send("get", "")["value"]} == sets.keys() >= {"Jobs", "QueueItems"}
    for name, kind in sets.items():
        links = ",".join(each.get("Name") for each in types[kind].iterfind("NavigationProperty", edm))
        listed = rows(name, f"&$expand={links}")
        assert api.get(f"{ROOT}/{name}/$count").text == str(len(listed)) != "0"
        check(listed, f"Collection({kind})")
