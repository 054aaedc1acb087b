"""Passwords and keys, stored encrypted and given only to jobs."""
