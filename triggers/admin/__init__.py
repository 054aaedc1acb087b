from triggers.admin import calendars, form_pages, requirements, triggers  # noqa: F401 - they register pages
