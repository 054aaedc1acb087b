"""Settings that are not secret, which jobs get as environment variables."""
