"""Fits a tree to a model that gives numbers. Each leaf has a constant or a short sum."""
