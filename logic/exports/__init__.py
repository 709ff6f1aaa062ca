"""Rules in forms that run without rulescope."""
