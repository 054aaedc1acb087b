import errno
import hashlib
import os
import time
from urllib.parse import quote

from django.db import connection

from core import storage
from jobs import actions, logs, tasks
from jobs.models import JobFile, Robot, Secret
from jobs.robots.machine_keys import issue_key
from orchestrator_site import retention
from tenants.models import Folder
from tests.support.agents import Agent
from tests.support.browser import signed_in
from tests.support.job_files import PNG, leave


def working_agent(world, **process):
    actions.start_jobs(world.actor, world.process(**process))
    agent = Agent(issue_key(world.actor, world.machine()))
    return agent, agent.take()


def about(agent, name, content):
    return {"ticket": agent.job["files_ticket"], "name": name, "sha256": hashlib.sha256(content).hexdigest()}


def send(agent, name, content=b"x", **instead):
    headers = {
        f"X-File-{key}": quote(value) for key, value in (about(agent, name, content) | instead).items()
    }
    url = f"/api/robot/jobs/{agent.job['id']}/files/"
    return agent.client.post(url, content, content_type="application/octet-stream", headers=headers)


def offer(agent, name, size=1):
    return agent.post(f"jobs/{agent.job['id']}/files/offer", size=size, **about(agent, name, b"x"))


def listed(api, job):
    return api.get(f"/api/v1/jobs/{job.pk}/files/").json()["results"]


def test_a_file_is_stored_once_under_a_safe_name_and_outside_any_transaction(
    world, api, on_disk, monkeypatch
):
    agent, job = working_agent(world, secrets=[world.create(Secret, name="BANK", value="open-sesame")])
    depths, save, outside = [], storage.save, len(connection.atomic_blocks)
    monkeypatch.setattr(storage, "save", lambda *a: depths.append(len(connection.atomic_blocks)) or save(*a))
    assert offer(agent, "März/ü 1.txt").json() == {"wanted": True}
    for name in ("März/ü 1.txt", "März/ü 1.txt", "/../a\r\n\\b\u202e", "open-sesame.txt"):
        assert send(agent, name).status_code == 200
    assert send(agent, "empty", b"").status_code == 200
    assert send(agent, "damaged", sha256="0" * 64).json()["code"] == "damaged"

    assert offer(agent, "März/ü 1.txt").json() == {"wanted": False}
    files = listed(api, job)
    assert [file["name"] for file in files] == ["März/ü 1.txt", "_/_/a___b_", "********.txt", "empty"]
    assert [api.get(file["url"]).getvalue() for file in files] == [b"x", b"x", b"x", b""]
    assert (len(on_disk()), depths) == (4, [outside] * 4)


def test_the_server_holds_a_job_to_its_limits(world):
    agent, job = working_agent(world)
    leave(job, content=b"12")
    assert offer(agent, "fits", 200 * 2**20 - 2).json() == {"wanted": True}
    assert "limit of 200 MB" in offer(agent, "big", 200 * 2**20 - 1).json()["detail"]
    JobFile.objects.bulk_create(JobFile(job=job, start=1, name=f"{n}", size=0) for n in range(98))
    assert send(agent, "last").status_code == 200
    assert "limit of 100 files" in send(agent, "one more").json()["detail"]
    assert send(agent, "last").status_code == 200


def test_each_start_adds_its_files_and_only_its_own_machine_may(world, api):
    first, job = working_agent(world)
    first.report("finish", exit_code=0, suspended=True)
    actions.resume_job(world.actor, job)
    second = Agent(issue_key(world.actor, world.machine()))
    second.take()
    send(second, "report", b"later")
    send(first, "report", b"earlier")
    assert send(second, "other", ticket=first.job["files_ticket"]).status_code == 404
    assert [(file["start"], file["size"]) for file in listed(api, job)] == [(2, 5), (1, 7)]

    def add_note():
        return first.post(
            f"jobs/{job.pk}/files/notes", ticket=first.job["files_ticket"], text="late\n"
        ).json()

    assert add_note() == {"taken": False}
    second.report("progress", log="own\n")
    second.report("finish", exit_code=0)
    assert add_note() == add_note() == {"taken": True}
    assert logs.read(job)[0] == "own\n\nlate\n"


