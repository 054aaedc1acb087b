"""The base forms of add and edit pages."""

from typing import Any, ClassVar

from django import forms
from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.http import HttpRequest, QueryDict
from django.utils.translation import gettext_lazy as _

from core.limits import MAX_REASON
from tenants.access.actor import Actor
from tenants.admin import merging
from tenants.editing import editor_for


class ServiceForm(forms.ModelForm):
    """Parses only. A service validates and saves, and its refusal is shown beside the fields."""

    actor: Actor
    refusal: ValidationError | None = None

    seen = forms.CharField(widget=forms.HiddenInput, required=False, label="")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk and not self.is_bound:
            fingerprint = self.fingerprint()
            # It is worked out late, because subclasses have yet to fill in what their fields show.
            self.initial["seen"] = lambda: merging.seen_in(self, fingerprint)

    def fingerprint(self) -> str:
        """The service's digest of the stored object, by which it notices that someone else changed it."""
        raise NotImplementedError

    def fingerprint_seen(self) -> str | None:
        return merging.fingerprint_in(self.cleaned_data.get("seen", ""))

    def _post_clean(self) -> None:
        if self.refusal is not None:
            show_refusal(self, self.refusal)


class EditorForm(ServiceForm):
    """The form of a model that has an `Editor`, to which `values` are handed."""

    defaulted: ClassVar[tuple[str, ...]] = ()  # Left empty, each of these fields takes the model's default.

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in self.fields.keys() & self.defaulted:
            self.fields[name].required = False

    def fingerprint(self) -> str:
        return editor_for(type(self.instance)).fingerprint(self.instance)

    def values(self) -> dict[str, Any]:
        """What to hand to the editor."""
        editor = editor_for(type(self.instance))
        settable = editor.fields_of(self.instance) + editor.options
        values = {name: value for name, value in self.cleaned_data.items() if name in settable}
        if "warned" in editor.options:
            # It is no field, because a preview adds it to the page together with the warning itself.
            values["warned"] = self.data.get("warned", "")
        empty = [name for name in values.keys() & self.defaulted if values[name] in (None, "")]
        return values | {name: self.instance._meta.get_field(name).get_default() for name in empty}


class ReasonForm(forms.Form):
    reason = forms.CharField(label=_("Reason, for the audit log"), required=False, max_length=MAX_REASON)


def posted(request: HttpRequest) -> QueryDict | None:
    """What to bind a page's form to."""
    return request.POST if request.method == "POST" else None


def show_refusal(form: forms.BaseForm, refusal: ValidationError) -> None:
    """Put a service's errors beside their fields, or above the form if it has no such field."""
    by_field = getattr(refusal, "error_dict", None) or {NON_FIELD_ERRORS: [refusal]}
    for name, errors in by_field.items():
        form.add_error(name if name in form.fields else None, ValidationError(errors))
