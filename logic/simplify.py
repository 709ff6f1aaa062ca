"""Rewrites tests to read more plainly: without `not`, with only the tightest bounds on the way to
a leaf, and with categories gathered into sets.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set

from .conditions import (
    OPPOSITE,
    And,
    Compare,
    Condition,
    Count,
    Flag,
    Member,
    Missing,
    Not,
    Or,
    Ratio,
    all_of,
    any_of,
    at_least,
    conjuncts,
    negation,
    threshold,
)
from .features import Category, Feature
from .intervals import Interval


def opposite(test: Condition, features: Mapping[str, Feature]) -> Condition:
    """Return the negation of a single test, with a `not` only where a value can be missing."""
    match test:
        case Compare(terms, relation, bound) if (
            test.feature and not features[test.feature].or_missing
        ):
            return Compare(terms, OPPOSITE[relation], bound)
        case Member(name, values, excluded) if not features[name].or_missing:
            return _shorter_side(Member(name, values, not excluded), features[name])
    return negation(test)


def opposite_or_missing(test: Condition, features: Mapping[str, Feature]) -> Condition:
    """Return the negation of a single test, with `or x is missing` where x can be missing."""
    match test:
        case Compare(terms, relation, bound) if (x := test.feature) and features[x].or_missing:
            return Or((Compare(terms, OPPOSITE[relation], bound), Missing(x)))
        case Member(x, values, excluded) if features[x].or_missing:
            return Or((_shorter_side(Member(x, values, not excluded), features[x]), Missing(x)))
        case Flag(x) if features[x].or_missing:
            return Or((threshold(x, "=", 0), Missing(x)))
    return opposite(test, features)


def merge_categories(test: Condition, features: Mapping[str, Feature]) -> Condition:
    """Merge the tests of one feature's categories into a single test of a set.

    The result is equivalent on every row whose categories are declared. An m-of-n test must be an
    `at least`.
    """
    if isinstance(test, Member):
        return _shorter_side(test, features[test.feature])
    if not isinstance(test, And | Or | Count):
        return test
    if isinstance(test, Count):
        need = test.count
    else:
        need = len(test.items) if isinstance(test, And) else 1
    groups: defaultdict[object, list[Condition]] = defaultdict(list)
    for position, item in enumerate(test.items):
        # Of `x = a` and `x = b` at most one holds. Of `x != a` and `x != b` at most one fails,
        # unless x is missing, which only a conjunction treats alike.
        if isinstance(item, Member) and (
            not item.excluded or isinstance(test, And) or not features[item.feature].or_missing
        ):
            groups[item.feature, item.excluded].append(item)
        else:
            groups[position].append(item)
    items: list[Condition] = []
    for group in groups.values():
        members = [item for item in group if isinstance(item, Member)]
        values = sorted(value for member in members for value in member.values)
        if len(members) > 1 and len(set(values)) == len(values):
            items.append(Member(members[0].feature, tuple(values), members[0].excluded))
            if members[0].excluded:
                need -= len(members) - 1
        else:
            items += group
    return at_least(need, [merge_categories(item, features) for item in items])


def _shorter_side(test: Member, feature: Feature) -> Member:
    """Return the test or its equivalent over the other categories, whichever lists fewer.

    A tie goes to the one without a negation.
    """
    known = feature.values if isinstance(feature, Category) else None
    others = tuple(value for value in known or () if value not in test.values)
    longest = len(test.values) if test.excluded else len(test.values) - 1
    is_shorter = 0 < len(others) <= longest
    return Member(test.feature, others, not test.excluded) if is_shorter else test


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
    for test in [each for each in kept.values() if isinstance(each, Compare | Member)]:
        for name in _needed(test):  # the test says so already
            kept.pop(Not(Missing(name)), None)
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
        case Compare(terms) | Ratio(terms=terms):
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
