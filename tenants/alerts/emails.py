"""Sending an alert by email."""

from smtplib import SMTPRecipientsRefused

from django.conf import settings
from django.core.mail import EmailMessage
from django.core.mail.backends.smtp import EmailBackend
from django.core.mail.message import sanitize_address
from django.template.loader import render_to_string
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from tenants.alerts import chat
from tenants.alerts.errors import Refused, Undelivered
from tenants.models import AlertDelivery

SUBJECT_LENGTH = 150
FIRST_PERMANENT_CODE = 500  # SMTP's codes below it ask for another try.

Refusals = dict[str, tuple[int, bytes]]  # the mail server's code and text, by recipient


def is_set_up() -> bool:
    return bool(settings.EMAIL_HOST)


def not_set_up() -> str:
    return _("This server cannot send email until its ORCHESTRATOR_EMAIL_URL is set.")


def send(delivery: AlertDelivery) -> str:
    """Those whom the mail server accepts are added to `delivery.reached`, even if it refuses others."""
    if not is_set_up():
        raise Undelivered(not_set_up())
    alert = delivery.payload["data"]
    subject = f"[{alert['tenant']}] {chat.heading(delivery.payload)}: {alert['message']}"
    message = EmailMessage(
        Truncator(" ".join(subject.split())).chars(SUBJECT_LENGTH),
        render_to_string(
            "tenants/alert_email.txt",
            {"alert": alert, "event": delivery.payload["type"], "destination": delivery.destination},
        ),
        to=delivery.destination.recipients,
        headers={"Message-ID": f"<{delivery.key.hex}@orchestrator>", "Auto-Submitted": "auto-generated"},
    )
    waiting = [recipient for recipient in message.to if recipient not in delivery.reached]
    if not waiting:
        return _("Every recipient already has it.")
    refused = _hand_over(message, waiting)
    delivery.reached += [recipient for recipient in waiting if recipient not in refused]
    if refused:
        raise _failure(refused, reached=len(delivery.reached))
    return _("The mail server took it.")


def _hand_over(message: EmailMessage, recipients: list[str]) -> Refusals:
    """Django's own `send` drops the mail server's answer about each recipient, so this asks smtplib."""
    sender, *envelope = (sanitize_address(each, "utf-8") for each in [message.from_email, *recipients])
    try:
        with EmailBackend() as backend:
            assert backend.connection
            refused = backend.connection.sendmail(
                sender, envelope, message.message().as_bytes(linesep="\r\n")
            )
    except SMTPRecipientsRefused as error:
        # Nothing was sent. A server that hangs up part of the way has not answered about the later ones.
        last_answer = [*error.recipients.values()][-1]
        refused = dict.fromkeys(envelope, last_answer) | error.recipients
    except OSError as error:  # smtplib's errors too
        raise Undelivered(_("The mail server did not take it: %s") % error) from None
    return {name: refused[sent] for name, sent in zip(recipients, envelope, strict=True) if sent in refused}


def _failure(refused: Refusals, reached: int) -> Undelivered:
    answers = (f"{name} ({code} {text.decode(errors='replace')})" for name, (code, text) in refused.items())
    result = _("It reached %(reached)d of %(all)d recipients. The mail server refused %(refused)s.") % {
        "reached": reached,
        "all": reached + len(refused),
        "refused": ", ".join(answers),
    }
    final = all(code >= FIRST_PERMANENT_CODE for code, _text in refused.values())
    return Refused(result) if final else Undelivered(result)
