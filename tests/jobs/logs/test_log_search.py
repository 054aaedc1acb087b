import pytest

from jobs import actions, logs
from jobs.logs import search
from tests.support.browser import assert_legible_in_the_dark, assert_usable, signed_in


def logged(world, process, *chunks):
    """An ended job. A number among its chunks stands for so many bytes that were left out."""
    actions.start_jobs(world.actor, process)
    job, offset = world.take(world.robot()), 0
    for chunk in chunks:
        if isinstance(chunk, str):
            logs.append(job, offset, chunk)
        offset += len(chunk.encode()) if isinstance(chunk, str) else chunk
    world.finish(job)
    return job


def marked(found):
    return [
        (line["number"], *(line["text"][start:end] for start, end in line["matches"]))
        for line in found["lines"]
    ]


def test_a_log_is_searched_for_plain_text_in_any_case(world, api):
    head = (
        "Straße: MÜLLER, müller\r\nMü",
        "ller a.*b\nMu\u0308ller in İZMİR\n",
        "ß" * 3000 + " far " + "x" * 900,
    )
    job = logged(world, world.process(), *head, "\ncut he", 1000, "re\n" + "many\n" * 501 + "<b>last")

    def find(text):
        return api.get(f"/api/v1/jobs/{job.pk}/log/search/", {"search": text}).json()

    assert marked(find("müLLer")) == [(1, "MÜLLER", "müller"), (2, "Müller"), (3, "Mu\u0308ller")]
    assert marked(find("STRASSE")) == [(1, "Straße")]
    assert marked(find("izmir")) == [(3, "İZMİR")]
    assert marked(find(".*")) == [(2, ".*")]
    assert marked(far := find("FAR")) == [(4, "far")]
    assert far["lines"][0]["text"] == "…" + "ß" * 99 + " far " + "x" * 396 + "…"
    assert marked(find("cut here")) == marked(find("left out")) == []
    assert "1,000 bytes from the middle" in find("nowhere")["summary"]
    assert marked(find("last")) == [(len(logs.read(job)[0].split("\n")), "last")]
    assert (len(find("many")["lines"]), find("many")["more"], far["more"]) == (500, True, False)
    for text in ("", " ", "two\nlines", "x" * 201, "\0"):
        assert find(text)["search"], text
    client, page = signed_in(world.admin), f"/admin/jobs/job/{job.pk}/search_log/"
    assert "&lt;b&gt;<mark>last</mark>" in client.get(page, {"search": "LAST"}).text
    assert "at most 200 characters" in client.get(page, {"search": "x" * 201}).text


def test_a_search_of_a_process_is_bounded_and_says_what_it_covered(world, api, monkeypatch):
    process = world.process()
    texts = [("error\n" * 11,), ("fine", 50, "end"), ("an Error",)]
    first, second, third = (logged(world, process, *chunks) for chunks in texts)
    logged(world, world.process(), "error")
    actions.start_jobs(world.actor, process)
    url = f"/api/v1/processes/{process.pk}/logs/search/"

    def find(**query):
        found = api.get(url, {"search": "error", **query}).json()
        return found, [(each["job"], len(each["lines"]), each["more"]) for each in found["results"]]

    found, results = find()
    assert results == [(third.pk, 1, False), (first.pk, 10, True)]
    assert (found["jobs_searched"], found["jobs_with_gaps"], found["next_before"]) == (3, [second.pk], None)
    for limit, value in {"MOST_JOBS": 2, "MOST_BYTES": 10}.items():
        with monkeypatch.context() as patch:
            patch.setattr(search, limit, value)
            found, results = find()
            assert (results, found["next_before"]) == ([(third.pk, 1, False)], second.pk)
            assert "logs of 2 jobs" in found["summary"]
            assert "Earlier jobs were not searched" in found["summary"]
            assert find(before=second.pk)[1] == [(first.pk, 10, True)]

    auditor = world.user("auditor")
    for client, addresses in {
        world.api(auditor): (url, f"/api/v1/jobs/{first.pk}/log/search/"),
        signed_in(auditor): (
            f"/admin/jobs/process/{process.pk}/search_logs/",
            f"/admin/jobs/job/{first.pk}/search_log/",
        ),
    }.items():
        assert [client.get(each, {"search": "error"}).status_code for each in addresses] == [403, 403]


@pytest.mark.slow
def test_a_search_leads_from_a_process_to_the_line_in_its_log(world, browse):
    process = world.process()
    logged(world, process, "fine\n" * 200 + "Invoice 17 of Müller was refused\n" + "fine\n" * 200)
    page = browse(world.admin, f"/admin/jobs/process/{process.pk}/change/")

    page.get_by_role("link", name="Search logs").click()
    page.get_by_label("Text to find").fill("MÜLLER")
    page.keyboard.press("Enter")
    page.wait_for_selector("mark")
    assert_usable(page)
    assert_legible_in_the_dark(page)
    page.get_by_role("link", name="Line 201").click()

    line = page.wait_for_selector("#log mark")
    assert line.inner_text() == "Invoice 17 of Müller was refused"
    box, top = page.locator("#log").bounding_box(), line.bounding_box()["y"]
    assert box["y"] < top < box["y"] + box["height"]
    page.get_by_label("Text to find").fill("fine")
    page.keyboard.press("Enter")
    page.get_by_text("400 lines match.").wait_for()
