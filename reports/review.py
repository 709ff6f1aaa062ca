"""What a report adds for a reviewer: claims, reasons, a diff, and how to reproduce the page."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..extraction.changes.result import Diff
from ..proofs.reasons.result import Reasons
from ..proofs.verdict import ClaimsVerdict


class Source(NamedTuple):
    """Holds an input's role and name, and its SHA-256 if it has a saved form."""

    role: str
    name: str
    sha256: str | None


@dataclass(frozen=True, kw_only=True)
class Review:
    """Holds the parts that were asked for. `commands` has a command for each, by its title."""

    reading: str | None = None
    claims: ClaimsVerdict | None = None
    reasons: Reasons | None = None
    diff: Diff | None = None
    sources: Sequence[Source] = ()
    commands: Mapping[str, str] = field(default_factory=dict)


def command_line(name: str, arguments: Sequence[Any], options: Mapping[str, Any]) -> str:
    """Return the command that equals a call of the Python function of this name."""
    words = ["rulescope", name, *map(str, arguments)]
    for key, value in options.items():
        flag, values = (
            f"--{key.replace('_', '-')}",
            value if isinstance(value, list | tuple) else [value],
        )
        if key == "classes" and value is not None:
            values = [",".join(map(str, value))]
        for each in values:
            words += (
                [flag]
                if each is True
                else []
                if each is None or each is False
                else [flag, str(each)]
            )
    return shlex.join(words)
