"""The export of the items that a filter finds."""


class ExportRoutes:
    pass
