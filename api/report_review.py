"""The parts of `report` that run other commands on the model: claims, reasons and a diff."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..core.effort import Effort
from ..core.errors import LimitError, OptionError
from ..core.guard import current_run
from ..files.model_files import sha256_of
from ..files.paths import FilePath, is_path
from ..logic.features import Label
from ..reports.privacy import identifiers_in
from ..reports.review import Review, Source, command_line
from . import verify_claims
from .diff import diff
from .verify import verify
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
    positive: Label | None  # which claims take even without a threshold
    row: int | Sequence[int]
    fixed: str | Sequence[str]
    near: float | None
    old: Any
    output: FilePath | None
    with_rows: bool
    time_limit: float | None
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

    def review(
        self, reading: str | None, fingerprint: str | None, frame: pd.DataFrame | None
    ) -> Review:
        """Run what was asked for. `reading` says how the model was read; `frame` has its rows."""
        model, commands = self.model, dict[str, str]()
        found: dict[str, Any] = {"skipped": {}}
        on_rows = {"data": self.data, **self.shared, "time_limit": self.time_limit}
        of_claims = on_rows | self.domain | {"positive": self.positive}
        of_reasons = {"row": self._rows, "fixed": self.fixed, "near": self.near}
        own = {"model": model, "truth": self.truth, "claims": self.claims, "old": self.old}
        of_page = {"with_rows": self.with_rows, "output": self.output or "report.html"}
        commands["This page"] = command_line(
            "report", [self.rules], own | of_claims | of_reasons | of_page
        )
        if self.claims:
            found["claims"] = verify_claims.decide(
                [model], filed := of_claims | {"claims": self.claims}, self._timed(verify)
            )
            for claim in verify_claims.claims_in(filed):
                title = f"The claim {claim.name!r}"
                commands[title] = command_line(
                    "verify", claim.sides(model), verify_claims.options_of(claim, of_claims)
                )
        sections: list[tuple[str, str, Callable[..., Any], list[Any], dict[str, Any]]] = []
        if self._rows:
            sections.append(("reasons", "The reasons", why, [model], on_rows | of_reasons))
        if self.old is not None:
            sections.append(("diff", "The changes", diff, [self.old, model], on_rows))
        for key, title, command, models, options in sections:
            commands[title] = command_line(command.__name__, models, options)
            try:
                if current_run().was_interrupted:
                    raise LimitError("Ctrl-C ended the work")
                self.effort.check()
                found[key] = self._timed(command)(*models, **options)
            except LimitError as error:
                found["skipped"][title] = error.cause
        inputs = {"rules": self.rules, "data": self.data, "box": self.domain["box"]} | own
        given = {role: each for role, each in inputs.items() if each is not None}
        is_typed = all(isinstance(each, str | os.PathLike) for each in given.values())
        sources = [
            _source(role, each, fingerprint if role == "model" else None)
            for role, each in given.items()
        ]
        return Review(
            reading=reading,
            **found,
            sources=sources,
            commands=commands if is_typed else {},
            has_time_limit=self.time_limit is not None,
            with_rows=self.with_rows,
            identifiers=frozenset() if self.with_rows or frame is None else identifiers_in(frame),
        )

    @property
    def _rows(self) -> list[int]:
        return list(np.ravel(self.row).tolist())

    def _timed(self, command: Callable[..., Any]) -> Callable[..., Any]:
        """Return the command with the time that the page has left when it is called."""

        def run(*arguments: Any, **options: Any) -> Any:
            if self.time_limit is not None:
                limits = options["time_limit"], self.effort.limit_left
                options["time_limit"] = min(filter(None, limits))
            return command(*arguments, **options | {"progress": self.effort.report})

        return run


def _source(role: str, given: Any, fingerprint: str | None) -> Source:
    if is_path(given, word_is_text=True):
        return Source(role, Path(given).name, sha256_of(given))
    return Source(
        role, "given as text" if isinstance(given, str) else "given in Python", fingerprint
    )
