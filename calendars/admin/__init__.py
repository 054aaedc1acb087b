from calendars.admin import calendars, trail  # noqa: F401 - each module registers its pages
