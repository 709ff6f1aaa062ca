"""The parts of `report` that run other commands on the model: claims, reasons and a diff."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..core.effort import Effort
from ..core.errors import OptionError
from ..files.claim_files import read_claims
from ..files.model_files import sha256_of
from ..files.paths import FilePath, is_path
from ..reports.review import Review, Source, command_line
from .diff import diff
from .verify import verify
from .verify_claims import options_of, verify_claims
from .why import why

_MOST_REASONS = 100


@dataclass(frozen=True, kw_only=True)
class Reviewer:
    """Holds what `report` was given. `shared` are the options that all commands on a model take."""

    rules: Any
    model: Any
    data: Any
    truth: Any
    domain: dict[str, Any]  # --boolean, --inputs and --box
    shared: dict[str, Any]
    claims: FilePath | None
    row: int | Sequence[int]
    fixed: str | Sequence[str]
    near: float | None
    old: Any
    output: FilePath | None
    effort: Effort

    def __post_init__(self) -> None:
        if (self.claims or self._rows or self.old is not None) and self.model is None:
            raise OptionError("--claims, --row and --old are about a --model, so give that too")
        if (self._rows or self.old is not None) and self.data is None:
            raise OptionError("--row and --old need --data, so give that too")
        if (self.fixed or self.near is not None) and not self._rows:
            raise OptionError("--fixed and --near are for the reasons of --row, so give that too")
        if len(self._rows) > _MOST_REASONS:
            raise OptionError(f"a report has a limit of {_MOST_REASONS} reasons; why takes more")

    def review(self, reading: str | None, fingerprint: str | None) -> Review:
        """Run what was asked for. `reading` says how the model was read."""
        model, found, commands = self.model, dict[str, Any](), dict[str, str]()
        on_rows, of_reasons = (
            {"data": self.data, **self.shared},
            {"row": self._rows, "fixed": self.fixed, "near": self.near},
        )
        own = {"model": model, "truth": self.truth, "claims": self.claims, "old": self.old}
        everything = (
            own | on_rows | self.domain | of_reasons | {"output": self.output or "report.html"}
        )
        commands["This page"] = command_line("report", [self.rules], everything)
        if self.claims:
            options = on_rows | self.domain
            found["claims"] = verify_claims(verify, model, self.claims, None, options | self._time)
            for claim in read_claims(self.claims, self.shared["encoding"]):
                title = f"The claim {claim.name!r}"
                commands[title] = command_line(
                    "verify", claim.sides(model), options_of(claim, options)
                )
        if self._rows:
            found["reasons"] = why(model, **on_rows, **of_reasons, **self._time)  # type: ignore[arg-type]
            commands["The reasons"] = command_line("why", [model], on_rows | of_reasons)
        if self.old is not None:
            found["diff"] = diff(self.old, model, **on_rows, **self._time)
            commands["The changes"] = command_line("diff", [self.old, model], on_rows)
        inputs = {"rules": self.rules, "data": self.data, "box": self.domain["box"]} | own
        given = {role: each for role, each in inputs.items() if each is not None}
        is_typed = all(isinstance(each, str | os.PathLike) for each in given.values())
        sources = [
            _source(role, each, fingerprint if role == "model" else None)
            for role, each in given.items()
        ]
        return Review(
            reading=reading, **found, sources=sources, commands=commands if is_typed else {}
        )

    @property
    def _rows(self) -> list[int]:
        return list(np.ravel(self.row).tolist())

    @property
    def _time(self) -> dict[str, Any]:
        return {"time_limit": self.effort.limit_left, "progress": self.effort.report}


def _source(role: str, given: Any, fingerprint: str | None) -> Source:
    if is_path(given, word_is_text=True):
        return Source(role, Path(given).name, sha256_of(given))
    return Source(
        role, "given as text" if isinstance(given, str) else "given in Python", fingerprint
    )
