"""Runs a function that was written for numpy or pandas on symbolic columns."""
