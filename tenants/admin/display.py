"""Small pieces of pages. Each escapes what it is given; templates get them with `{% load shell %}`."""

import json
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from django.db.models import Choices, Model
from django.forms.utils import flatatt
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from core.zones import spell
from tenants.links import page_of

NOTHING = "–"
TONES = {
    "good": {"successful", "succeeded", "connected", "enabled", "active"},
    "busy": {"running", "resumed", "in_progress", "info"},
    "warn": {"stopping", "terminating", "suspended", "abandoned", "retried", "warn", "paused", "drained"},
    "bad": {"faulted", "failed", "error", "disconnected", "missed"},
}


def tone_of(state: str) -> str:
    return next((tone for tone, states in TONES.items() if state in states), "plain")


def badge(label: object, tone: str = "plain") -> SafeString:
    """`tone` is good, busy, warn, bad or plain."""
    return format_html('<span class="badge {}">{}</span>', tone, label)


def state_badge(state: Choices) -> SafeString:
    return badge(state.label, tone_of(state.value))


def moment(instant: datetime | None, zone: ZoneInfo | None = None) -> str:
    """A time with its zone: the tenant's, unless another is given."""
    if instant is None:
        return NOTHING
    zone = zone or ZoneInfo(timezone.get_current_timezone_name())
    text = spell(instant, zone)
    return format_html('<time datetime="{}" title="{}">{}</time>', instant.isoformat(), zone.key, text)


def addresses_of(page: str) -> Callable[[int], str]:
    """The address of an admin page for any id. A list reverses it once, and not for each of its rows."""
    before, _zero, after = reverse(f"admin:{page}", args=[0]).rpartition("/0/")
    return lambda pk: f"{before}/{pk}/{after}"


def link(url: str, label: object) -> SafeString:
    return format_html('<a class="link" href="{}">{}</a>', url, label)


def link_to(obj: Model | None, page: str = "change") -> str:
    if obj is None:
        return NOTHING
    return link(reverse(f"admin:{obj._meta.app_label}_{obj._meta.model_name}_{page}", args=[obj.pk]), obj)


def link_by_name(object_type: str, object_id: int, label: str) -> str:
    url = page_of(object_type, object_id)
    return link(url, label) if url else label


def link_button(url: str, label: object, *, tone: str = "") -> SafeString:
    """`tone` is primary, danger or empty."""
    return format_html('<a class="btn {}" href="{}">{}</a>', tone, url, label)


def post_button(
    url: str, label: object, *, tone: str = "", confirm: object = "", about: object = ""
) -> SafeString:
    """A button that posts to `url` through the page's empty form, so it may stand inside another form."""
    optional = {"data-confirm": confirm, "aria-label": about and f"{label}: {about}"}
    return format_html(
        '<button type="submit" form="post-form" formaction="{}" class="btn {}"{}>{}</button>',
        url,
        tone,
        flatatt({name: value for name, value in optional.items() if value}),
        label,
    )


def button_row(buttons: Iterable[str]) -> SafeString:
    return format_html('<div class="buttons">{}</div>', joined(buttons, ""))


def joined(pieces: Iterable[object], separator: str = ", ") -> SafeString:
    return format_html_join(separator, "{}", ([piece] for piece in pieces))


def with_note(main: object, note: object) -> SafeString:
    """A value with a second, quieter line."""
    return format_html('{}<div class="note">{}</div>', main, note)


def json_block(value: Any) -> SafeString:
    text = json.dumps(value, indent=2, ensure_ascii=False)
    return format_html('<pre class="code" tabindex="0">{}</pre>', text)
