"""Gives a date one spelling, whichever kind of file or value it came from.

The Python export carries a copy of this code, so it may use only the standard library.
"""

import re

_MIDNIGHT = re.compile(r"(\d{4}-\d\d-\d\d)[T ]00:00(:00(\.0+)?)?", re.ASCII)
_TIMESTAMP = re.compile(
    r"(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)(?:\.(\d+))?(?:(Z)|([+-]\d\d)(?::?(\d\d))?)?", re.ASCII
)


def has_date(text: str) -> bool:
    """Return whether text starts with a date such as `2024-01-05`."""
    return re.match(r"\d{4}-\d\d-\d\d", text, re.ASCII) is not None


def spell_date(text: str) -> str:
    """Return a date as `2024-01-05`, and a timestamp as `2024-01-05 13:30:00.5+01:00`.

    Programs differ in whether they write midnight, how they pad a fraction and how they write an
    offset. Those differences go. Any other text is returned as it is.
    """
    if text[4:5] != "-":
        return text
    if date := _MIDNIGHT.fullmatch(text):
        return date[1]
    if not (timestamp := _TIMESTAMP.fullmatch(text)):
        return text
    spelling, fraction, utc, hours, minutes = timestamp.groups("")
    if fraction := fraction.rstrip("0"):
        spelling += f".{fraction}"
    if utc or hours:
        spelling += f"{hours or '+00'}:{minutes or '00'}"
    return spelling
