from triggers.admin import calendars, editing, triggers  # noqa: F401 - they register their pages
