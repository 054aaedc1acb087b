"""The export of the items that the list shows."""


class ExportPages:
    pass
