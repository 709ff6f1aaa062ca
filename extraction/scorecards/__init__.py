"""Fits scorecards: lines of a few tests or a slope, whose points are added up."""
