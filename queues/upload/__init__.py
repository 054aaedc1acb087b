"""Items from an uploaded CSV or xlsx file.

Start at `table.read_items`. `columns` gives each column its role, `summary_rows` and `sums` find the rows
that are no items, and `reader` turns the others into values. `storing` adds those to the queue.
"""
