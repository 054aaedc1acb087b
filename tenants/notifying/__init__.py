"""Alerts reach people: destinations, the outbox, and sending by email and webhook."""
