"""The categories that rules name, and the words that a file may have in their place.

A category is its exact text, for rules as for a model: letter case and spaces count everywhere.
"""

from collections import defaultdict
from collections.abc import Iterable

from .conditions import Member
from .dates import spell_date
from .features import Category
from .ruleset import RuleSet
from .spelling import MISSING_WORDS

BOOLEAN_SPELLINGS = {
    "False": ("False", "false", "FALSE", "0"),
    "True": ("True", "true", "TRUE", "1"),
}
"""The categories of a one-hot encoded Boolean, and what files and databases write for them."""


class Categories:
    """Holds the categories of one feature: all of them if `declared`, or else the tested ones."""

    def __init__(self, names: Iterable[str], *, declared: bool = True) -> None:
        self.names = dict.fromkeys(names)
        self.declared = declared

    @property
    def are_booleans(self) -> bool:
        """Whether these are the categories of a Boolean column that a model one-hot encodes."""
        return self.declared and self.names.keys() == BOOLEAN_SPELLINGS.keys()

    def in_file(self, text: str, *, may_be_missing: bool) -> str | None:
        """Return the value that a file's cell holds, or None for a gap.

        A file has no types, so it writes a gap or a Boolean as a word. A word that is one of the
        categories stays text.
        """
        if text in self.names:
            return text
        for name in self.names if self.are_booleans else ():
            if text in BOOLEAN_SPELLINGS[name]:
                return name
        return None if may_be_missing and text.strip().casefold() in MISSING_WORDS else text


def reads_gap_words(rules: RuleSet, name: str) -> bool:
    """Return whether the rules declare that a feature may be missing, so that `NA` is a gap."""
    return rules.declares_features and rules.feature_by_name[name].or_missing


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
