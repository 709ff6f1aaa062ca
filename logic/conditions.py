"""The conditions that rules test on a row, and functions that build and walk them.

Logic has two values: a test of a missing value is false.
"""

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, repeat
from typing import Any, Literal, NamedTuple, Self

from ..core.errors import RulesError
from ..core.figures import counted
from .features import Category, Feature, category_values, finite

Relation = Literal["<", "<=", ">", ">=", "=", "!="]
Quantifier = Literal["at least", "at most", "exactly"]
Side = Literal["above", "below"]

RELATIONS: dict[Relation, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "!=": operator.ne,
}
MIRRORED: dict[Relation, Relation] = {
    "<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!=",
}  # fmt: skip
OPPOSITE: dict[Relation, Relation] = {
    "<": ">=", "<=": ">", ">": "<=", ">=": "<", "=": "!=", "!=": "=",
}  # fmt: skip
QUANTIFIERS: dict[Quantifier, Relation] = {"at least": ">=", "at most": "<=", "exactly": "="}
_SIDES: dict[Side | None, Relation] = {"above": ">", "below": "<", None: "!="}


@dataclass(frozen=True, slots=True)
class Constant:
    """Holds on every row or on none."""

    value: bool


@dataclass(frozen=True, slots=True)
class Flag:
    """Holds where a Boolean feature is true."""

    feature: str


@dataclass(frozen=True, slots=True)
class Missing:
    """Holds where a feature has no value."""

    feature: str


@dataclass(frozen=True, slots=True)
class Member:
    """Holds where a category is one of `values` or, if `excluded`, is present and none of them."""

    feature: str
    values: tuple[str, ...]
    excluded: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", category_values(self.feature, self.values))


class _Weighted(NamedTuple):
    weight: float
    source: "Source"


class Term(_Weighted):
    """Adds to a sum `weight` times a feature or a score, or `weight` where a condition holds.

    A missing feature makes the whole comparison false, while a condition that fails on a missing
    value adds 0. A term is a tuple to save memory, since an exact tree has millions.
    """

    __slots__ = ()

    def __new__(cls, weight: float, source: "Source") -> Self:
        if isinstance(source, Constant):
            raise RulesError(f"a sum takes features and tests of them, not {source}")
        if isinstance(source, Flag):  # `(b = 1)` is the spelling that every release reads alike
            source = threshold(source.feature, "=", 1)
        return super().__new__(cls, finite(weight), source)

    @classmethod
    def several(cls, weights: list[float], features: Iterable[str]) -> tuple[Self, ...]:
        """Return a term for each weight that is not 0, faster than building them one by one."""
        finite(sum(weights))
        pairs = compress(zip(weights, features, strict=False), weights)
        return tuple(map(tuple.__new__, repeat(cls), pairs))


@dataclass(frozen=True, slots=True)
class Compare:
    """Compares a float64 sum, added left to right, with a bound.

    A threshold is a sum of one term.
    """

    terms: tuple[Term, ...]
    relation: Relation
    bound: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "terms", tuple(self.terms))
        object.__setattr__(self, "bound", finite(self.bound))
        if not self.terms:
            raise RulesError("a comparison needs a feature")
        if self.relation not in RELATIONS:
            raise RulesError(f"{self.relation!r} is not one of {' '.join(RELATIONS)}")

    @property
    def feature(self) -> str | None:
        """The name of the feature if this is a plain threshold, and otherwise None."""
        term = self.terms[0]
        plain = len(self.terms) == 1 and term.weight == 1
        return term.source if plain and isinstance(term.source, str) else None


Summand = Term | float
"""A term or a plain number, in a sum that keeps its numbers where they were written."""


@dataclass(frozen=True, slots=True)
class Ratio:
    """Divides one float64 sum by another, and compares the result with a bound.

    Where the divisor is 0 the ratio is missing, so the test is false.
    """

    dividend: tuple[Summand, ...]
    divisor: tuple[Summand, ...]
    relation: Relation
    bound: float

    def __post_init__(self) -> None:
        for side in ("dividend", "divisor"):
            summands = [s if isinstance(s, Term) else finite(s) for s in getattr(self, side)]
            object.__setattr__(self, side, tuple(summands))
        if not self.dividend or not self.divisor:
            raise RulesError("a ratio needs a dividend and a divisor")
        if scores_read(self):
            raise RulesError("a score cannot be part of a ratio")
        # A plain comparison checks the terms, the relation and the bound.
        object.__setattr__(self, "bound", Compare(self.terms, self.relation, self.bound).bound)
        if not terms_among(self.divisor):
            total = sum(map(weight_of, self.divisor))
            if not total:
                raise RulesError("cannot divide by 0")
            object.__setattr__(self, "divisor", (finite(total),))

    @property
    def terms(self) -> tuple[Term, ...]:
        """The terms of both sums."""
        return terms_among((*self.dividend, *self.divisor))


def weight_of(summand: Summand) -> float:
    """Return a term's weight, or the plain number itself."""
    return summand.weight if isinstance(summand, Term) else summand


