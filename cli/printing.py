"""Prints each kind of result as text or as JSON, and ends with the exit code that it calls for."""

import sys
from collections.abc import Callable, Mapping
from typing import Any

from .console import REFUTED, UNKNOWN, show_json, show_text

Given = Mapping[str, Any]
Printer = Callable[[Any, Given, bool], None]
"""Takes a result, the options that were given, and whether JSON is wanted."""


def result(found: Any, given: Given, as_json: bool) -> None:
    if as_json:
        show_json(found.to_dict())
    else:
        show_text(f"{found}\n")


def verdict(found: Any, given: Given, as_json: bool) -> None:
    result(found, given, as_json)
    sys.exit({"proved": 0, "refuted": REFUTED, "unknown": UNKNOWN}[found.status])


def check(found: Any, given: Given, as_json: bool) -> None:
    result(found, given, as_json)
    sys.exit(0 if found.accepted else REFUTED)


def reasons(found: Any, given: Given, as_json: bool) -> None:
    result(found.summary if "output" in given and not as_json else found, given, as_json)
    sys.exit(UNKNOWN if found.unfinished else 0)
