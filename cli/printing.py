"""Prints each kind of result as text or as JSON, and ends with the exit code that it calls for."""

import sys
from collections.abc import Callable, Mapping
from typing import Any

from ..core.guard import current_run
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


def predictions(found: Any, given: Given, as_json: bool) -> None:
    if as_json:
        show_json(found.to_dict())
    else:
        found.write(sys.stdout.buffer)


def export(text: str, given: Given, as_json: bool) -> None:
    if as_json:
        show_json({"text": text})
    elif "output" not in given:
        show_text(text)


def minimization(found: Any, given: Given, as_json: bool) -> None:
    result(found, given, as_json)
    sys.exit(0 if found.optimal else UNKNOWN)


def regions(count: int, given: Given, as_json: bool) -> None:
    if as_json:
        show_json({"regions": count})
    else:
        show_text(f"{count}\n")


def page(html: str, given: Given, as_json: bool) -> None:
    if as_json:
        run = current_run()  # after Ctrl-C the page may have got another name
        is_moved = run.was_interrupted and run.written
        show_json({"output": min(run.written) if is_moved else str(given["output"])})


def closure(found: Any, given: Given, as_json: bool) -> None:
    result(found, given, as_json)
    sys.exit(REFUTED if found.violations else 0)


def program_text(text: str, given: Given, as_json: bool) -> None:
    if as_json:
        show_json({"text": text})
    elif "output" not in given:
        show_text(text)


def graph_rules(found: Any, given: Given, as_json: bool) -> None:
    result(found.text(most=5) if "output" in given and not as_json else found, given, as_json)


def sample(found: Any, given: Given, as_json: bool) -> None:
    if as_json or "output" not in given:
        result(found, given, as_json)


def accepted(answers: list[bool], given: Given, as_json: bool) -> None:
    from ..logic.spelling import quote

    if as_json:
        show_json({"strings": given["strings"], "accepts": answers})
        return
    for text, answer in zip(given["strings"], answers, strict=True):
        show_text(f"{'accepted' if answer else 'rejected'}  {quote(text)}\n")
