"""The ways in which an attempt to deliver a message can fail."""

from datetime import datetime


class Undelivered(Exception):
    """An attempt failed. Its text goes into the delivery log."""


class AskedToWait(Undelivered):
    """The receiver wants no message before a time that it gave."""

    def __init__(self, result: str, until: datetime) -> None:
        super().__init__(result)
        self.until = until


class Refused(Undelivered):
    """The refusal is final, so trying again would only put off the alert about it."""


class Gone(Refused):
    """The receiver wants no more messages at all."""
