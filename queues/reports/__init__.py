"""What a queue's history adds up to: its report for a range of dates, and its failures by reason."""
