"""Implements the `graph` commands."""
