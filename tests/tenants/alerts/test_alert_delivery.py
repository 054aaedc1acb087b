"""Every message here goes to a server that the test starts on loopback."""

import socket
import ssl
import sys
from ipaddress import ip_address, ip_network

import pytest
import trustme
from django.db import transaction
from standardwebhooks import Webhook, WebhookVerificationError

from tenants import tasks
from tenants.alerts import addresses, outbound, raise_alert, sending, webhooks
from tenants.models import Alert, AlertDelivery, AlertDestination, AuditEntry
from tests.support.receivers import Hook, Smtp, Trickle, serving
from tests.support.threads import together

DESTINATIONS, DELIVERIES = "/api/v1/alert-destinations/", "/api/v1/alert-deliveries/"


@pytest.fixture
def named_receiver(receiver, monkeypatch):
    """The same server, under a name that only this test resolves."""
    real, receiver.lookups = socket.getaddrinfo, 0

    def look_up(host, *args, **kwargs):
        receiver.lookups += host == "hooks.test"
        return real("127.0.0.1", *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    receiver.url = f"http://hooks.test:{receiver.port}/hook"
    return receiver


def webhook(world, server, **values):
    return world.create(AlertDestination, kind="webhook", url=server.url, **values)


def alert(world, severity="error", message="Payroll faulted.", topic="topic"):
    raise_alert(severity, topic, world.folder, message)


def results():
    return [attempt["result"] for attempt in AlertDelivery.objects.get().attempts]


def test_a_webhook_passes_the_standard_webhooks_library_until_its_secret_is_replaced(world, api, receiver):
    made = api.post(DESTINATIONS, {"name": "Chat", "kind": "webhook", "url": receiver.url}).json()
    alert(world)
    tasks.send_alerts()
    new_secret = api.post(f"{DESTINATIONS}{made['id']}/secret/").json()["secret"]
    api.post(f"{DESTINATIONS}{made['id']}/test/")
    tasks.send_alerts()

    first, second = receiver.received
    event = Webhook(made["secret"]).verify(*first)
    assert (event["type"], event["data"]["message"]) == ("alert.opened", "Payroll faulted.")
    assert Webhook(new_secret).verify(*second)["type"] == "alert.test"
    with pytest.raises(WebhookVerificationError):
        Webhook(made["secret"]).verify(*second)


def test_the_secret_is_shown_once_and_neither_it_nor_the_url_is_audited(world, api, receiver):
    made = api.post(DESTINATIONS, {"name": "Chat", "kind": "webhook", "url": receiver.url}).json()
    secret, audited = made["secret"].removeprefix("whsec_"), str(list(AuditEntry.objects.values()))

    assert secret not in api.get(DESTINATIONS).content.decode() + str(AlertDestination.objects.values()[0])
    assert "Chat" in audited
    assert secret not in audited
    assert receiver.url not in audited


def test_only_new_alerts_of_the_chosen_severities_and_own_tenant_are_sent(world, other_world, receiver):
    webhook(world, receiver, min_severity="warn")
    webhook(world, receiver, enabled=False)
    for severity in ("info", "warn", "error", "error"):
        alert(world, severity, topic=severity)
    alert(other_world)

    tasks.send_alerts()

    assert [each.payload["data"]["severity"] for each in AlertDelivery.objects.order_by("pk")] == [
        "warn",
        "error",
    ]
    assert len(receiver.received) == 2


def test_an_alert_that_is_rolled_back_is_not_sent(world, receiver):
    webhook(world, receiver)
    with transaction.atomic():
        alert(world)
        transaction.set_rollback(True)

    assert not AlertDelivery.objects.exists()


def test_a_failed_delivery_is_retried_later_under_the_same_id(clock, world, receiver):
    webhook(world, receiver)
    receiver.status = 500
    alert(world)
    tasks.send_alerts()
    tasks.send_alerts()
    receiver.status = 200
    clock.advance(seconds=15)
    tasks.send_alerts()

    assert results() == ["HTTP 500", "HTTP 200"]
    assert len({headers["webhook-id"] for _body, headers in receiver.received}) == 1
    assert AlertDelivery.objects.get().state == "delivered"


def test_after_nine_attempts_it_fails_with_an_alert_and_can_be_retried_by_hand(clock, world, api, receiver):
    webhook(world, receiver, name="Chat")
    receiver.status = 503
    alert(world)
    for _round in range(12):
        tasks.send_alerts()
        clock.advance(hours=10)
    (failed,) = api.get(DELIVERIES).json()["results"]
    assert (failed["state"], len(failed["attempts"])) == ("failed", 9)
    assert Alert.objects.filter(message__contains="could not be delivered to Chat").exists()

    receiver.status = 200
    api.post(f"{DELIVERIES}{failed['id']}/retry/")
    tasks.send_alerts()

    assert api.get(f"{DELIVERIES}{failed['id']}/").json()["state"] == "delivered"


def test_a_message_whose_sender_died_goes_out_after_its_lease(clock, world, receiver, monkeypatch):
    webhook(world, receiver)
    alert(world)
    with monkeypatch.context() as dying, pytest.raises(SystemExit):
        dying.setattr(webhooks, "send", lambda delivery: sys.exit())
        tasks.send_alerts()
    tasks.send_alerts()
    assert receiver.received == []

    clock.advance(minutes=5)
    tasks.send_alerts()

    assert len(receiver.received) == 1


def test_workers_side_by_side_send_each_message_once(world, receiver):
    webhook(world, receiver, events=["alert.opened"])
    for number in range(12):
        alert(world, topic=str(number))

    together(*(sending.Senders().send_due for _worker in range(3)))

    ids = [headers["webhook-id"] for _body, headers in receiver.received]
    assert len(ids) == len(set(ids)) == 12


def test_a_redirect_is_not_followed(world, receiver):
    webhook(world, receiver)
    receiver.status = 307
    alert(world)

    tasks.send_alerts()

    assert len(receiver.received) == 1
    assert "Redirects are not followed" in results()[0]


def test_an_answer_that_trickles_in_is_cut_off_and_others_get_their_turn(world, receiver, monkeypatch):
    monkeypatch.setattr(outbound, "TIMEOUT_SECONDS", 1)
    with serving(Trickle) as slow:
        stuck = webhook(world, slow, name="A slow one")
        webhook(world, receiver, name="Quick")
        alert(world, topic="one")
        alert(world, topic="two")
        tasks.send_alerts()

    assert [len(each.attempts) for each in stuck.deliveries.filter(state="pending").order_by("pk")] == [1, 0]
    assert len(receiver.received) == 2


def test_the_address_that_was_checked_is_the_one_connected_to(world, named_receiver):
    webhook(world, named_receiver)
    alert(world)

    tasks.send_alerts()

    assert named_receiver.received[0][1]["Host"] == f"hooks.test:{named_receiver.port}"
    assert named_receiver.lookups == 1


@pytest.mark.parametrize(("certified", "result"), [("hooks.test", "HTTP 204"), ("other.test", "mismatch")])
def test_https_checks_the_certificate_against_the_name(world, named_receiver, monkeypatch, certified, result):
    authority, trust = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(trust)
    monkeypatch.setattr(outbound, "_tls", lambda: trust)
    identity = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(certified).configure_cert(identity)
    with serving(Hook, identity) as server:
        world.create(AlertDestination, kind="webhook", url=f"https://hooks.test:{server.port}/")
        alert(world)
        tasks.send_alerts()

    assert result in results()[0]


def test_a_name_for_a_non_public_address_gets_nothing(world, named_receiver, settings):
    settings.WEBHOOK_NETWORKS = []
    webhook(world, named_receiver)
    alert(world)

    tasks.send_alerts()

    assert named_receiver.received == []
    assert "hooks.test is not a public address" in results()[0]


def test_a_non_public_address_is_refused_on_saving(api, receiver, settings):
    settings.WEBHOOK_NETWORKS = []

    refusal = api.post(DESTINATIONS, {"name": "Chat", "kind": "webhook", "url": receiver.url})

    assert "ORCHESTRATOR_WEBHOOK_NETWORKS" in refusal.json()["url"][0]


def test_the_rule_allows_public_addresses_and_listed_networks_only(settings):
    """The rule alone, which opens no socket."""
    settings.WEBHOOK_NETWORKS = [ip_network("10.1.0.0/16")]
    allowed = ["11.0.0.1", "2a00::1", "10.1.2.3", "::ffff:10.1.2.3"]
    refused = ["127.0.0.1", "0.0.0.0", "10.2.0.1", "192.168.0.1", "169.254.0.1", "100.64.0.1", "224.0.0.1"]
    refused += [
        "::1",
        "fe80::1",
        "fc00::1",
        "fec0::1",
        "::ffff:127.0.0.1",
        "64:ff9b::7f00:1",
        "2002:7f00:1::",
    ]

    assert [text for text in allowed + refused if addresses.is_allowed(ip_address(text))] == allowed


@pytest.mark.parametrize(
    ("values", "field"),
    [
        ({"kind": "webhook"}, "url"),
        ({"kind": "webhook", "url": "ftp://hooks.test/"}, "url"),
        ({"kind": "webhook", "url": "https://me:pw@hooks.test/"}, "url"),
        ({"kind": "email"}, "recipients"),
        ({"kind": "email", "recipients": ["ops"]}, "recipients"),
        ({"kind": "email", "recipients": ["ops@example.com"], "url": "https://hooks.test/"}, "url"),
    ],
)
def test_a_destination_that_could_not_work_is_refused(api, values, field):
    assert field in api.post(DESTINATIONS, {"name": "Bad", **values}).json()


def test_only_administrators_of_the_whole_tenant_see_or_add_its_destinations(world):
    mail = {"kind": "email", "recipients": ["ops@example.com"]}
    world.create(AlertDestination, **mail)

    for user in (world.user("operator"), world.user("auditor"), world.user("administrator", world.folder)):
        assert world.api(user).post(DESTINATIONS, {"name": "Mine", **mail}).status_code == 403
        assert not world.api(user).get(DESTINATIONS).json().get("results")


def test_an_email_reaches_the_mail_server_with_its_text_intact(world, settings):
    world.create(AlertDestination, kind="email", recipients=["a@example.com", "b@example.com"])
    alert(world, message="Löhne <&> faulted.\nBcc: c@example.com")

    with serving(Smtp) as server:
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", server.port
        tasks.send_alerts()

    (mail,) = server.received
    assert mail["Subject"].strip() == "[Default] Error: Löhne <&> faulted. Bcc: c@example.com"
    assert (mail["To"], mail["Bcc"]) == ("a@example.com, b@example.com", None)
    assert "Löhne <&> faulted." in mail.get_content()


def test_without_a_mail_server_the_log_says_what_to_set(world, settings):
    settings.EMAIL_HOST = ""
    world.create(AlertDestination, kind="email", recipients=["a@example.com"])
    alert(world)

    tasks.send_alerts()

    assert "ORCHESTRATOR_EMAIL_URL" in results()[0]


def test_the_log_is_kept_for_30_days_and_what_waits_is_kept_longer(clock, world, receiver):
    webhook(world, receiver)
    alert(world, topic="sent")
    tasks.send_alerts()
    alert(world, topic="waiting")

    clock.advance(days=31)
    tasks.forget_old_deliveries()

    assert AlertDelivery.objects.get().state == "pending"


def test_an_administrator_sets_up_destinations_and_reads_the_log_in_the_admin(world, client, receiver):
    client.force_login(world.admin)
    pages, common = "/admin/tenants/alertdestination/", {"min_severity": "warn", "enabled": "on"}

    client.post(
        f"{pages}add/",
        {"name": "Mail", "kind": "email", "recipients": "a@example.com; b@example.com", **common},
    )
    page = client.post(f"{pages}add/", {"name": "Chat", "kind": "webhook", "url": receiver.url, **common})
    chat, mail = AlertDestination.objects.order_by("name")
    client.post(f"{pages}{chat.pk}/test/")
    tasks.send_alerts()

    assert mail.recipients == ["a@example.com", "b@example.com"]
    assert "a@example.com, b@example.com" in client.get(f"{pages}{mail.pk}/change/").text
    assert webhooks.secret_of(chat) in page.text
    assert webhooks.secret_of(chat) not in client.get(f"{pages}{chat.pk}/change/").text
    assert "HTTP 204" in client.get("/admin/tenants/alertdelivery/").text
    assert "HTTP 204" in client.get(f"/admin/tenants/alertdelivery/{chat.deliveries.get().pk}/change/").text
