"""`grammar sample`, `grammar accepts` and `grammar compare`."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..core import limits
from ..core.choices import COMPARED_LENGTH, SAMPLE_LENGTH, SAMPLE_SIZE, require_range
from ..core.effort import Effort
from ..core.errors import errors_in
from ..files.output import write, writes
from ..files.paths import FilePath, is_path
from ..grammars.machine import Machine
from ..grammars.recognizer import Recognizer
from ..grammars.sampling import labelled_sample, require_strings
from ..grammars.verdict import LanguageVerdict, check_equivalence
from .inputs.grammars import GrammarSource, as_grammar, as_language, name_of


@dataclass(frozen=True)
class LabelledStrings:
    """Holds a sample of strings. `print` shows it as CSV.

    Attributes
    ----------
    labels : mapping of str to bool
        Whether each string is in the language, shortest first.
    """

    labels: Mapping[str, bool]

    def to_dict(self) -> dict[str, Any]:
        """Return the object that `--json` prints: the lists `strings` and `labels`."""
        return {"strings": list(self.labels), "labels": list(self.labels.values())}

    def __str__(self) -> str:
        import pandas as pd

        from ..files.csv_output import write_csv

        columns = {
            "string": [*self.labels],
            "label": [*map(int, self.labels.values())],
        }
        write_csv([pd.DataFrame(columns)], file := io.BytesIO())
        return file.getvalue().decode().removesuffix("\n")


@writes("output")
def sample_grammar(
    grammar: GrammarSource,
    *,
    positives: int = SAMPLE_SIZE,
    negatives: int = SAMPLE_SIZE,
    max_length: int = SAMPLE_LENGTH,
    output: FilePath | None = None,
    seed: int = 0,
    encoding: str | None = None,
) -> LabelledStrings:
    """Draw distinct labelled strings from inside and outside a language.

    Positive strings are drawn evenly by length. Negative ones are mostly near misses of those, and
    otherwise random. A warning says if fewer were found than asked for.

    Parameters
    ----------
    grammar : str, path-like or Machine
        A grammar in Lark's EBNF or a machine, or the path of either.
    positives, negatives : int, default 50
        How many strings of each label to draw.
    max_length : int, default 20
        The most symbols in a string.
    output : str or path-like, optional
        Where to write the sample as CSV.
    seed : int, default 0
        The seed of the random choices.
    encoding : str, optional
        The encoding of the grammar's file, if it is not to be detected.

    Returns
    -------
    LabelledStrings
        Its `labels` maps each string to whether it is in the language. `print` shows it as CSV.

    Raises
    ------
    GrammarError
        If the grammar cannot be parsed, or its language is empty.
    OptionError
        If an option is out of range, or the shortest string is longer than `max_length`.
    FileError
        If a file cannot be read or written.

    Examples
    --------
    >>> import rulescope as rs
    >>> grammar = 'start: "a" start "b" | "ab"'
    >>> rs.sample_grammar(grammar, positives=2, negatives=2, max_length=4).labels
    {'': False, 'ab': True, 'aaba': False, 'aabb': True}
    """
    require_range("--positives", positives, 0, limits.EXAMPLES // 2)
    require_range("--negatives", negatives, 0, limits.EXAMPLES // 2)
    require_range("--max-length", max_length, 0, limits.EXAMPLE_LENGTH)
    loaded, effort = as_grammar(grammar, encoding), Effort(seed=seed)
    with errors_in(str(grammar) if is_path(grammar) else None):
        require_strings(loaded, max_length)
    result = LabelledStrings(labelled_sample(loaded, positives, negatives, max_length, effort.seed))
    if output is not None:
        write(output, f"{result}\n")
    return result


def accepts(source: GrammarSource, *strings: str, encoding: str | None = None) -> list[bool]:
    """Return whether a grammar or a machine accepts each string.

    Parameters
    ----------
    source : str, path-like or Machine
        A grammar in Lark's EBNF or a machine, or the path of either.
    *strings : str
        The strings to test. One that the alphabet cannot spell is rejected.
    encoding : str, optional
        The encoding of the grammar's file, if it is not to be detected.

    Returns
    -------
    list of bool
        One answer for each string.

    Raises
    ------
    GrammarError
        If the grammar cannot be parsed.
    FileError
        If the file cannot be read.

    Examples
    --------
    >>> import rulescope as rs
    >>> rs.accepts('start: ("(" start ")")*', "(())()", "(()")
    [True, False]
    """
    language = as_language(source, encoding)
    if isinstance(language, Machine):
        return list(map(language.accepts, strings))
    return list(map(Recognizer(language).accepts_text, strings))


def compare_grammars(
    first: GrammarSource,
    second: GrammarSource,
    *,
    max_length: int = COMPARED_LENGTH,
    seed: int = 0,
    time_limit: float | None = None,
    encoding: str | None = None,
) -> LanguageVerdict:
    """Prove that two languages are equal, or find a string on which they differ.

    The question is decided if both are regular, or nest the same brackets. Grammars that differ
    only in names and inlining are proved equal too. Otherwise strings are checked shortest first,
    and longer ones are sampled, so the verdict may be unknown.

    Parameters
    ----------
    first, second : str, path-like or Machine
        Each a grammar in Lark's EBNF or a machine, or the path of either.
    max_length : int, default 64
        The length up to which to check every string, where the question cannot be decided.
    seed : int, default 0
        The seed for sampling longer strings.
    time_limit : float, optional
        The seconds after which the verdict is unknown.
    encoding : str, optional
        The encoding of the grammars' files, if it is not to be detected.

    Returns
    -------
    Verdict
        Its counterexample is a string. The sides agree on all up to its `checked_to_length`.

    Raises
    ------
    GrammarError
        If a grammar cannot be parsed.
    OptionError
        If an option is out of range.
    FileError
        If a file cannot be read.

    Examples
    --------
    >>> import rulescope as rs
    >>> rs.compare_grammars('start: ("ab")* "a"', 'start: "a" ("ba")*').status
    'proved'
    >>> rs.compare_grammars('start: "a"+ "b"+', 'start: "a" start "b" | "ab"').counterexample
    'aab'
    """
    effort = Effort(seed=seed, time_limit=time_limit)
    require_range("--max-length", max_length, 0, limits.EXAMPLE_LENGTH)
    sides = as_language(first, encoding), as_language(second, encoding)
    names = name_of(first, "the first side"), name_of(second, "the second side")
    if names[0] == names[1]:
        names = "the first side", "the second side"
    grammars = as_grammar(sides[0], encoding), as_grammar(sides[1], encoding)
    are_machines = [isinstance(side, Machine) for side in sides]
    return check_equivalence(grammars, names, are_machines, max_length, effort)
