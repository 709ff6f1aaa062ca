"""What a report adds for a reviewer: claims, reasons, a diff, and how to reproduce the page."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..extraction.changes.result import Diff
from ..logic.verdict import Verdict, input_lines
from ..proofs.reasons.result import Reasons, RowReason
from ..proofs.verdict import ClaimsVerdict
from .privacy import masked, without_rows

_WITH_AN_OPPOSITE = ("totals", "header")  # flags for which false is not the default


class Source(NamedTuple):
    """Holds an input's role and name, and its SHA-256 if it has a saved form."""

    role: str
    name: str
    sha256: str | None


@dataclass(frozen=True, kw_only=True)
class Review:
    """Holds the parts that were asked for. `commands` has a command for each, by its title.

    `skipped` has the title of each part that there was no time for, with the cause. Unless
    `with_rows`, the page shows no row's values, and none of the `identifiers`.
    """

    reading: str | None = None
    claims: ClaimsVerdict | None = None
    reasons: Reasons | None = None
    diff: Diff | None = None
    sources: Sequence[Source] = ()
    commands: Mapping[str, str] = field(default_factory=dict)
    skipped: Mapping[str, str] = field(default_factory=dict)
    has_time_limit: bool = False
    with_rows: bool = False
    identifiers: frozenset[str] = frozenset()

    def shown(self, verdict: Verdict) -> Verdict:
        """Return a verdict as the page may show it."""
        return verdict if self.with_rows else without_rows(verdict, self.identifiers)

    def masked(self, text: str) -> str:
        """Return text as the page may show it."""
        return masked(text, self.identifiers)

    def change_of(self, row: RowReason) -> str:
        """Return a row's change, with the values before it only if rows are shown."""
        if self.with_rows:
            return row.change_text
        return self.masked(" ".join(input_lines(row.change or {}, "")))


def command_line(name: str, arguments: Sequence[Any], options: Mapping[str, Any]) -> str:
    """Return the command that equals a call of the Python function of this name."""
    words = []
    for key, value in options.items():
        flag = f"--{key.replace('_', '-')}"
        if key == "classes" and value is not None:
            words += [flag, ",".join(map(_as_listed, value))]
        elif isinstance(value, bool) and key != "positive":
            words += [flag] if value else [f"--no-{key}"] if key in _WITH_AN_OPPOSITE else []
        elif value is not None:
            values = [value] if isinstance(value, str) or not isinstance(value, Iterable) else value
            words += [word for each in values for word in (flag, str(each))]
    sides = list(map(str, arguments))
    if any(side.startswith("-") for side in sides):
        return shlex.join(["rulescope", name, *words, "--", *sides])
    return shlex.join(["rulescope", name, *sides, *words])


def _as_listed(label: object) -> str:
    """Return a class as `--classes` takes it, which is as a cell of CSV."""
    text = str(label)
    return '"{}"'.format(text.replace('"', '""')) if {",", '"'} & set(text) else text
