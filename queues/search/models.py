from typing import Any

from django.db import models


class TokensField(models.TextField):
    """Tokens with spaces between them, which PostgreSQL takes as they are."""

    def db_type(self, connection: Any) -> str:
        return "tsvector" if connection.vendor == "postgresql" else "text"


class SearchEntry(models.Model):
    """An item as `queues.search.words` reads it. The database's text index is on `tokens`."""

    id = models.BigIntegerField(primary_key=True)  # the item's
    reference = models.TextField()
    text = models.TextField()
    tokens = TokensField()


class SearchBacklog(models.Model):
    """A range of items that were added, changed or removed since they were indexed."""

    first_id = models.BigIntegerField()
    last_id = models.BigIntegerField()
