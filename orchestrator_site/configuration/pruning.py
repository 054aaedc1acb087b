"""Deleting what a file does not list, in an order in which nothing is still in use."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from calendars import includes
from orchestrator_site.configuration.document import Document, Problems
from orchestrator_site.configuration.sections import CALENDARS, SECTIONS, TRIGGERS, Identity, Section
from tenants.access.actor import Actor

Unwanted = list[tuple[Section, Identity, Any]]


@dataclass
class Pruning:
    actor: Actor
    document: Document
    problems: Problems
    delete: Callable[[Unwanted], None]

    def triggers(self) -> None:
        """After triggers go before those they follow. One with a follower waits for the file's edits."""
        unwanted = self._unwanted(*TRIGGERS)
        while free := [each for each in unwanted if not each[2].followers.exists()]:
            unwanted = [each for each in unwanted if each[2].followers.exists()]
            self.delete(free)
            self.problems.refuse_if_any()

    def everything(self) -> None:
        self.triggers()
        for section in reversed(SECTIONS):
            unwanted = self._unwanted(section)
            if section is CALENDARS:  # Each goes before those that it includes.
                graph = includes.graph_of(self.actor.tenant.pk)
                unwanted.sort(key=lambda each: len(includes.reached_from(each[2], graph)))
            self.delete(unwanted)
        self.problems.refuse_if_any()

    def _unwanted(self, *sections: Section) -> Unwanted:
        """Only of kinds that the file has a section for: a file of triggers alone deletes no process."""
        folder = self.document.folder
        return [
            (section, identity, row)
            for section in sections
            if section in self.document and (folder is None or section.in_folder)
            for identity, row in section.rows(self.actor).items()
            if identity not in self.document[section] and folder in (None, section.folder_of(identity))
        ]
