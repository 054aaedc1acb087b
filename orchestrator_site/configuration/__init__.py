"""A tenant's configuration as a YAML file: export, and apply."""
