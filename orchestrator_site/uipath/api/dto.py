"""Orchestrator's JSON shapes: one class reads a request, shows a row and says what can be filtered."""

import json
from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar

from django.utils.translation import gettext as _
from rest_framework import serializers

from core import json_weight

NOTHING: tuple[Any, ...] = (None, False, "", [], {}, "None", "{}")  # how clients spell "not set"
PRIORITY_OF_BAND = {"Low": 25, "Normal": 45, "High": 65}


class Dto(serializers.Serializer):
    """A field that is neither declared nor in `no_effect` is refused by name, unless it is empty.

    Given a list as `context["left_out"]`, it puts those names there instead.
    """

    no_effect: ClassVar[tuple[str, ...]] = ()  # accepted, since they change nothing about what runs
    filterable: ClassVar[tuple[str, ...]] = ()  # all that $filter and $orderby reach
    expandable: ClassVar[tuple[str, ...]] = ()  # shown only with $expand
    data_fields: ClassVar[tuple[str, ...]] = ()  # null for those who may not read data
    also_named: ClassVar[dict[str, str]] = {}  # our fields that no `source` names, for error messages

    @classmethod
    def read(cls, data: Any, **context: Any) -> dict[str, Any]:
        return cls(context=context).run_validation({} if data is None else data)

    @cached_property
    def spellings(self) -> dict[str, str]:
        return {name.lower(): name for name in (*self.fields, *self.no_effect)}

    def respelled(self, data: Mapping[str, Any]) -> dict[str, Any]:
        """With its keys in our letter case, and without OData's annotations."""
        return {self.spellings.get(key.lower(), key): value for key, value in data.items() if "@" not in key}

    def to_internal_value(self, data: Any) -> dict[str, Any]:
        if isinstance(data, Mapping):
            data = {name: value for name, value in self.respelled(data).items() if value is not None}
            self.refuse(*(n for n in data if n.lower() not in self.spellings and data[n] not in NOTHING))
        return super().to_internal_value(data)

    def refuse(self, *names: str) -> None:
        if "left_out" in self.context:
            self.context["left_out"].extend(names)
        elif names:
            raise serializers.ValidationError({name: [_("This field is not supported.")] for name in names})

    def their_names(self) -> dict[str, str]:
        """Orchestrator's name for each of our fields, so that an error names what the client sent."""
        sources = {str(field.source).removesuffix("_id"): name for name, field in self.fields.items()}
        return sources | self.also_named


class Long(serializers.IntegerField):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(min_value=0, max_value=2**63 - 1, **kwargs)


class Text(serializers.CharField):
    """Optional text, kept as it was written."""

    def __init__(self, **kwargs: Any) -> None:
        kwargs.setdefault("default", "")
        super().__init__(allow_blank=True, trim_whitespace=False, **kwargs)

    def to_representation(self, value: Any) -> Any:
        return value or None


class Enum(serializers.Field):
    """Orchestrator's names for our values. Clients also send a name's number, counted from `first`."""

    def __init__(self, names: Mapping[str, str], first: int = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.names = {value: name for name, value in names.items()}
        self.values = {name.lower(): value for name, value in names.items()}
        self.values |= {str(number): value for number, value in enumerate(names.values(), first)}

    @classmethod
    def of(cls, names: str, **kwargs: Any) -> "Enum":
        """For names that we spell in snake case: `in_progress` is `InProgress`."""
        return cls({name.title().replace("_", ""): name for name in names.split()}, **kwargs)

    def to_internal_value(self, data: Any) -> str:
        if (value := self.values.get(str(data).lower())) is None:
            raise serializers.ValidationError(_("Give one of %s.") % ", ".join(self.names.values()))
        return value

    def to_representation(self, value: str) -> str | None:
        return self.names.get(value)


def stop_strategy(**kwargs: Any) -> Enum:
    return Enum.of("soft_stop kill", first=1, **kwargs)


class Seconds(serializers.IntegerField):
    """A number in a string, which is empty when unset."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(default=None, **kwargs)

    def get_attribute(self, instance: Any) -> Any:
        return super().get_attribute(instance) or ""

    def to_representation(self, value: Any) -> Any:
        return str(value)

    def to_internal_value(self, data: Any) -> Any:
        return None if data == "" else super().to_internal_value(data) or None


class JsonText(serializers.Field):
    """A JSON object in a string, or null when it is empty."""

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, str):
            json_weight.check_text(data)
        try:
            value = json.loads(data.strip() or "{}")
        except (AttributeError, ValueError, RecursionError):
            raise serializers.ValidationError(_("Give a JSON object, written in a string.")) from None
        return {} if value is None else value

    def to_representation(self, value: Any) -> str | None:
        return json_text(value)


def json_text(value: Any) -> str | None:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")) if value else None


class Band(serializers.ChoiceField):
    """Low, Normal or High, which is all that older clients know of a priority."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(list(PRIORITY_OF_BAND), required=False, **kwargs)

    def get_attribute(self, instance: Any) -> str | None:
        return instance.priority and band_of(instance.priority)


class Prioritised(Dto):
    JobPriority = Band()
    SpecificPriorityValue = serializers.IntegerField(source="priority", default=None)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        band = attrs.pop("JobPriority", None)
        if band and attrs["priority"] is None:
            attrs["priority"] = PRIORITY_OF_BAND[band]
        elif band and band != band_of(attrs["priority"]):
            message = _("This disagrees with SpecificPriorityValue. Send only one of them.")
            raise serializers.ValidationError({"JobPriority": message})
        return attrs


def band_of(priority: int) -> str:
    return "Low" if priority <= 30 else "Normal" if priority <= 60 else "High"
