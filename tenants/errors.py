"""Services refuse with Django's ValidationError (400) or PermissionDenied (403), or with Conflict (409)."""

from django.core.exceptions import ValidationError


class Conflict(ValidationError):
    """The request is well formed, but the current state does not allow it."""
