"""Holiday files and lists, in and out. Nothing here touches the database.

Start at `files.read_file`, which hands over to `ical` or to `spreadsheets`. For a sheet, `columns` finds the
layout, `lines` reads the rows, and `date_cells` and `date_text` read one cell. `countries` has the built-in
lists. Every reader returns what `entries` defines.
"""
