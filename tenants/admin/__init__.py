from tenants.admin import folders  # noqa: F401 - each module registers its pages
