"""Words the way to a leaf of a tree plainly: without `not`, and with only the tightest bounds."""

from collections.abc import Iterable, Iterator, Set

from .conditions import (
    OPPOSITE,
    Compare,
    Condition,
    Member,
    Missing,
    Not,
    Or,
    all_of,
    any_of,
    conjuncts,
    negation,
)
from .intervals import Interval


def plain_path(tests: Iterable[Condition], gaps: Set[str]) -> Condition:
    """Return the conjunction of the tests, for rows in which only `gaps` can be missing."""
    items = [item for test in tests for item in _conjuncts(test)]
    gaps = gaps - {name for item in items for name in _needed(item)}
    kept: dict[object, Condition] = {}
    for item in items:
        test = _opposite(item.item, gaps) if isinstance(item, Not) else item
        if isinstance(test, Compare) and test.feature and test.relation not in ("=", "!="):
            side = test.feature, test.relation[0]
            if isinstance(earlier := kept.get(side), Compare) and _implies(earlier, test):
                continue
            kept[side] = test
        else:
            kept[test] = test
    return all_of(
        any_of([test, *(Missing(name) for name in _needed(test) if name in gaps)])
        for test in kept.values()
    )


def _conjuncts(test: Condition) -> Iterator[Condition]:
    """Yield the conditions that must all hold. Where an `or` fails, so does each of its items."""
    match test:
        case Not(Or(items)):
            yield from map(negation, items)
        case _:
            yield from conjuncts(test)


def _needed(test: Condition) -> list[str]:
    """Return the features without whose values a single test fails."""
    match test:
        case Compare(terms):
            return [source for _, source in terms if isinstance(source, str)]
        case Member(name) | Not(Missing(name)):
            return [name]
    return []


def _opposite(test: Condition, gaps: Set[str]) -> Condition:
    """Return the test that holds where this one fails and its feature has a value."""
    match test:
        case Compare(terms, relation, bound) if test.feature or gaps.isdisjoint(_needed(test)):
            return Compare(terms, OPPOSITE[relation], bound)
        case Member(name, values, excluded):
            return Member(name, values, not excluded)
    return negation(test)


def _implies(one: Compare, other: Compare) -> bool:
    first, second = (Interval.where(test.relation, test.bound) for test in (one, other))
    return first & second == first
