"""Measurements of rules against a model, against labels and against true rules."""
