"""Real processes are killed and frozen under load, then the outcome is checked from outside."""
