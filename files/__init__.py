"""Reads users' text and tables, and writes output whole or not at all."""
