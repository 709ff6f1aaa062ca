"""Decides which category a user's text stands for, whatever its letter case and outer spaces.

This is part of reading a row, and comes before any rule is tested. Searches, proofs and fidelities
compare categories exactly, so that rules and a model always meet the same values.
"""

from collections import defaultdict
from collections.abc import Iterable

from .conditions import Member
from .dates import spell_date
from .features import Category
from .ruleset import RuleSet


# The Python export carries a copy of this class, so it may use only Python's built-ins.
class Categories:
    """Holds the categories of one feature, and finds the one that a text stands for.

    Outer spaces do not count, nor does letter case if the categories are declared. Either does
    count among categories that differ in nothing else.
    """

    def __init__(self, names: Iterable[str], *, declared: bool = True) -> None:
        self.names = dict.fromkeys(names)
        self.declared = declared
        self.has_blank = any(name.isspace() for name in self.names)
        self._by_folded: dict[str, list[str]] = {}
        for name in self.names:
            self._by_folded.setdefault(name.strip().casefold(), []).append(name)

    def read(self, text: str | None) -> str | None:
        """Return the category that the text stands for, None if it is blank, or else the text."""
        if text is None or text in self.names:
            return text
        if text.isspace():
            return text if self.has_blank else None
        matches = self.in_any_case(text)
        if not matches:
            return text
        if len(matches) > 1 or not self.declared:
            matches = self.in_same_case(text)
        return matches[0] if len(matches) == 1 else text

    def in_any_case(self, text: str) -> list[str]:
        """Return the categories that equal the text but for outer spaces and letter case."""
        return self._by_folded.get(text.strip().casefold(), [])

    def in_same_case(self, text: str) -> list[str]:
        """Return the categories that equal the text but for outer spaces."""
        return [name for name in self.in_any_case(text) if name.strip() == text.strip()]


def categories_of(rules: RuleSet) -> dict[str, Categories]:
    """Return, for each text feature in use, its declared categories or else those that are tested.

    Dates are spelled as they are in a typed frame.
    """
    features = [feature for feature in rules.used_features if isinstance(feature, Category)]
    tested: defaultdict[str, list[str]] = defaultdict(list)
    if not all(feature.values for feature in features):
        for test in rules.parts_in_use:
            if isinstance(test, Member):
                tested[test.feature] += test.values
    return {
        f.name: Categories(map(spell_date, f.values or tested[f.name]), declared=bool(f.values))
        for f in features
    }
