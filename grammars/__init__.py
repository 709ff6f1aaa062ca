"""Grammars, and the pushdown machines that are learned from their strings."""
