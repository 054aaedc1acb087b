"""Calendars that follow a country, a market or a URL.

`schedule` finds the sources that are due, `reading` gets their dates, and `following` applies those. A change
that would alter a run soon waits for a person (`waiting`).
"""
