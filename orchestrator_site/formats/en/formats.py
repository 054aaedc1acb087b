"""Every time on a page shows its zone."""

DATE_FORMAT = "Y-m-d"
DATETIME_FORMAT = "Y-m-d H:i:s T"
TIME_FORMAT = "H:i"
FIRST_DAY_OF_WEEK = 1
