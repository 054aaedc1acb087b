"""Importing from a URL: the address rules and the limits."""

import gzip
import ssl
import time
from itertools import repeat

import pytest
import trustme

from calendars.sources import fetching
from core.tables import MB
from tenants.alerts import outbound
from tests.calendars.sources.feeds import SECRET, Feed, as_feed, held, ical
from tests.support.receivers import Silent, Trickle, serving


@pytest.fixture
def refusal(api, url, calendar):
    def of(address):
        answer = api.post(f"{url}import/url/", {"url": address, "follow": True})
        assert (answer.status_code, held(calendar)) == (400, [])
        assert SECRET not in answer.text
        return answer.json()["url"][0]

    return of


@pytest.fixture
def secure_feed(feed, monkeypatch):
    authority, trust = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(trust)
    monkeypatch.setattr(outbound, "_tls", lambda: trust)
    identity = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(identity)
    with serving(Feed, identity) as server:
        as_feed(server).url = server.url.replace("http:", "webcal:")
        yield server


def redirect(server, target):
    server.status, server.headers = 302, {"Location": target}


def test_a_feed_is_imported_through_a_redirect_and_compression(api, url, calendar, feed, other_feed):
    redirect(feed, other_feed.url)
    other_feed.body, other_feed.headers = gzip.compress(ical("2027-05-01")), {"Content-Encoding": "gzip"}

    api.post(f"{url}import/url/", {"url": feed.url})

    assert held(calendar) == ["2027-05-01"]


def test_webcal_is_read_as_https(api, url, calendar, secure_feed):
    api.post(f"{url}import/url/", {"url": secure_feed.url})

    assert held(calendar) == ["2027-12-24", "2027-12-31"]


def test_https_does_not_lead_to_http(refusal, secure_feed, feed):
    redirect(secure_feed, feed.url)

    assert "from https to http" in refusal(secure_feed.url)
    assert feed.received == []


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_an_address_that_is_not_allowed_gets_no_request(refusal, feed, settings, host):
    settings.WEBHOOK_NETWORKS = []

    assert "ORCHESTRATOR_WEBHOOK_NETWORKS" in refusal(feed.url.replace("127.0.0.1", host))
    assert feed.received == []


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_the_rule_is_asked_again_at_a_redirect(refusal, feed, other_feed, settings, host):
    redirect(feed, other_feed.url.replace("127.0.0.1", host))
    feed.before = settings.WEBHOOK_NETWORKS.clear

    assert "ORCHESTRATOR_WEBHOOK_NETWORKS" in refusal(feed.url)
    assert (len(feed.received), other_feed.received) == (1, [])


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ({"status": 404}, "answered HTTP 404"),
        ({"status": 302, "headers": {"Location": "again"}}, "more than 5 times"),
        ({"status": 302, "headers": {"Location": "file:///days.ics"}}, "a URL that is refused"),
        ({"body": b"<html>Sign in</html>"}, "not iCalendar"),
        ({"body": b""}, "empty"),
        ({"body": ical("2027-12-24", "2027-12-31")[:-20]}, "iCalendar"),
        ({"headers": {"Content-Length": "9999"}}, "No answer came"),
        ({"headers": {"Content-Length": str(6 * MB)}}, "at most 5 MB"),
        ({"body": repeat(b"x" * 65536)}, "at most 5 MB"),
        ({"body": gzip.compress(b"x" * 6 * MB)}, "at most 5 MB"),
        ({"body": gzip.compress(ical("2027-12-24"))[:-9]}, "cut short"),
    ],
)
def test_a_bad_answer_is_refused_with_its_cause(refusal, feed, answer, words):
    vars(feed).update(answer)

    assert words in refusal(feed.url)


def test_a_url_with_a_password_is_refused(refusal, feed):
    assert "user and password" in refusal(feed.url.replace("//", "//me:word@"))


@pytest.mark.parametrize("handler", [Silent, Trickle, Feed])
def test_the_whole_download_has_one_limit_of_time(refusal, feed, monkeypatch, handler):
    def dripping():
        yield ical("2027-12-24")  # It looks whole, but the server has more to say.
        while True:
            time.sleep(0.02)
            yield b"\n"

    monkeypatch.setattr(fetching, "MAX_SECONDS", 0.3)
    with serving(handler) as server:
        as_feed(server).body = dripping()
        assert "did not arrive within" in refusal(server.url)


def test_the_answer_to_a_question_is_kept_for_later_reads(api, url, calendar, feed):
    event = "BEGIN:VEVENT\nDTSTART:2027{}\nDESCRIPTION:{}\nEND:VEVENT\n".format
    events = [event("0501", "Red"), event("0509", "Blue\\nSee the handbook")]
    feed.body = f"BEGIN:VCALENDAR\n{''.join(events)}END:VCALENDAR".encode()
    values = {"url": feed.url, "follow": True}
    [question] = api.post(f"{url}import/url/", values).json()["reading"]["questions"]
    api.post(f"{url}import/url/", values | {"day_off": [question["answers"][0]["parameters"]["day_off"]]})

    feed.body = feed.body.replace(b"0501", b"0503")
    assert api.post(f"{url}source/read/").json()["error"] == ""
    assert held(calendar) == ["2027-05-03"]
