import io
import os

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError, call_command

from core import storage
from jobs import tasks
from jobs.models import Package
from jobs.packages import publishing
from jobs.packages import storage as packages
from orchestrator_site import environment
from orchestrator_site.server import storage as start_up
from tenants.models import Alert
from tests.support.browser import signed_in
from tests.support.job_files import leave
from tests.support.packages import package

KEYS = {"ACCESS_KEY": "a", "SECRET_KEY": "s"}


def in_bucket():
    return [*storage.bucket().names("packages"), *storage.bucket().names("job-files")]


def test_settings_that_cannot_work_are_refused_by_name(monkeypatch):
    def read(**given):
        variables = {f"ORCHESTRATOR_S3_{name}": value for name, value in given.items()}
        with monkeypatch.context() as patch:
            patch.setattr(os, "environ", variables)
            return environment.bucket()

    for given, cause in [
        (KEYS, "set ORCHESTRATOR_S3_BUCKET"),
        ({"BUCKET": "files/../x", **KEYS}, "set ORCHESTRATOR_S3_BUCKET"),
        ({"BUCKET": "files", "ACCESS_KEY": "a"}, "also needs ORCHESTRATOR_S3_SECRET_KEY"),
        ({"BUCKET": "files", "ENDPOINT": "http://127.0.0.1"}, "also needs ORCHESTRATOR_S3_ACCESS_KEY"),
        ({"BUCKET": "files", "ENDPOINT": "127.0.0.1:9000", **KEYS}, "ENDPOINT must be a URL"),
        ({"BUCKET": "files", "ENDPOINT": "http://a:s@127.0.0.1", **KEYS}, "with no keys"),
        ({"BUCKET": "files", "REGION": "eu west", **KEYS}, "REGION must look like"),
    ]:
        with pytest.raises(ImproperlyConfigured, match=cause):
            read(**given)
    assert read() is None
    options = read(BUCKET="s3://files/a/b/", **KEYS)
    assert (options["bucket_name"], options["location"]) == ("files", "a/b")


@pytest.mark.slow
def test_earlier_files_are_read_then_moved_and_then_swept(
    clock, world, job, s3, settings, monkeypatch, on_disk, capsys
):
    def contents():
        answer = world.api().get(f"/api/v1/job-files/{file.pk}/download/")
        with packages.read(first) as stored:
            return answer.getvalue(), stored.read()

    zipped = package().read()
    first, file = publishing.publish(world.actor, io.BytesIO(zipped))[0], leave(job)
    s3.switch_on(settings, monkeypatch)
    start_up.check()
    second = publishing.publish(world.actor, package(version="2"))[0]
    assert (contents(), len(on_disk()), in_bucket()) == ((b"report", zipped), 2, [packages.name_of(second)])

    call_command("move_files")
    assert capsys.readouterr().out.endswith("/ours: 2.\n")
    assert (contents(), on_disk(), len(in_bucket())) == ((b"report", zipped), [], 3)

    job.delete()
    publishing.delete_package(world.actor, first)
    tasks.remove_unused_packages()
    assert len(in_bucket()) == 3
    clock.advance(hours=2)
    with storage.read("owner") as mark:
        storage.save("owner", io.BytesIO(mark.read() + b"another"))
    tasks.remove_unused_packages()
    assert len(in_bucket()) == 3
    assert "Another installation uses" in Alert.objects.get().message
    storage.delete("owner")
    tasks.remove_unused_packages()
    assert in_bucket() == [packages.name_of(second)]


@pytest.mark.slow
def test_an_outage_and_a_wrong_bucket_are_named_and_cost_nothing(world, api, job, s3, settings, monkeypatch):
    earlier = leave(job, "earlier")
    s3.switch_on(settings, monkeypatch)
    later, pages = leave(job, "later"), signed_in(world.admin)
    url = f"/api/v1/job-files/{later.pk}/download/"
    s3.stop()
    monkeypatch.setattr("botocore.endpoint.time.sleep", lambda seconds: None)

    start_up.check()
    assert api.get(url).json()["code"] == "storage_unavailable"
    assert api.post("/api/v1/packages/", {"file": package()}, format="multipart").status_code == 503
    form = {"file": package(), "folder": world.folder.pk}
    assert "Nothing was published" in pages.post("/admin/jobs/package/upload/", form).text
    page = pages.get(f"/admin/jobs/job/{job.pk}/file/?id={later.pk}", follow=True)
    assert "cannot use its storage, the bucket" in page.text
    with pytest.raises(CommandError, match="Could not connect"):
        call_command("move_files")
    tasks.remove_unused_packages()
    assert "Could not connect" in Alert.objects.get().message
    assert api.get(f"/api/v1/job-files/{earlier.pk}/download/").getvalue() == b"report"
    s3.start()
    assert (api.get(url).getvalue(), Package.objects.count()) == (b"report", 0)

    s3.switch_on(settings, monkeypatch, ORCHESTRATOR_S3_BUCKET="misspelt")
    assert "NoSuchBucket" in api.get(url).json()["detail"]
    with pytest.raises(ImproperlyConfigured, match="NoSuchBucket"):
        start_up.check()
