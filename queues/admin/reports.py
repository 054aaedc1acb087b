"""A queue's report, and its failures by reason."""


class ReportPages:
    pass
