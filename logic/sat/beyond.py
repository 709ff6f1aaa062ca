"""Says where rules that were proved to agree can still differ on a user's table.

A proof covers the declared inputs, and `predict` also answers for undeclared text and gaps.
"""

from collections.abc import Iterator
from dataclasses import replace

from ...core.errors import listing
from ..categories import BOOLEAN_SPELLINGS, categories_of, reads_gap_words
from ..features import Category, Feature, Number
from ..rules import Rules
from ..words import MISSING_WORDS

_UNTYPED_WORDS = (*map(str.upper, MISSING_WORDS[1:]), *BOOLEAN_SPELLINGS["True"])


def widened(feature: Feature, *, numbers_too: bool) -> Feature:
    """Return the feature with any text and with gaps."""
    if isinstance(feature, Category):
        return Category(feature.name, None, or_missing=True)
    is_widened = numbers_too and isinstance(feature, Number)
    return replace(feature, or_missing=True) if is_widened else feature


def notes_on_files(first: Rules, second: Rules) -> Iterator[str]:
    """Yield a note if the two sides take different words of a file for a gap or a Boolean."""
    ours, theirs = categories_of(first), categories_of(second)
    apart = [
        name
        for name in sorted(ours.keys() & theirs.keys())
        if any(
            ours[name].in_file(word, may_be_missing=reads_gap_words(first, name))
            != theirs[name].in_file(word, may_be_missing=reads_gap_words(second, name))
            for word in (*_UNTYPED_WORDS, *ours[name].names, *theirs[name].names)
        )
    ]
    if apart:
        yield f"In a file, only one side reads a word such as NA in {listing(apart)} as text."
