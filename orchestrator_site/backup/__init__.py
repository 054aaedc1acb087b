"""A backup is one zip: a snapshot of the database, and the data folder's keys and packages."""
