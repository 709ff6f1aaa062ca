"""What a language is learned from: labelled strings, and perhaps a teacher."""

from collections.abc import Collection
from random import Random
from typing import Any, NamedTuple

from ..core import limits
from ..core.choices import GrammarMethod
from ..core.effort import Effort
from ..core.errors import DataError, OptionError
from ..logic.spelling import quote
from .alphabet import Alphabet, Symbols, Word, as_alphabet
from .examples import examples_in, known_strings
from .grammar import Grammar
from .learners import paper_ga
from .opening import Language, is_language, name_of
from .sampling import Examples, require_strings
from .teachers import GrammarTeacher, Network, Reach, Teacher, function_teacher, network_teacher


class Source(NamedTuple):
    """Holds labelled strings and any teacher. `name` is how the verdict refers to it.

    `known` are the strings that the user gave beside a teacher, and `longest` bounds the others.
    Only a network has a `reach`.
    """

    name: str
    alphabet: Alphabet
    examples: list[tuple[Word, bool]]
    teacher: Teacher | None = None
    grammar: Grammar | None = None
    reach: Reach | None = None
    known: Collection[Word] = ()
    longest: int | None = None

    @property
    def is_network(self) -> bool:
        return self.reach is not None


def open_source(
    source: Any,
    network: Network | None,
    effort: Effort,
    *,
    method: GrammarMethod,
    known: Any,
    all_positive: bool,
    alphabet: Symbols,
    max_length: int | None,
    noise: float,
    encoding: str | None,
    start: str | None,
) -> Source:
    """Open a grammar, a black box or labelled strings. `network` is the opened `source`, if any."""
    name, grammar, reach = name_of(source, "the source"), None, None
    if network is None and is_language(source, encoding, start):
        if alphabet is not None:
            raise OptionError("a grammar has its own symbols, and takes no --alphabet")
        with effort.heeded():
            grammar = Language(source, encoding, start).productions
        require_strings(grammar, max_length or limits.EXAMPLE_LENGTH // 2)
        teacher: Teacher = GrammarTeacher(grammar, max_length, effort)
    elif network is not None:
        teacher = asking = network_teacher(network, max_length, effort)
        reach = asking.reach
    elif callable(source):
        teacher = function_teacher(source, alphabet, max_length, effort)
    elif known is not None:
        raise OptionError("--known goes with a grammar, a network or a function")
    else:
        symbols = None if alphabet is None else as_alphabet(alphabet)
        read = examples_in(source, symbols, encoding, is_noisy=noise > 0, all_positive=all_positive)
        return Source(name, *read)
    given = known_strings(known, teacher.alphabet, encoding, all_positive=all_positive)
    given = {word: label for word, label in given.items() if word or not network}
    if reach and max(map(len, given), default=0) > reach.longest:
        raise DataError(f"a string of --known passes the {reach.longest} symbols of the network")
    _require_agreement(teacher, given)
    if method == "paper":
        sample = paper_ga.published_sample(teacher, Random(effort.seed))
    else:
        sample = teacher.first_examples()
    examples = list((sample | given).items())
    return Source(name, teacher.alphabet, examples, teacher, grammar, reach, given, max_length)


def _require_agreement(teacher: Teacher, known: Examples) -> None:
    for word, answer in zip(known, teacher.label(list(known)), strict=True):
        if answer != known[word]:
            text = quote(teacher.alphabet.text(word)[:60])
            raise DataError(
                f"it {'accepts' if answer else 'rejects'} {text}, and --known says otherwise"
            )
