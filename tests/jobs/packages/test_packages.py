import io
import os
import uuid
import zipfile

import pytest

from jobs import actions
from jobs.models import Package, Process
from jobs.packages import storage
from jobs.robots import machine_keys
from jobs.start_payload import briefing_for
from tenants.models import AuditEntry, Folder
from tests.jobs.packages.stored import path_of
from tests.support.packages import manifest, package, zipped
from tests.support.world import api_with


def upload(api, file, **fields):
    return api.post("/api/v1/packages/", {"file": file, **fields}, format="multipart")


def publish(api, version, **options):
    response = upload(api, package(version=version, **options))
    assert response.status_code == 201, response.data
    return response.data["id"]


def in_use():
    process = Process.objects.get(name="greeter")
    return process.package.version, process.pinned


def change(api, **values):
    return api.patch(f"/api/v1/processes/{Process.objects.get().pk}/", values)


def started(world, **options):
    actions.start_jobs(world.actor, Process.objects.get(), **options)
    return world.take(world.robot())


def test_publishing_makes_a_process_that_follows_the_highest_version(api):
    for version in ("1.9", "1.10", "1.9.1"):
        publish(api, version)
    assert in_use() == ("1.10", False)
    assert Process.objects.get().command == ["python", "main.py"]
    moved = AuditEntry.objects.get(object_type="process", action="update")
    assert (moved.before, moved.after) == ({"package": "greeter 1.9"}, {"package": "greeter 1.10"})


def test_a_process_goes_back_stays_pinned_and_follows_again(api):
    first = publish(api, "1")
    publish(api, "2")
    change(api, package=first)
    publish(api, "3")
    assert in_use() == ("1", True)
    change(api, pinned=False)
    assert in_use() == ("3", False)


def test_an_existing_process_of_its_name_takes_the_package(world, api):
    world.process(name="greeter", priority=70)
    publish(api, "1")
    assert (in_use(), Process.objects.get().priority) == (("1", False), 70)


@pytest.mark.parametrize("name", ["Invoice-Reader", "invoice_reader", "invoice.reader"])
def test_another_spelling_of_its_name_is_the_same_package(api, name):
    publish(api, "1", name="invoice-reader")
    assert upload(api, package("print('other')", version="1", name=name)).status_code == 409
    publish(api, "2", name=name)
    assert str(Process.objects.get().package) == "invoice-reader 2"


def test_the_command_of_a_package_cannot_be_overridden(api):
    publish(api, "1")
    assert "package sets the command" in change(api, command=["other"]).data["command"][0]


def test_a_version_is_published_once(api):
    content = package().read()
    assert [upload(api, io.BytesIO(content)).status_code for _ in range(2)] == [201, 200]
    other = upload(api, package("print('other')", version="1.0.0"))
    assert other.status_code == 409
    assert "Raise the version" in other.data["detail"]


def test_a_refused_version_leaves_no_file(api, settings, tmp_path):
    settings.ORCHESTRATOR_HOME = tmp_path
    answers = [upload(api, package(f"print({number})")).status_code for number in range(3)]
    assert answers == [201, 409, 409]
    assert list((tmp_path / "packages").iterdir()) == [path_of(Package.objects.get())]


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (io.BytesIO(b"not a zip"), "corrupt"),
        (zipped({"pyproject.toml": manifest(version="2"), "../x": ""}), "outside the package's folder"),
        (zipped({"main.py": ""}), "no pyproject.toml"),
        (package(version="2", settings="comand = 1"), "comand is not a setting"),
        (package(version="2", settings=f"arguments = {{text = '{'x' * 600_000}'}}"), "500 KB"),
    ],
)
def test_a_bad_upload_names_its_cause_and_leaves_the_earlier_version(api, file, cause):
    publish(api, "1")
    response = upload(api, file)
    assert response.status_code == 400
    assert cause in response.data["file"][0]
    assert (in_use(), Package.objects.count()) == (("1", False), 1)


def test_only_an_administrator_of_the_folder_publishes(world):
    finance = world.create(Folder)
    assert upload(world.api(world.user("operator")), package()).status_code == 403
    local = world.api(world.user("administrator", finance))
    assert upload(local, package()).status_code == 403
    assert upload(local, package(), folder=finance.pk).status_code == 201


def test_a_process_cannot_use_the_package_of_another_folder(world, api):
    body = {"name": "Copy", "folder": world.create(Folder).pk, "package": publish(api, "1")}
    assert "process's folder" in api.post("/api/v1/processes/", body).data["package"][0]


def test_a_job_records_its_version_and_gets_arguments_over_the_manifests(world, api):
    publish(api, "1", settings="arguments = {a = 1, b = 1, c = 1}")
    change(api, input_arguments={"b": 2, "c": 2})
    job = started(world, input_arguments={"c": 3})
    publish(api, "2")
    shown = api.get(f"/api/v1/jobs/{job.pk}/").data
    assert (shown["package_version"], shown["input_arguments"]) == ("1", {"a": 1, "b": 2, "c": 3})


def test_a_resumed_job_keeps_its_version(world, api):
    first = publish(api, "1")
    world.finish(job := started(world), suspended=True)
    publish(api, "2")
    assert api.delete(f"/api/v1/packages/{first}/").status_code == 409
    actions.resume_job(world.actor, job)
    assert briefing_for(world.take(world.robot()))["package"]["version"] == "1"


def test_a_machine_downloads_only_the_package_of_a_job_that_it_runs(world, api):
    publish(api, "1")
    job = started(world)

    def download(machine):
        key = machine_keys.issue_key(world.actor, machine)
        return api_with(key).get(f"/api/robot/jobs/{job.pk}/package/")

    assert download(job.robot.machine).getvalue() == path_of(job.package).read_bytes()
    assert download(world.machine()).status_code == 404


def test_deleting_an_unused_version_frees_its_file(api):
    ids = [publish(api, version, script=f"# {uuid.uuid4()}") for version in ("1", "2")]
    files = [path_of(Package.objects.get(pk=pk)) for pk in ids]
    assert [api.delete(f"/api/v1/packages/{pk}/").status_code for pk in ids] == [204, 409]
    for file in files:
        os.utime(file, (0, 0))
    storage.remove_unused_files()
    assert [file.exists() for file in files] == [False, True]


def test_an_oversized_upload_names_the_limit_and_leaves_the_earlier_version(api):
    publish(api, "1")
    with zipfile.ZipFile(file := package(version="2"), "a") as big:
        big.writestr("zeros", "")
        big.getinfo("zeros").file_size = 1024**3
    file.seek(0)
    assert "limit of 1 GB" in upload(api, file).data["file"][0]
    assert (in_use(), Package.objects.count()) == (("1", False), 1)
