"""Writes rules in forms that run or show without rulescope."""
