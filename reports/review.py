"""What a report adds for a reviewer: claims, reasons, a diff, and how to reproduce the page."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from ..extraction.changes.result import Diff
from ..files.model_files import sha256_of
from ..files.paths import is_path
from ..logic.verdict import Value, Verdict, spell_value
from ..proofs.reasons.result import Reasons
from ..proofs.verdict import ClaimsVerdict
from .commands import Commands
from .findings import Findings
from .privacy import identifiers_in, masked, without_rows

_ROLES = "rules", "data", "box", "model", "truth", "claims", "old"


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

    claims: ClaimsVerdict | None = None
    reasons: Reasons | None = None
    diff: Diff | None = None
    sources: Sequence[Source]
    commands: Mapping[str, str]
    skipped: Mapping[str, str]
    has_time_limit: bool
    with_rows: bool
    identifiers: frozenset[str]

    @classmethod
    def of(
        cls,
        given: Mapping[str, Any],
        found: Findings,
        fingerprint: str | None,
        commands: Commands,
        **parts: Any,
    ) -> Self:
        """Collect the parts for the options that were `given`. `fingerprint` hashes the model."""
        inputs = {role: given[role] for role in _ROLES if given[role] is not None}
        is_typed = all(isinstance(each, str | os.PathLike) for each in inputs.values())
        hidden = None if given["with_rows"] else found.comparison
        return cls(
            **parts,
            sources=[_source(role, each, fingerprint) for role, each in inputs.items()],
            commands={title: commands.line(title) for title in commands.calls if is_typed},
            skipped=commands.skipped,
            has_time_limit=given["time_limit"] is not None,
            with_rows=given["with_rows"],
            identifiers=identifiers_in(hidden.all_rows.frame) if hidden else frozenset(),
        )

    def shown(self, verdict: Verdict) -> Verdict:
        """Return a verdict as the page may show it."""
        return verdict if self.with_rows else without_rows(verdict, self.identifiers)

    def masked(self, text: str) -> str:
        """Return text as the page may show it."""
        return masked(text, self.identifiers)

    def value(self, value: Value) -> str:
        """Return one value as the page may show it."""
        return self.masked(spell_value(value))


def _source(role: str, given: Any, fingerprint: str | None) -> Source:
    if is_path(given, word_is_text=True):
        return Source(role, Path(given).name, sha256_of(given))
    name = "given as text" if isinstance(given, str) else "given in Python"
    return Source(role, name, fingerprint if role == "model" else None)
