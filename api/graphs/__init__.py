"""The `graph` commands."""
