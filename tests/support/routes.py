"""Finds every page and API route, and what a request changed."""

import re
from contextlib import contextmanager
from dataclasses import dataclass
from html.parser import HTMLParser
from typing import Any

from django.db import connection, transaction
from django.urls import get_resolver, resolve
from django.utils.regex_helper import normalize

from calendars.models import Calendar
from jobs.models import Job
from queues.models import Queue
from tenants.models import Folder

ID_NAMES = {"pk", "object_id", "key", "queue_id", "folder_id"}
OTHER_PARAMETERS = {"extension": "csv", "date": "2027-01-01", "app_label": "jobs", "url": "nowhere"}
# No API trigger has these addresses. Their callers are not users, and have tests of their own.
OTHER_PARAMETERS |= dict.fromkeys(("hook", "call", "folder"), "00000000-0000-4000-8000-000000000000")
OTHER_PARAMETERS |= {"secret": "secret", "slug": "slug", "page": "status"}
WRITE = r'\s*(?:INSERT (?:OR \w+ )?INTO|UPDATE|DELETE FROM) "?(\w+)'
PREPARED_WRITE = r"EXECUTE (?:insert|update|delete)_(\w+)_[0-9a-f]+\("
# Any request may note this, so it does not count as a change.
LAST_USE = r'UPDATE "\w+" SET "last_used_at" = [^,]+ WHERE'
UNSAFE = ("post", "put", "patch", "delete")


@dataclass(frozen=True)
class Route:
    template: str
    parameters: tuple[str, ...]
    view: Any

    def __str__(self):
        return self.template % {name: name.upper() for name in self.parameters}

    @property
    def in_admin(self):
        return self.template.startswith("/admin/")

    @property
    def model(self):
        """The one whose id the address takes, or whose rows it lists."""
        if "queue_id" in self.parameters:
            return Queue
        if "folder_id" in self.parameters:
            return Folder
        if self.template.startswith("/api/v1/calendars/"):  # its history is read from another table
            return Calendar
        if parent := getattr(self.view, "initkwargs", {}).get("triggers"):
            return parent
        if hasattr(self.view, "model_admin"):
            return self.view.model_admin.model
        rows = getattr(getattr(self.view, "cls", None), "queryset", None)
        return Job if rows is None else rows.model

    @property
    def takes_id(self):
        return bool(ID_NAMES.intersection(self.parameters))

    @property
    def is_list(self):
        changelist = getattr(self.view, "__name__", "") == "changelist_view"
        return changelist or (getattr(self.view, "actions", None) or {}).get("get") == "list"

    @property
    def unsafe_methods(self):
        served = self.view.route.methods if hasattr(self.view, "route") else ["post"]
        served = getattr(self.view, "actions", None) or [method.lower() for method in served]
        return [method for method in UNSAFE if method in served]

    def url(self, pk=None):
        if "identifier=" in self.template:
            pk = self.model.objects.get(pk=pk).key
        url = self.template % (OTHER_PARAMETERS | dict.fromkeys(ID_NAMES, pk))
        assert resolve(url).func == self.view, f"{url} misses its route"
        return url


def all_routes(patterns=None, prefix=""):
    routes = []
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        regex = prefix + pattern.pattern.regex.pattern.removeprefix("^")
        if hasattr(pattern, "url_patterns"):
            routes += all_routes(pattern.url_patterns, regex)
        else:
            template, parameters = normalize(_first_alternatives(regex))[0]
            routes.append(Route(f"/{template}", tuple(parameters), pattern.callback))
    return routes


def _first_alternatives(regex):
    """Django cannot spell out `(?:a|b)`."""
    return re.sub(r"\(\?:([^()|]*)\|[^()]*\)", r"(?:\1)", regex)


@contextmanager
def trial(after_writing):
    """Undoes what happens inside. Yields a list, which ends up naming the tables that were changed."""
    changed, written = [], set()

    def note_writes(execute, sql, *rest):
        write = re.match(WRITE, sql) or re.match(PREPARED_WRITE, sql)
        if write and not re.match(LAST_USE, sql):
            written.add(write[1])
        return execute(sql, *rest)

    with transaction.atomic():
        with connection.execute_wrapper(note_writes):
            yield changed
        after_writing(written)
        after = {table: _dump(table) for table in written - {"django_session"}}
        transaction.set_rollback(True)
    changed += [table for table, rows in after.items() if rows != _dump(table)]


def _dump(table):
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT * FROM {table} ORDER BY 1")
        return cursor.fetchall()


class FormValues(HTMLParser):
    """What a browser would send from the forms of a page."""

    def __init__(self, html):
        super().__init__()
        self.values, self._select, self._textarea = {}, None, None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        name, value = given.get("name"), given.get("value") or ""
        if tag == "select":
            self._select = name
        elif tag == "textarea":
            self._textarea = name
        elif tag == "option" and self._select and ("selected" in given or self._select not in self.values):
            self.values[self._select] = value
        elif (
            tag == "input" and name and ("checked" in given or given.get("type") not in {"checkbox", "radio"})
        ):
            self.values[name] = value or ("on" if "checked" in given else "")

    def handle_data(self, text):
        if self._textarea:
            self.values[self._textarea] = text

    def handle_endtag(self, tag):
        if tag in {"select", "textarea"}:
            self._select = self._textarea = None
