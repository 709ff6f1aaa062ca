"""Runs and reads scikit-learn estimators."""
