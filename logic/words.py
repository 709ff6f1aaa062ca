"""The usual spellings of true, false and missing. The words are in lower case."""

TRUE_WORDS = ("true", "yes", "t", "y", "on")
FALSE_WORDS = ("false", "no", "f", "n", "off")
MISSING_WORDS = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n", "?", "-", "--", ".")
