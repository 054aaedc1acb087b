"""A message as Slack and Microsoft Teams take it. Users' text goes only where no markup is read."""

from collections.abc import Mapping
from html import escape
from typing import Any

from django.utils.translation import gettext as _

from tenants.models import AlertEvent, Severity

LONGEST_TEXT = 2500  # Slack refuses a section of more than 3,000 characters, and Teams a message over 28 KB.
MOST_LINES = 15
WORD_JOINER = "\u2060"  # It cannot be seen.


def shortened(text: str, longest: int) -> str:
    """Cut text to a length. Django's `Truncator` does not count combining characters, and receivers do."""
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def heading(payload: Mapping[str, Any]) -> str:
    """A message's title. It holds nothing that a user wrote, so it needs no escaping."""
    severity = str(Severity(payload["data"]["severity"]).label)
    if payload["type"] == AlertEvent.RESOLVED:
        return _("Resolved")
    if payload["type"] == AlertEvent.AUDIT_HEAD:
        return _("Audit log")
    if (count := payload["data"].get("count", 1)) > 1:  # A message queued by release 0.1.0 has no count.
        return _("%(severity)s, now %(count)d times") % {"severity": severity, "count": count}
    return severity


def for_slack(payload: Mapping[str, Any]) -> dict[str, Any]:
    message, place, url = _parts(payload)

    def plain(text: str) -> dict[str, Any]:
        return {"type": "plain_text", "text": text, "emoji": False}

    blocks = [
        {"type": "header", "text": plain(heading(payload))},
        {"type": "section", "text": plain(message)},
        {"type": "context", "elements": [plain(place)]},
    ]
    if url:
        link = f"<{escape(url, quote=False)}|{_('Open')}>"
        blocks.append({"type": "section", "text": {"type": "mrkdwn", "text": link, "verbatim": True}})
    # Notifications show this text, in which Slack would read <…> as a mention or a link.
    text = escape(f"{heading(payload)}: {shortened(message, 300)}", quote=False)
    return {"text": text, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False, "blocks": blocks}


def for_teams(payload: Mapping[str, Any]) -> dict[str, Any]:
    message, place, url = _parts(payload)

    def plain(text: str, **style: Any) -> dict[str, Any]:
        """A TextBlock would read Markdown. A TextRun reads only {{DATE(…)}} and {{TIME(…)}}."""
        text = text.replace("{", "{" + WORD_JOINER) if "{{" in text else text
        return {"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": text, **style}]}

    card = {
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.4",
        "body": [
            plain(heading(payload), weight="Bolder", size="Medium"),
            # A client may show a line break within a TextRun as a space.
            *(plain(line) for line in message.split("\n", MOST_LINES) if line.strip()),
            plain(place, isSubtle=True),
        ],
        "actions": [{"type": "Action.OpenUrl", "title": _("Open"), "url": url}] if url else [],
    }
    attachment = {
        "contentType": "application/vnd.microsoft.card.adaptive",
        "contentUrl": None,
        "content": card,
    }
    return {"type": "message", "attachments": [attachment]}


def _parts(payload: Mapping[str, Any]) -> tuple[str, str, str]:
    facts = payload["data"]
    place = " · ".join(
        filter(None, (facts[name] for name in ("object_name", "folder", "tenant", "local_time")))
    )
    url = facts.get("url", "")
    return shortened(facts["message"], LONGEST_TEXT), shortened(place, 600), url if "://" in url else ""
