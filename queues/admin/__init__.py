from queues.admin import items, queues  # noqa: F401 - registers the pages
