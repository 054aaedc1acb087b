"""Orchestrator's OData entity sets, each with its views and its JSON shapes (DTOs)."""
