"""The Triggers page, which lists the triggers of every kind."""
