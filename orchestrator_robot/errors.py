"""The exceptions of the client library and the agent."""


class BusinessError(Exception):
    """The item itself is wrong, so trying it again would not help."""


class OrchestratorError(Exception):
    """A failure whose message is a sentence for the user."""


class Refused(OrchestratorError):
    """The server answered, and said no."""

    def __init__(self, message: str, status: int, code: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.code = code


class Unavailable(OrchestratorError):
    """The server did not answer, or could not serve the request just now."""

    def __init__(self, message: str, status: int = 0, retry_after: float = 0, code: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after
        self.code = code


class PackageError(OrchestratorError):
    """A package cannot be packed, read or installed."""


class CannotStart(OrchestratorError):
    """A command's program is missing, or cannot be run."""


class Killed(Exception):
    """The job was killed before its command could start."""


class Suspended(SystemExit):
    """Ends a script that means to go on later, so its item gets no result."""
