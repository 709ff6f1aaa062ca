"""Writes what a search has proved as a certificate. `docs/formats.md` describes the format."""
