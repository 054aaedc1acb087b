from triggers.admin import editing, triggers  # noqa: F401 - they register their pages
