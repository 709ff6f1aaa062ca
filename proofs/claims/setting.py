"""All that a kind of claim needs to state its query."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ...core.errors import RulesError, errors_in
from ...logic.claims import with_features
from ...logic.features import Feature
from ...logic.frames import match_columns
from ...logic.rules import Rules
from ...models.model import Model
from ..domain import Domain
from ..nearness import Near
from .sides import Subject, require_known_categories


@dataclass(frozen=True, kw_only=True)
class Setting:
    """Holds the opened sides of a claim, the features of their models, and the options of `verify`.

    `other_columns` are those of the table that no model takes. `where` and `assumed` end the
    claim's sentence, and the second is empty if nothing is assumed.
    """

    sides: Sequence[Subject]
    features: tuple[Feature, ...]
    other_columns: Sequence[str]
    where: str
    assumed: str
    read_assumption: Callable[[Sequence[Feature]], Rules]
    near: Near | None
    options: Mapping[str, Any]

    @cached_property
    def domain(self) -> Domain:
        return Domain(self.features)

    @property
    def model(self) -> tuple[str, Model]:
        """Return the first model, with its name in the claim."""
        return next((s.name, s.value) for s in self.sides if isinstance(s.value, Model))

    def assumptions(self, domain: Domain) -> list[Rules]:
        """Return what is assumed, declared over a domain."""
        return assumptions_over(domain, self.read_assumption if self.assumed else None)


def assumptions_over(
    domain: Domain, read: Callable[[Sequence[Feature]], Rules] | None
) -> list[Rules]:
    """Return any assumption that there is to `read`, declared over a domain."""
    if read is None:
        return []
    with errors_in("--assume"):
        if set((assumption := read(domain.features)).target.classes) != {0, 1}:
            raise RulesError("an assumption is a formula, or rules with the classes 0 and 1")
        return [declared_over(domain, assumption, "the assumption")]


def declared_over(domain: Domain, rules: Rules, name: str) -> Rules:
    """Return the rules declared over a domain, which must have all that they speak of."""
    match_columns([f.name for f in rules.used_features], domain.names, needed_by=name)
    require_known_categories(rules, domain.features)
    return with_features(rules, domain.features)
