"""What an apply changed, found by comparing two exports so that side effects show too."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from orchestrator_site.configuration.entries import DAY_LISTS
from orchestrator_site.configuration.exporting import Configuration, same
from orchestrator_site.configuration.sections import Identity, Section
from orchestrator_site.configuration.yaml_writing import inline

LONGEST_VALUE = 200


@dataclass(frozen=True)
class Change:
    section: Section
    identity: Identity
    before: dict[str, Any]  # empty if it is new
    after: dict[str, Any]  # empty if it is gone

    @property
    def sign(self) -> str:
        return "~" if self.before and self.after else "+" if self.after else "-"

    @property
    def action(self) -> str:
        return {"+": "create", "~": "update", "-": "delete"}[self.sign]

    @property
    def label(self) -> str:
        return self.section.label(self.after or self.before)

    @property
    def fields(self) -> list[str]:
        names = self.before | self.after
        return [name for name in names if not same(self.before.get(name), self.after.get(name))]

    def lines(self) -> Iterator[str]:
        yield f"{self.sign} {self.label}"
        for name in self.fields if self.sign == "~" else ():
            if name in DAY_LISTS:
                yield from self._dates(name)
            else:
                yield f"    {name}: {self._spelled(self.before, name)} -> {self._spelled(self.after, name)}"

    def _spelled(self, entry: dict[str, Any], name: str) -> str:
        default = self.section.default(name) if name in self.section.fields else None
        text = inline(entry.get(name, default))
        return text if len(text) <= LONGEST_VALUE else text[:LONGEST_VALUE] + "..."

    def _dates(self, name: str) -> Iterator[str]:
        old, new = self.before.get(name, {}), self.after.get(name, {})
        for day in sorted(old | new):
            if old.get(day) != new.get(day):
                sign = "-" if day not in new else "~" if day in old else "+"
                yield f"    {name}: {sign} {day} {(old | new)[day]}".rstrip()


def between(before: Configuration, after: Configuration) -> list[Change]:
    pairs = (
        Change(section, identity, before[section].get(identity, {}), after[section].get(identity, {}))
        for section in before
        for identity in sorted(before[section] | after[section])
    )
    return [change for change in pairs if change.fields]
