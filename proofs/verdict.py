"""The verdict on a claim about a model."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from textwrap import indent
from typing import Any, Self

from ..core.figures import counted
from ..core.text import printable
from ..logic.verdict import Status, Value, Verdict


@dataclass(frozen=True, kw_only=True)
class ModelVerdict(Verdict):
    """Adds to a verdict what only a claim about a model has. A field that does not apply is None.

    `row` counts from 1, and is the row of the data that the counterexample is, or is near to. All
    counts and shares of rows are out of the `rows_in_scope`, which the claim speaks of. The shares
    are those that an unknown claim was proved on, and `row_verdicts` has one for each row.
    `holds_as_run` says whether a proof allows for all of the run-time's rounding.
    `flips_against` counts the failing rows by the value that brings the worse outcome.
    `facts` is the formula that `realistic` assumed. `where` has rules for the failing rows, with
    their `precision` and `recall` on set-aside rows. A tightened `policy` covers `rows_kept` rows,
    which is the `share_kept` of those that the given one covers.
    `certificate` is the file that was written, and `certificate_models` those that it is about.
    """

    domain: Mapping[str, str] = field(default_factory=dict)
    branches: int = 0
    counterexample_other: Mapping[str, Value] | None = None
    row: int | None = None
    columns_that_matter: tuple[str, ...] | None = None
    holds_as_run: bool | None = None
    rows_in_scope: int | None = None
    failing_rows: int | None = None
    decided_rows: int | None = None
    flips_against: Mapping[str, int] | None = None
    near_widths: Mapping[str, float] | None = None
    facts: str | None = None
    where: str | None = None
    precision: float | None = None
    precision_interval: tuple[float, float] | None = None
    recall: float | None = None
    recall_interval: tuple[float, float] | None = None
    policy: str | None = None
    rows_kept: int | None = None
    share_kept: float | None = None
    proved_share_of_domain: float | None = None
    proved_share_of_rows: float | None = None
    proved_rows: int | None = None
    refuted_rows: int | None = None
    unknown_rows: int | None = None
    row_verdicts: tuple[str, ...] | None = None
    fidelity: float | None = None
    certificate: str | None = None
    certificate_models: tuple[str, ...] | None = None

    def without_rows(self) -> Self:
        """Return the verdict with only the `columns_that_matter` of its counterexample."""
        if self.columns_that_matter is None:
            return self
        first, other = (
            {name: each[name] for name in self.columns_that_matter}
            if isinstance(each, Mapping)
            else None
            for each in (self.counterexample, self.counterexample_other)
        )
        return replace(self, counterexample=first, counterexample_other=other)

    @property
    def _inputs(self) -> list[Mapping[str, Value]]:
        return [*super()._inputs, *filter(None, [self.counterexample_other])]

    @property
    def _input_lines(self) -> list[str]:
        return [] if self.row else super()._input_lines  # the story then names what matters

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints, without the fields that do not apply."""
        always = Verdict.__dataclass_fields__
        return {
            key: value
            for key, value in super().to_dict().items()
            if value is not None or key in always
        }


@dataclass(frozen=True, kw_only=True)
class ClaimsVerdict(Verdict):
    """Holds the verdict on each of several named claims. All must be proved for it to be."""

    claims: Mapping[str, Verdict]

    @classmethod
    def of(cls, claims: Mapping[str, Verdict], source: str) -> Self:
        """Return the verdict on all claims, which is refuted if any is."""
        statuses = [verdict.status for verdict in claims.values()]
        worst_first: tuple[Status, ...] = "refuted", "unknown", "proved"
        counts = ", ".join(f"{statuses.count(each):,} {each}" for each in reversed(worst_first))
        return cls(
            status=next(each for each in worst_first if each in statuses),
            claim=f"all claims of {source} hold",
            reason=f"{counted(len(claims), 'claim')} in {source}: {counts}",
            claims=claims,
        )

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints, with a list of the claims that has each one's `name`."""
        listed = [{"name": name, **verdict.to_dict()} for name, verdict in self.claims.items()]
        return super().to_dict() | {"claims": listed}

    @property
    def headline(self) -> str:
        """The counts of each verdict."""
        return f"{self.reason}."

    def __str__(self) -> str:
        parts = [f"{printable(n)}\n{indent(str(v), '  ')}" for n, v in self.claims.items()]
        return "\n\n".join([*parts, f"{self.status}: {printable(self.reason)}."])
