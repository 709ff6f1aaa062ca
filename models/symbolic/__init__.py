"""Runs a model on symbols in place of numbers, which yields its graph. Every reader uses it."""
