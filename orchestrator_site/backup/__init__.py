"""A backup is one zip: a snapshot of the database, the data folder's keys, the packages and job files."""