def test_files_download_as_attachments_and_only_real_images_are_shown(world, api, job):
    script = b"<svg xmlns='http://www.w3.org/2000/svg'><script>alert(1)</script></svg>"
    files = [leave(job, "shot", PNG), *(leave(job, f'<b>"é.{end}', script) for end in ("svg", "html", "png"))]
    pages = signed_in(world.admin)
    for file in files:
        in_page = pages.get(f"/admin/jobs/job/{job.pk}/file/?id={file.pk}")
        for answer in (in_page, api.get(f"/api/v1/job-files/{file.pk}/download/")):
            assert answer.getvalue() == (PNG if file is files[0] else script)
            assert answer["Content-Type"] == ("image/png" if file is files[0] else "application/octet-stream")
            assert answer["Content-Disposition"].startswith("attachment;")
            assert answer["X-Content-Type-Options"] == "nosniff"
            assert answer["Content-Security-Policy"].startswith("sandbox;")
    page = pages.get(f"/admin/jobs/job/{job.pk}/change/").text
    assert (page.count('class="job-image"'), page.count("&lt;b&gt;&quot;é."), '<b>"é' in page) == (
        1,
        3,
        False,
    )


def test_the_page_says_when_an_agent_cannot_send_files(world):
    pages, url = signed_in(world.admin), f"/admin/jobs/job/{working_agent(world)[1].pk}/change/"
    assert "too old to send" in pages.get(url).text
    Robot.objects.update(watches_files=True)
    assert "too old to send" not in pages.get(url).text


def test_only_those_who_may_read_the_jobs_data_get_its_files(world, other_world, job):
    file = leave(job, "salaries.csv")
    visitors = [
        (world, world.user("operator"), 200),
        (world, world.user("auditor"), 403),
        (world, world.user("administrator", world.create(Folder)), 404),
        (other_world, other_world.user("administrator"), 404),
    ]
    for home, user, status in visitors:
        api, pages = home.api(user), signed_in(user)
        answers = [
            api.get(f"/api/v1/jobs/{job.pk}/files/"),
            api.get(f"/api/v1/job-files/{file.pk}/download/"),
            pages.get(f"/admin/jobs/job/{job.pk}/file/?id={file.pk}"),
        ]
        assert [answer.status_code for answer in answers] == [status] * 3
        assert [answer.getvalue() == b"report" for answer in answers[1:]] == [status == 200] * 2
        assert ("salaries" in pages.get(f"/admin/jobs/job/{job.pk}/change/").text) == (status == 200)


def test_files_leave_storage_with_their_job_and_nothing_else_does(clock, world, job, on_disk):
    leave(job)
    world.finish(job)
    [expiring] = on_disk()
    kept = working_agent(world)[1]
    leave(kept)
    (expiring.parent / "someone's notes").touch()
    clock.advance(days=world.tenant.retention_days + 1)
    retention.remove_expired()
    before = on_disk()
    for path in before:
        os.utime(path, (time.time(), time.time()))  # as if just stored, with its row still to come
    tasks.remove_unused_packages()
    assert on_disk() == before
    for path in before:
        os.utime(path, (0, 0))
    tasks.remove_unused_packages()
    assert set(before) - set(on_disk()) == {expiring}


def test_a_full_disk_and_a_lost_file_are_named(world, api, on_disk, monkeypatch):
    agent, job = working_agent(world)
    send(agent, "kept")

    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    answer = send(agent, "refused")
    assert (answer.status_code, answer.json()["code"]) == (503, "storage_unavailable")
    assert "the data folder: No space left on device" in answer.json()["detail"]
    [file], [path] = listed(api, job), on_disk()
    path.unlink()
    assert (api.get(file["url"]).status_code, api.get(file["url"]).json()["code"]) == (404, "file_lost")
