"""For a kind of trigger that keeps its settings in a table of its own, one-to-one with the trigger."""

from typing import Any, ClassVar

from django.core.exceptions import ObjectDoesNotExist


class OwnSettings:
    """Mix it into the kind's proxy model, and declare a `Setting()` for each column."""

    SETTINGS: ClassVar[str]  # the `related_name` of the table's link to the trigger

    @property
    def settings(self: Any) -> Any:
        try:
            return getattr(self, self.SETTINGS)
        except ObjectDoesNotExist:
            # Given the trigger, Django also makes this row the answer to the next look.
            return self._meta.get_field(self.SETTINGS).related_model(trigger=self)

    def save_settings(self: Any, *columns: str) -> None:
        """Save only these columns: the others may hold state that has changed since the row was read."""
        row = self.settings
        row.trigger = self
        row.save(update_fields=None if row._state.adding else columns)


class Setting:
    """An attribute of the trigger that stands for the column of this name in its settings."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, trigger: Any, owner: type | None = None) -> Any:
        return self if trigger is None else getattr(trigger.settings, self._name)

    def __set__(self, trigger: Any, value: Any) -> None:
        setattr(trigger.settings, self._name, value)