def terms_among(summands: Iterable[Summand]) -> tuple[Term, ...]:
    """Return the summands that are not plain numbers."""
    return tuple([each for each in summands if isinstance(each, Term)])


@dataclass(frozen=True, slots=True)
class Band:
    """Gives points where its test holds, unless an earlier band of its line has done so."""

    test: "Condition"
    points: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "points", finite(self.points))
        if isinstance(self.test, Constant):
            raise RulesError("a line of a score needs a test; write points for every row alone")


@dataclass(frozen=True, slots=True)
class Slope:
    """Gives points for each unit of a feature, or for each unit above or below a knot.

    A missing value gets none.
    """

    points: float
    feature: str
    side: Side | None = None
    knot: float = 0.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "points", finite(self.points))
        object.__setattr__(self, "knot", finite(self.knot))
        if self.side not in _SIDES or (self.knot and self.side is None):
            raise RulesError("a slope counts what lies above a number, or below it")

    @property
    def sign(self) -> int:
        """The sign with which the feature counts."""
        return -1 if self.side == "below" else 1

    @property
    def test(self) -> Compare:
        """The test that holds where it counts any units."""
        return threshold(self.feature, _SIDES[self.side], self.knot)


Line = tuple[Band, ...] | Slope


@dataclass(frozen=True)
class Score:
    """Names a number: `base` plus the points of each line, added in that order in float64."""

    name: str
    lines: tuple[Line, ...]
    base: float = 0.0

    def __post_init__(self) -> None:
        lines = (line if isinstance(line, Slope) else tuple(line) for line in self.lines)
        object.__setattr__(self, "lines", tuple(filter(None, lines)))
        object.__setattr__(self, "base", finite(self.base))

    @cached_property
    def tests(self) -> tuple["Condition", ...]:
        """What its size counts: each band's test, and a slope's once more if that has a knot."""
        tests: list[Condition] = []
        for line in self.lines:
            if isinstance(line, Slope):
                tests += [line.test] * (1 if line.side is None else 2)
            else:
                tests += [band.test for band in line]
        return tuple(tests)


@dataclass(frozen=True, slots=True)
class Highest:
    """Holds where a score is at least `margin` above each of the other scores of its rules."""

    score: Score
    others: tuple[Score, ...]
    margin: float = 0.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "others", tuple(sorted(self.others, key=lambda s: s.name)))
        object.__setattr__(self, "margin", finite(self.margin))
        if not self.others:
            raise RulesError(f"{self.score.name!r} is the only score; compare it with a number")

    @property
    def pairwise(self) -> "Condition":
        """The same test, as a comparison with each other score."""
        pairs = ((Term(1.0, self.score), Term(-1.0, other)) for other in self.others)
        return all_of(Compare(terms, ">=", self.margin) for terms in pairs)


@dataclass(frozen=True, slots=True)
class Concept:
    """Holds where the condition that `let` gave this name holds."""

    name: str


@dataclass(frozen=True, slots=True)
class Not:
    """Holds where its item does not, which includes rows where the item meets a missing value."""

    item: "Condition"


@dataclass(frozen=True, slots=True)
class _Junction:
    """Joins two or more items, and flattens those that are junctions of the same kind."""

    items: tuple["Condition", ...]

    def __post_init__(self) -> None:
        flat: list[Condition] = []
        for item in self.items:
            same_kind = isinstance(item, _Junction) and type(item) is type(self)
            flat.extend(parts(item) if same_kind else [item])
        if len(flat) < 2:
            raise RulesError(f"{type(self).__name__} joins two or more conditions")
        object.__setattr__(self, "items", tuple(flat))


class And(_Junction):
    """Holds where all its items hold."""

    __slots__ = ()


class Or(_Junction):
    """Holds where any of its items holds."""

    __slots__ = ()


@dataclass(frozen=True, slots=True)
class Count:
    """Holds where at least, at most or exactly `count` of the items hold: an m-of-n test."""

    quantifier: Quantifier
    count: int
    items: tuple["Condition", ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "items", tuple(self.items))
        if self.quantifier not in QUANTIFIERS:
            raise RulesError(f"{self.quantifier!r} is not one of: {', '.join(QUANTIFIERS)}")
        if not self.items or type(self.count) is not int or not 0 <= self.count <= len(self.items):
            raise RulesError(
                f"cannot count {self.count} of {counted(len(self.items), 'condition')}"
            )


Condition = (
    Constant
    | Flag
    | Missing
    | Member
    | Compare
    | Ratio
    | Highest
    | Concept
    | Not
    | And
    | Or
    | Count
)
Source = str | Condition | Score
Concepts = tuple[tuple[str, Condition], ...]
"""Named conditions, each of which may use those before it."""

TRUE = Constant(True)
FALSE = Constant(False)


def threshold(feature: str, relation: Relation, bound: float) -> Compare:
    """Return the comparison of one feature with a bound."""
    return Compare((Term(1.0, feature),), relation, bound)


