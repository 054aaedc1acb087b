"""The admin's frame (site, menu) and its first page, Today (attention, timeline, overview)."""
