"""JSON Schema, run so that a schema can neither fetch anything nor keep the server busy.

`vetting` checks a schema before it is saved, and `compiled` checks content against it.
"""

import re

# What the format "date-time" asks for.
RFC_3339 = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)", re.ASCII | re.IGNORECASE)
