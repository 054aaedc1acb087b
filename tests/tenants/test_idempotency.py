from functools import partial

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from jobs import actions
from tenants import tasks
from tenants.models import RememberedRequest
from tests.support.threads import together

JOBS = "/api/v1/jobs/"


def post(api, url, body, key="one"):
    return api.post(url, body, headers={"Idempotency-Key": key})


def test_a_repeat_gets_the_first_answer_on_every_route_that_makes_work(world, api):
    queue, process, trigger = world.queue(), world.process(), world.time_trigger(count_jobs_by="none")
    requests = {
        JOBS: {"process": process.pk},
        f"{JOBS}bulk-start/": {"process": process.pk, "job_count": 2},
        f"/api/v1/time-triggers/{trigger.pk}/start/": {},
        f"/api/v1/queues/{queue.pk}/items/": {"content": {"n": 1}},
        f"/api/v1/queues/{queue.pk}/items/bulk/": {"items": [{"content": {"n": 2}}]},
        f"/api/v1/queues/{queue.pk}/claim/": {},
    }

    for url, body in requests.items():
        first, repeat = post(api, url, body, url), post(api, url, dict(reversed(body.items())), url)
        assert (repeat.status_code, repeat.content) == (first.status_code, first.content)
        assert repeat["Idempotent-Replayed"] == "true"

    assert len(world.jobs()) == 4
    counts = api.get(f"/api/v1/queues/{queue.pk}/counts/").json()
    assert (counts["new"], counts["in_progress"]) == (1, 1)


def test_concurrent_repeats_do_the_work_once(world):
    body = {"process": world.process().pk}

    answers = together(*[partial(post, world.api(), JOBS, body) for _ in range(5)])

    (job,) = world.jobs()
    assert [answer.json()["id"] for answer in answers] == [job.pk] * 5


def test_the_same_key_with_another_body_is_refused(world, api):
    post(api, JOBS, {"process": world.process().pk})

    refusal = post(api, JOBS, {"process": world.process().pk})

    assert (refusal.status_code, refusal.json()["code"]) == (409, "idempotency_key_reused")
    assert len(world.jobs()) == 1


def test_a_key_is_its_callers_own(world, api):
    body = {"process": world.process().pk}

    post(api, JOBS, body)
    post(world.api(world.user("operator")), JOBS, body)

    assert len(world.jobs()) == 2


def test_a_failure_after_the_work_keeps_neither_the_work_nor_the_key(world, api, monkeypatch):
    body, start = {"process": world.process().pk}, actions.start_jobs

    def start_then_fail(*args, **kwargs):
        start(*args, **kwargs)
        raise RuntimeError

    with monkeypatch.context() as broken, pytest.raises(RuntimeError):
        broken.setattr(actions, "start_jobs", start_then_fail)
        post(api, JOBS, body)

    assert post(api, JOBS, body).status_code == 201
    assert len(world.jobs()) == 1


def test_a_key_expires_after_a_day(clock, world, api):
    body = {"process": world.process().pk}
    post(api, JOBS, body)
    post(api, JOBS, body, "two")
    clock.advance(hours=24)

    post(api, JOBS, body)
    tasks.forget_idempotency_keys()

    assert len(world.jobs()) == 3
    assert [each.key for each in RememberedRequest.objects.all()] == ["one"]


def test_an_overlong_key_is_refused_by_name(world, api):
    assert "Idempotency-Key" in post(api, JOBS, {"process": world.process().pk}, "k" * 256).json()


def test_every_value_of_a_repeated_form_field_counts_towards_the_same_body(world, api):
    url = f"/api/v1/queues/{world.queue().pk}/items/upload/"

    def upload(*rows):
        body = {"file": SimpleUploadedFile("pay.csv", b"Payee\nAnn\nBo\nCy\n"), "leave_out_rows": rows}
        return api.post(url, body, format="multipart", headers={"Idempotency-Key": "one"}).status_code

    assert [upload("2", "4"), upload("2", "4"), upload("3", "4")] == [201, 201, 409]
