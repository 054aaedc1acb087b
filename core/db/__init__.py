"""Database helpers: row locks, bulk writes, plain SQL and append-only tables."""