def all_of(items: Iterable[Condition]) -> Condition:
    """Return the conjunction of any number of conditions."""
    items = tuple(items)
    return And(items) if len(items) > 1 else items[0] if items else TRUE


def any_of(items: Iterable[Condition]) -> Condition:
    """Return the disjunction of any number of conditions."""
    items = tuple(items)
    return Or(items) if len(items) > 1 else items[0] if items else FALSE


def at_least(count: int, items: Iterable[Condition]) -> Condition:
    """Return an m-of-n test, or the constant, conjunction or disjunction that it comes to."""
    items = tuple(items)
    if count <= 0 or count > len(items):
        return Constant(count <= 0)
    if count == len(items):
        return all_of(items)
    return any_of(items) if count == 1 else Count("at least", count, items)


def negation(condition: Condition) -> Condition:
    """Return the negation, without a double `not` or a negated constant."""
    if isinstance(condition, Constant):
        return Constant(not condition.value)
    return condition.item if isinstance(condition, Not) else Not(condition)


def conjuncts(condition: Condition) -> tuple[Condition, ...]:
    """Return the conditions whose conjunction this is. `true` has none."""
    if isinstance(condition, And):
        return condition.items
    return () if condition == TRUE else (condition,)


def parts(condition: Condition) -> tuple[Condition, ...]:
    """Return the conditions directly inside this one. Like a concept's, a score's are not."""
    match condition:
        case Not(item):
            return (item,)
        case And(items) | Or(items) | Count(items=items):
            return items
        case Compare(terms) | Ratio(terms=terms):
            return tuple([source for _, source in terms if not isinstance(source, str | Score)])
    return ()


def walk(condition: Condition) -> Iterator[Condition]:
    """Yield the condition and all those inside it, in reading order."""
    pending = [condition]
    while pending:
        yield (current := pending.pop())
        pending.extend(reversed(parts(current)))


def distinct_parts(conditions: Iterable[Condition]) -> Iterable[Condition]:
    """Return the conditions and all those inside them, with each shared object only once."""
    seen: dict[int, Condition] = {}
    pending = list(conditions)[::-1]
    while pending:
        if id(current := pending.pop()) not in seen:
            seen[id(current)] = current
            pending += parts(current)[::-1]
    return seen.values()


def features_read(condition: Condition) -> tuple[str, ...]:
    """Return the features that this condition reads itself, without those that its parts read."""
    match condition:
        case Flag(feature) | Missing(feature) | Member(feature):
            return (feature,)
        case Compare(terms) | Ratio(terms=terms):
            return tuple([source for _, source in terms if isinstance(source, str)])
    return ()


def scores_read(condition: Condition) -> tuple[Score, ...]:
    """Return the scores that this condition reads itself."""
    match condition:
        case Highest(score, others):
            return (score, *others)
        case Compare(terms) | Ratio(terms=terms):
            return tuple([source for _, source in terms if isinstance(source, Score)])
    return ()


def with_items(condition: And | Or | Count, items: Iterable[Condition]) -> Condition:
    """Return a test of the same kind over other items."""
    if isinstance(condition, Count):
        return replace(condition, items=tuple(items))
    return all_of(items) if isinstance(condition, And) else any_of(items)


def with_parts(condition: Condition, changed: Callable[[Condition], Condition]) -> Condition:
    """Return the same test, with `changed` applied to the conditions in it and in its scores."""

    def line(old: Line) -> Line:
        return (
            old if isinstance(old, Slope) else tuple(Band(changed(b.test), b.points) for b in old)
        )

    def term(old: Term) -> Term:
        if isinstance(source := old.source, Score):
            return Term(old.weight, replace(source, lines=tuple(map(line, source.lines))))
        return old if isinstance(source, str) else Term(old.weight, changed(source))

    def side(summands: tuple[Summand, ...]) -> tuple[Summand, ...]:
        return tuple([term(each) if isinstance(each, Term) else each for each in summands])

    match condition:
        case Not(item):
            return Not(changed(item))
        case And(items) | Or(items) | Count(items=items):
            return with_items(condition, map(changed, items))
        case Highest():
            return with_parts(condition.pairwise, changed)
        case Compare(terms):
            return replace(condition, terms=tuple(map(term, terms)))
        case Ratio(dividend, divisor):
            return replace(condition, dividend=side(dividend), divisor=side(divisor))
    return condition


def condition_count(condition: Condition, features: Mapping[str, Feature]) -> int:
    """Count 1 for each test and term, and min(k, n - k) for a test of k out of n categories."""
    total = 0
    for part in walk(condition):
        match part:
            case Flag() | Missing() | Concept():
                total += 1
            case Compare() | Ratio():
                total += len(features_read(part))
            case Member(name, values):
                feature = features[name]
                known = feature.values if isinstance(feature, Category) else None
                total += (
                    max(1, min(len(values), len(known) - len(values))) if known else len(values)
                )
    return total
