"""What a language is learned from: labelled strings, and perhaps a teacher."""

from collections.abc import Collection
from random import Random
from typing import NamedTuple

from ..core.choices import GrammarMethod
from ..core.errors import DataError
from ..logic.spelling import quote
from .alphabet import Alphabet, Word
from .grammar import Grammar
from .learners import paper_ga
from .sampling import Examples
from .teachers import Teacher


class Source(NamedTuple):
    """Holds labelled strings and any teacher. `name` is how the verdict refers to it.

    `known` are the strings that the user gave beside a teacher, and `longest` bounds the others.
    """

    name: str
    alphabet: Alphabet
    examples: list[tuple[Word, bool]]
    teacher: Teacher | None = None
    grammar: Grammar | None = None
    is_network: bool = False
    known: Collection[Word] = ()
    longest: int | None = None

    @classmethod
    def of_teacher(
        cls, name: str, teacher: Teacher, known: Examples, method: GrammarMethod, seed: int
    ) -> "Source":
        """Return a source with the sample that `method` takes, after checking `known`."""
        for word, answer in zip(known, teacher.label(list(known)), strict=True):
            if answer != known[word]:
                text = quote(teacher.alphabet.text(word)[:60])
                raise DataError(
                    f"it {'accepts' if answer else 'rejects'} {text}, and --known says otherwise"
                )
        if method == "paper":
            examples = paper_ga.published_sample(teacher, Random(seed))
        else:
            examples = teacher.first_examples()
        return cls(name, teacher.alphabet, list((examples | known).items()), teacher, known=known)
