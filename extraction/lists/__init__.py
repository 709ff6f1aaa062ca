"""Lists of rules, of which the first that matches decides."""
