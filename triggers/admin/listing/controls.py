"""The tick box, the switch and the buttons in a row of the Triggers page.

They hold half of a row's variables, and a template takes several times as long to fill one in.
"""

from functools import cache
from html import escape

from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from tenants.admin.display import addresses_of, badge
from triggers.models import Trigger
from triggers.templatetags.trigger_tags import add_url

ICON = '<span class="material-symbols-outlined" aria-hidden="true">{}</span>'


class Controls:
    """Draws the controls of one page's rows. All text goes through `escape`, here or in `_named`."""

    def __init__(self) -> None:
        self.select, self.start_it = _("Select %(trigger)s"), _("Start “%(trigger)s” now?")
        self.enable, self.disable = _("Enable"), _("Disable")
        self.start, self.edit, self.clone = _("Start now"), _("Edit"), _("Clone")
        self.on, self.off = badge(_("On"), "good"), badge(_("Off"))
        self.addresses, self.add_url = cache(addresses_of), cache(add_url)

    def url(self, page: str, trigger: Trigger) -> str:
        return SafeString(escape(self.addresses(f"triggers_{page}")(trigger.pk)))

    def tick_box(self, trigger: Trigger) -> str:
        label = escape(self.select % {"trigger": trigger.name})
        return SafeString(
            f'<input type="checkbox" class="checks" name="_selected_action" value="{trigger.pk:d}"'
            f' aria-label="{label}">'
        )

    def state(self, trigger: Trigger) -> str:
        """In place of the switch, for those who may not use it."""
        return self.on if trigger.enabled else self.off

    def switch(self, trigger: Trigger, question: str) -> str:
        look, page, label = (
            ("switch on", "trigger_disable", self.disable)
            if trigger.enabled
            else ("switch", "trigger_enable", self.enable)
        )
        return SafeString(f'<button class="{look}" {self._posts(page, trigger, label, question)}></button>')

    def buttons(self, trigger: Trigger, *, may_clone: bool) -> str:
        start = self._posts("trigger_start", trigger, self.start, self.start_it % {"trigger": trigger.name})
        edit = self.url(f"{trigger.kind}trigger_change", trigger)
        buttons = [
            f"<button {start}>{ICON.format('play_arrow')}</button>",
            f'<a href="{edit}" {_named(self.edit, trigger)}>{ICON.format("edit")}</a>',
        ]
        if may_clone:
            clone = escape(f"{self.add_url(trigger.kind)}?copy={trigger.pk}")
            buttons.append(
                f'<a href="{clone}" {_named(self.clone, trigger)}>{ICON.format("content_copy")}</a>'
            )
        return SafeString(" ".join(buttons))

    def _posts(self, page: str, trigger: Trigger, label: str, question: str) -> str:
        asks = f' data-confirm="{escape(question)}"' if question else ""
        return f'form="post-form" formaction="{self.url(page, trigger)}"{asks} {_named(label, trigger)}'


def _named(label: str, trigger: Trigger) -> str:
    return f'title="{escape(label)}" aria-label="{escape(label)}: {escape(trigger.name)}"'
