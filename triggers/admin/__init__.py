from triggers.admin import calendars, editing, requirements, triggers  # noqa: F401 - they register pages
