"""The claim that a model agrees with rules or with another model, everywhere or where implied."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ...core.arrays import Indices, Mask
from ...core.errors import OptionError
from ...logic.claims import Claim, Side, claim_about, with_features
from ...logic.conditions import Condition, Not
from ...logic.evaluate import classify
from ...logic.features import Label
from ...logic.nodes import Leaf
from ...logic.rules import Rules
from ...models.model import Model
from ..certificates.entries import Entry, rules_entry
from ..domain import Domain
from ..formula import Formula, Literal
from ..joining import Joined
from ..query import Query, label_at, predictions
from . import ranges
from .setting import Setting
from .sides import claim_between

_LARGE_TREE = 300  # nodes, beyond which a formula for all of it would slow every step down
_MOST_PATHS, _PATHS_OF_A_CASE = 1_000_000, 32
_MOST_PAIRED_CLASSES = 12


def query(setting: Setting) -> Query:
    """State that the two sides agree: on classes, or on numbers if a side's rules give them."""
    values, options = [side.value for side in setting.sides], setting.options
    if any(isinstance(each, Rules) and each.target.is_number for each in values):
        return ranges.query(setting)
    for model in (each for each in values if isinstance(each, Model)):
        model.require_classes("this claim")
    if options["tolerance"] is not None:
        raise OptionError(
            "--tolerance goes with rules that give numbers, and these sides give classes"
        )
    claim = claim_between(
        *setting.sides, implies=options["implies"], where=setting.where, inputs=setting.features
    )
    for assumption in setting.assumptions(Domain(claim.features)):
        claim = claim.assuming(assumption, setting.assumed)
    return Agreement(claim, values[0], values[1], in_one_case=options["certificate"] is not None)


