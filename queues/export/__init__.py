"""Items as a CSV or xlsx file, which `queues.upload` can read back."""
