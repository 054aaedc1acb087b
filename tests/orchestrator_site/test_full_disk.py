import errno
import os

import pytest
from django.core.files.uploadhandler import MemoryFileUploadHandler

from jobs.models import Package
from tests.support.browser import signed_in
from tests.support.packages import package


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EDQUOT])
def test_an_upload_to_a_full_disk_is_told_why_it_failed(world, monkeypatch, caplog, number):
    def full(*arguments):
        raise OSError(number, os.strerror(number))

    api, browser = world.api(), signed_in(world.admin)
    api.raise_request_exception = browser.raise_request_exception = False
    monkeypatch.setattr(MemoryFileUploadHandler, "receive_data_chunk", full)

    answer = api.post("/api/v1/packages/", {"file": package()}, format="multipart")
    page = browser.post("/admin/jobs/package/upload/", {"file": package(), "folder": world.folder.pk})

    for each in (answer, page):
        assert (each.status_code, each["Retry-After"]) == (503, "30")
        assert "disk is full" in each.text
    assert answer.json()["code"] == "disk_full"
    assert "disk is full" in caplog.text

    monkeypatch.undo()
    monkeypatch.setattr(os, "fsync", full)
    answer = api.post("/api/v1/packages/", {"file": package()}, format="multipart")
    assert (answer.status_code, answer.json()["code"]) == (503, "storage_unavailable")
    assert os.strerror(number) in answer.json()["detail"]
    assert not Package.objects.exists()
