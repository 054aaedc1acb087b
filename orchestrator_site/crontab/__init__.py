"""Turning crontabs into a file for `orchestrator apply`."""