class Agreement(Query):
    """Fails where the two sides give a pair of classes that the claim forbids.

    A large tree is searched a few paths at a time, unless a certificate needs it `in_one_case`.
    """

    def __init__(
        self,
        claim: Claim,
        first: Rules | Model,
        second: Rules | Model,
        *,
        in_one_case: bool = False,
    ) -> None:
        super().__init__(
            Domain(claim.features),
            claim.text,
            [side for side in (first, second) if isinstance(side, Model)],
            assumptions=claim.assumptions,
            notes=claim.notes,
        )
        self._claim, self._in_one_case, self.failure = claim, in_one_case, claim.failure
        self._sides = [
            with_features(s, claim.features) if isinstance(s, Rules) else s for s in (first, second)
        ]
        # The last row and column are for a class that a model had not shown before.
        self._forbidden = np.zeros([len(side.target.classes) + 1 for side in self._sides], np.bool_)
        for one, other in claim.violations:
            self._forbidden[one, [other, -1]] = True
        self._forbidden[-1] = not claim.first.abstains
        self._forbidden[:, -1] &= not claim.second.abstains

    @classmethod
    def of_fidelity(cls, rules: Rules, model: Model) -> "Agreement":
        """Return the claim that extracted rules equal their model."""
        side = Side.of_model("the model", model.features, model.target)
        return cls(claim_about(Side.of("the result", rules), side), rules, model)

    @property
    def rule_sets(self) -> Sequence[Rules]:
        return [side for side in self._sides if isinstance(side, Rules)]

    def fails_on(self, copies: list[pd.DataFrame]) -> Mask:
        return np.asarray(self._forbidden[tuple(self._classes(copies[0]))])

    def answers(self, copies: list[pd.DataFrame]) -> dict[str, Label | None]:
        sides = zip((self._claim.first, self._claim.second), self._classes(copies[0]), strict=True)
        return {side.name: label_at(side.target.classes, classes[0]) for side, classes in sides}

    def violations(self) -> Iterator[tuple[Formula, Literal]]:
        joined = self.joined(*map(self.part, self.models))
        if not self.rule_sets:
            yield self._between_models(joined, self._forbidden[:-1, :-1])
            return
        (rules,) = self.rule_sets
        by_class = [np.flatnonzero(row).tolist() for row in self._forbidden_by_rules]
        is_large = len(rules.nodes) > _LARGE_TREE and not self._in_one_case
        if is_large and _path_count(rules) <= _MOST_PATHS:
            yield from self._path_by_path(joined, rules, by_class)
            return
        formula = Formula(joined)
        translator = self.translator(formula, 0)
        cases = [
            formula.all_of(formula.gives(0, wrong), given)
            for given, wrong in zip(translator.classes(rules), by_class, strict=True)
        ]
        yield formula, formula.all_of(formula.any_of(*cases), translator.definitions())

    def claim_entry(self) -> Entry:
        if not self.rule_sets:
            return {"kind": "models", "forbidden": np.argwhere(self._forbidden[:-1, :-1]).tolist()}
        forbidden = np.pad(self._forbidden_by_rules, [(0, 1), (0, 0)])
        allowed = [np.flatnonzero(~row).tolist() for row in forbidden]
        return {"kind": "rules", "rules": rules_entry(self.rule_sets[0], allowed)}

    def applies(self, copies: list[pd.DataFrame]) -> Mask:
        applies = super().applies(copies)
        for side, claimed in self._scopes:
            applies &= np.isin(_classes_of(side, copies[0]), claimed)
        return applies

    def scope(self) -> tuple[Formula, Literal]:
        models = (side for side, _ in self._scopes if isinstance(side, Model))
        formula, literals = Formula(self.joined(*map(self.part, models))), []
        for side, claimed in self._scopes:
            if isinstance(side, Model):
                literals.append(formula.gives(0, claimed))
                continue
            classes = (translator := self.translator(formula, 0)).classes(side)
            literals += [formula.any_of(*(classes[at] for at in claimed)), translator.definitions()]
        return formula, formula.all_of(*literals)

    @property
    def _scopes(self) -> list[tuple[Rules | Model, list[int]]]:
        """Return each side that must give certain classes for the claim to speak, with those."""
        claim, (first, second) = self._claim, self._sides
        scopes = [(first, claim.claimed)] if claim.unclaimed or claim.first.abstains else []
        answered = list(range(len(second.target.classes)))
        return [*scopes, (second, answered)] if claim.second.abstains else scopes

    @property
    def named_columns(self) -> set[str]:
        is_policy = self._claim.unclaimed and isinstance(self._sides[0], Rules)
        return super().named_columns | (self._claim.first.used if is_policy else set())

    @property
    def _forbidden_by_rules(self) -> Mask:
        """Return the forbidden pairs by the class of the rules, and then by that of the model."""
        forbidden = self._forbidden[:-1, :-1]
        return forbidden if isinstance(self._sides[0], Rules) else forbidden.T

    def _classes(self, frame: pd.DataFrame) -> list[Indices]:
        return [_classes_of(side, frame) for side in self._sides]

    def _between_models(self, joined: Joined, forbidden: Mask) -> tuple[Formula, Literal]:
        formula = Formula(joined)
        if len(forbidden) <= _MOST_PAIRED_CLASSES and not forbidden.diagonal().any():
            cases = [
                formula.give_pair(one, other) for one, other in np.argwhere(forbidden).tolist()
            ]
        else:
            cases = [
                formula.all_of(
                    formula.gives(0, [one]), formula.gives(1, np.flatnonzero(row).tolist())
                )
                for one, row in enumerate(forbidden)
            ]
        return formula, formula.any_of(*cases)

    def _path_by_path(
        self, joined: Joined, rules: Rules, forbidden: list[list[int]]
    ) -> Iterator[tuple[Formula, Literal]]:
        """Yield a case for every few paths of a large tree."""
        paths = (path for path in _paths(rules) if forbidden[path[1]])
        while some := [path for _, path in zip(range(_PATHS_OF_A_CASE), paths, strict=False)]:
            formula = Formula(joined)
            translator = self.translator(formula, 0)
            cases = [
                formula.all_of(
                    *map(translator.literal, tests),
                    formula.gives(0, forbidden[given]),
                )
                for tests, given in some
            ]
            yield formula, formula.all_of(formula.any_of(*cases), translator.definitions())


def _classes_of(side: Rules | Model, frame: pd.DataFrame) -> Indices:
    return classify(side, frame) if isinstance(side, Rules) else predictions(side, frame)


def _path_count(rules: Rules) -> int:
    counts = [1] * len(rules.nodes)
    for at, node in reversed(list(enumerate(rules.nodes))):
        if not isinstance(node, Leaf):
            counts[at] = counts[node.then] + counts[node.otherwise]
    return counts[0]


def _paths(rules: Rules) -> Iterator[tuple[list[Condition], int]]:
    """Yield the tests on each way to a leaf, and the position of its class."""
    pending: list[tuple[int, list[Condition]]] = [(0, [])]
    while pending:
        at, tests = pending.pop()
        if isinstance(node := rules.nodes[at], Leaf):
            if node.label is not None:
                yield tests, rules.target.classes.index(node.label)
        else:
            pending += [
                (node.otherwise, [*tests, Not(node.test)]),
                (node.then, [*tests, node.test]),
            ]
