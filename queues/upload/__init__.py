"""Items from an uploaded CSV or xlsx file."""
