"""Writes the SQL that tests a category as `Categories.read` reads it.

A category is compared with the column in the loosest form that tells it from all others: in lower
case and trimmed, only trimmed, or as it is. No engine's LOWER is Python's `casefold`, and SQLite's
changes only ASCII, so what an engine would miss is spelled out.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import product

from ..categories import Categories
from ..dates import has_date, spell_date
from ..words import BOOLEAN_CATEGORIES, FALSE_WORDS, TRUE_WORDS
from .sql_dialects import Portable

# What the engines make of a Boolean column that is cast to text.
_BOOLEANS_AS_TEXT = {"True": ("True", "true", "1"), "False": ("False", "false", "0")}
# A number, a date, a time or a UUID, which an engine may hold in a type of its own.
_TYPED = re.compile(r"(?=.*[0-9])[-+.: 0-9a-fA-FTZ]+")
# Letters that fold to a key, although no category need hold them.
_OTHER_FORMS = {"ss": "ß", "σ": "Σς"}
# A category with more letters beyond ASCII is matched by a pattern, and not by a list of spellings.
_MOST_LISTED_LETTERS = 2


class CategoryTests:
    """Writes the tests of one column of categories. `column` is its name in SQL."""

    def __init__(self, dialect: Portable, column: str, categories: Categories) -> None:
        self._dialect, self._column, self._categories = dialect, column, categories
        self._text = dialect.text(column, categories.names)
        self._trimmed = f"TRIM({self._text})"

    def missing(self) -> str:
        """Return the test that the column has no value."""
        if self._dialect.is_plain:
            return f"{self._column} IS NULL"
        text = self._text if self._categories.has_blank else self._trimmed
        return f"({self._column} IS NULL OR {self._among(text, [''], excluded=False)})"

    def member(self, values: Sequence[str], *, excluded: bool) -> list[str]:
        """Return tests of which one holds where the column has one of these categories.

        If `excluded`, they all hold where it is present and has none of them.
        """
        exact, trimmed, folded = self._by_strictness(values)
        if excluded and not self._dialect.is_plain:
            blanks = exact if self._categories.has_blank else (folded or trimmed)
            blanks.append("")
        tests = []
        if exact:
            stored = self._dialect.as_stored(self._column, self._categories.names)
            tests.append(self._among(stored, exact, excluded=excluded))
        if trimmed:
            tests.append(self._among(self._trimmed, trimmed, excluded=excluded))
        if folded:
            tests += self._caseless(folded, excluded=excluded)
        return tests

    def _by_strictness(self, values: Iterable[str]) -> tuple[list[str], list[str], list[str]]:
        """Return the texts to find in the column as it is, once trimmed, and once folded too."""
        exact: list[str] = []
        trimmed: list[str] = []
        folded: list[str] = []
        categories = self._categories
        for value in values:
            name, spellings = spell_date(value), self._spellings(value)
            if name.isspace() or len(categories.in_same_case(name)) > 1:
                exact += spellings
                continue
            if _may_defeat_tidying(value) or (
                self._dialect.casts_literals and _may_be_typed(value)
            ):
                exact += spellings
            is_caseless = categories.declared and len(categories.in_any_case(name)) == 1
            if is_caseless and value.lower() != value.upper():
                folded += [_fold(text.strip()) for text in spellings]
            else:
                trimmed += [text.strip() for text in spellings]
        return exact, trimmed, folded

    def _spellings(self, value: str) -> Sequence[str]:
        """Return a category and what a Boolean, a date or a timestamp of it is as text."""
        if self._dialect.is_plain:
            return [value]
        if self._categories.names.keys() == set(BOOLEAN_CATEGORIES):
            return _BOOLEANS_AS_TEXT[value]
        day = spell_date(value)
        is_day = has_date(day) and len(day) == len("2024-01-05")
        return [value, day, f"{day} 00:00:00"] if is_day else [value]

    def _caseless(self, keys: list[str], *, excluded: bool) -> list[str]:
        """Return the tests, as `member` does, for categories that are given in folded form."""
        dialect, text = self._dialect, self._trimmed
        for letter in _irregular_letters(self._categories.names, "".join(keys)):
            text = f"REPLACE({text}, {dialect.string(letter)}, {dialect.string(_fold(letter))})"
        letters = dict.fromkeys(letter for key in keys for letter in _beyond_ascii(key))
        text = dialect.lower(text, "".join(letters))
        if not dialect.may_lower_only_ascii:
            return [self._among(text, keys, excluded=excluded)]
        listed: list[str] = []
        patterns = []
        for key in dict.fromkeys(keys):
            if len(_beyond_ascii(key)) <= _MOST_LISTED_LETTERS:
                listed += map("".join, product(*map(_cases, key)))
            else:
                listed.append(key)
                matches = dialect.glob(text, _pattern(key), len(key))
                patterns.append(f"NOT ({matches})" if excluded else matches)
        return [self._among(text, listed, excluded=excluded), *patterns]

    def _among(self, text: str, values: Iterable[str], *, excluded: bool) -> str:
        operand = self._dialect.comparable(text)
        literals = [self._dialect.category(value) for value in dict.fromkeys(values)]
        if len(literals) == 1:
            return f"{operand} {'<>' if excluded else '='} {literals[0]}"
        return f"{operand} {'NOT IN' if excluded else 'IN'} ({', '.join(literals)})"


def _may_defeat_tidying(value: str) -> bool:
    """Return whether TRIM and LOWER might not turn a category's own spelling into its folded form.

    TRIM leaves tabs and line breaks, and an engine may not know the capitals of recent Unicode.
    """
    capitals = (letter for letter in value if letter != letter.lower())
    is_recent = any(unicodedata.ucd_3_2_0.category(letter) == "Cn" for letter in capitals)
    return is_recent or value.strip() != value.strip(" ")


def _may_be_typed(value: str) -> bool:
    """Return whether a column that holds this category could have another type than text."""
    return value.lower() in (*TRUE_WORDS, *FALSE_WORDS) or _TYPED.fullmatch(value) is not None


def _fold(text: str) -> str:
    """Return text without its letter case. Cherokee, alone, has capitals as its `casefold`."""
    return text.casefold().lower()


def _irregular_letters(names: Iterable[str], keys: str) -> list[str]:
    """Return the letters that LOWER may not fold as `casefold` does, and that matter to the keys.

    These are letters such as ß, which folds to ss, and the Greek final sigma.
    """
    written = "".join(names)
    letters = {*written, *written.lower()}
    if "ß" in letters:
        letters.add("ẞ")
    irregular = {
        letter
        for letter in letters
        if letter not in (_fold(letter), _fold(letter).upper()) and _fold(letter) in keys
    }
    irregular.update(*(forms for key, forms in _OTHER_FORMS.items() if key in keys))
    # Some engines lower İ to i, which could turn one category into another.
    return sorted(irregular | (letters & {"İ"}))


def _cases(letter: str) -> str:
    """Return a folded letter, and its capital too if an ASCII-only LOWER would leave that."""
    capital = letter.upper()
    has_capital = not letter.isascii() and capital != letter and _fold(capital) == letter
    return letter + capital if has_capital else letter


def _beyond_ascii(key: str) -> list[str]:
    """Return the letters of a folded text whose capitals an ASCII-only LOWER would leave."""
    return [letter for letter in key if len(_cases(letter)) > 1]


def _pattern(key: str) -> str:
    """Return a GLOB pattern for a folded text, with both cases of each letter beyond ASCII."""
    return "".join(
        f"[{cases}]" if len(cases) > 1 or cases in "*?[" else cases for cases in map(_cases, key)
    )
