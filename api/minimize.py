"""`minimize`: the same function in the fewest terms."""

from dataclasses import dataclass
from typing import Any

from ..core.effort import Effort
from ..core.errors import errors_in
from ..core.figures import counted
from ..files.output import require_writable
from ..files.paths import FilePath
from ..logic.claims import Side, claim_about
from ..logic.covers.minimize import minimize_rules
from ..logic.pla import require_pla_form
from ..logic.printer import print_body
from ..logic.rules import Rules
from .export import export, form_of
from .inputs.rule_files import RulesSource, as_partial_rules, as_rules


@dataclass(frozen=True, kw_only=True)
class Minimization:
    """Rules that SAT has proved equal to the input. `limit` says why they may not be the least."""

    rules: Rules
    terms: int
    literals: int
    limit: str | None

    @property
    def optimal(self) -> bool:
        """Whether it is proved that no DNF over the input's tests has fewer terms."""
        return self.limit is None

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        sizes = {"terms": self.terms, "literals": self.literals, "optimal": self.optimal}
        return {**sizes, "limit": self.limit, "text": str(self.rules)}

    def __str__(self) -> str:
        size = f"{counted(self.terms, 'term')}, {counted(self.literals, 'literal')}"
        least = "No DNF has fewer terms" if self.optimal else f"Fewer may do: {self.limit}"
        return f"{print_body(self.rules)}\n# {size}, proved equal to the input. {least}."


def minimize(
    source: RulesSource,
    *,
    output_index: int | None = None,
    dont_care: RulesSource | None = None,
    output: FilePath | None = None,
    time_limit: float | None = None,
    encoding: str | None = None,
) -> Minimization:
    """Minimise a formula, rules or one output of a PLA. Where `dont_care` holds, anything goes."""
    effort = Effort(time_limit=time_limit)
    if output is not None:
        require_writable(output)
    loaded = as_partial_rules(source, encoding, output_index=output_index)
    rules, care = loaded.rules, [loaded.care] if loaded.care else []
    if form_of(output) == "pla":
        require_pla_form(rules)
    if dont_care is not None:
        with errors_in("--dont-care"):
            open_ = as_rules(dont_care, encoding, features=rules.features)
            side = Side.of("the input", rules)
            care += claim_about(side, side).assuming(open_.complement(), "").assumptions
    minimum = minimize_rules(rules, care, effort)
    if output is not None:
        export(minimum.rules, output=output)
    return Minimization(
        rules=minimum.rules, terms=minimum.terms, literals=minimum.literals, limit=minimum.limit
    )
