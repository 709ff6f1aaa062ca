"""Loaders that turn the arguments of a command into rules, programs, models and tables."""
