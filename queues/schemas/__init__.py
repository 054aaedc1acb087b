"""JSON Schema, run so that a schema can neither fetch anything nor keep the server busy."""
