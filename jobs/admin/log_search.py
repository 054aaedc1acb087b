"""Searching a job's log, and a process's recent logs."""


class LogSearchPages:
    pass
