"""Writes the SQL that reads a column as `predict` does, whichever type holds it.

A table that was imported from CSV may hold its numbers, Booleans and gaps as text.
"""

from collections.abc import Iterable, Sequence

from ...core.errors import RulesError
from ..categories import BOOLEAN_SPELLINGS, categories_of
from ..dates import has_date, spell_date
from ..features import Boolean, Category
from ..ruleset import RuleSet
from ..spelling import MISSING_WORDS
from .sql_dialects import Dialect

_GAP_WORDS = (*MISSING_WORDS, "-nan")
_MIDNIGHTS = ("", " 00:00:00", "T00:00:00")


class Columns:
    """Writes the values of the features that rules use, and the tests of one value."""

    def __init__(self, rules: RuleSet, dialect: Dialect) -> None:
        self._dialect, self._categories = dialect, categories_of(rules)
        self._features = {feature.name: feature for feature in rules.used_features}
        self._sql = {name: dialect.identifier(without_nul(name)) for name in self._features}
        seen: dict[bytes, str] = {}
        for name in self._features:
            if (twin := seen.setdefault(dialect.identity(name), name)) != name:
                raise RulesError(
                    f"{dialect.title} cannot tell the columns {twin!r} and {name!r} apart"
                )

    def unreadable(self) -> list[str]:
        """Return tests that hold on the rows that `predict` refuses, or fail without a column."""
        dialect = self._dialect
        tests = [test for name in self._features for test in dialect.requiring(name)]
        for name, feature in self._features.items():
            if isinstance(feature, Boolean):
                words = [*dialect.true_words, *dialect.false_words, *_GAP_WORDS]
                tests.append(f"{self._word(name)} NOT IN {self._list(words)}")
            elif not isinstance(feature, Category):
                is_filled = f"{self._word(name)} NOT IN {self._list(_GAP_WORDS)}"
                tests.append(f"({is_filled} AND {dialect.is_no_number(self._sql[name])})")
        return tests

    def value(self, name: str) -> str:
        """Return a number as a float64 or a Boolean as 1 or 0, and NULL for a gap."""
        if not isinstance(self._features[name], Boolean):
            return self._dialect.number(self._sql[name])
        is_false = f"{self._word(name)} IN {self._list(self._dialect.false_words)}"
        return f"CASE WHEN {self.is_true(name)} THEN 1 WHEN {is_false} THEN 0 END"

    def is_true(self, name: str) -> str:
        """Return the test that a Boolean is true."""
        return f"{self._word(name)} IN {self._list(self._dialect.true_words)}"

    def is_missing(self, name: str) -> str:
        """Return the test that a feature has no value."""
        if name in self._categories:
            return f"({self._sql[name]} IS NULL OR {self._among(name, [''], excluded=False)})"
        return f"{self.value(name)} IS NULL"

    def member(self, name: str, values: Sequence[str], *, excluded: bool) -> str:
        """Return the test that a category is one of the values or, if `excluded`, another one."""
        texts = [text for value in values for text in self._spellings(name, without_nul(value))]
        return self._among(name, [*texts, ""] if excluded else texts, excluded=excluded)

    def _spellings(self, name: str, value: str) -> Sequence[str]:
        """Return a category and what a Boolean, a date or a timestamp of it is as text."""
        if self._categories[name].are_booleans:
            return BOOLEAN_SPELLINGS[value]
        day = spell_date(value)
        is_day = has_date(day) and len(day) == len("2024-01-05")
        return [value, *(day + time for time in _MIDNIGHTS)] if is_day else [value, day]

    def _among(self, name: str, values: Iterable[str], *, excluded: bool) -> str:
        dialect = self._dialect
        operand = dialect.comparable(self._sql[name], self._categories[name].names)
        literals = [dialect.category(value) for value in dict.fromkeys(values)]
        if len(literals) == 1:
            return f"{operand} {'<>' if excluded else '='} {literals[0]}"
        return f"{operand} {'NOT IN' if excluded else 'IN'} ({', '.join(literals)})"

    def _word(self, name: str) -> str:
        return f"LOWER(TRIM({self._dialect.text(self._sql[name])}))"

    def _list(self, words: Iterable[str]) -> str:
        return f"({', '.join(map(self._dialect.string, words))})"


def without_nul(text: str) -> str:
    """Return the text. Raise RulesError if it holds NUL, at which drivers cut a statement off."""
    if "\0" in text:
        raise RulesError(f"SQL cannot hold the NUL character in {text!r}")
    return text
