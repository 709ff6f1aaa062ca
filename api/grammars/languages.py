"""`grammar sample`, `grammar accepts` and `grammar compare`."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from random import Random
from typing import Any

from ...core import limits
from ...core.choices import COMPARED_LENGTH, SAMPLE_LENGTH, SAMPLE_SIZE, require_range
from ...core.effort import Effort
from ...core.errors import GrammarError, OptionError, errors_in, warn
from ...core.text import printable
from ...files.output import require_writable, write
from ...files.paths import FilePath, is_path
from ...grammars.alphabet import Alphabet
from ...grammars.compare import Outcome, compare
from ...grammars.grammar import Grammar
from ...grammars.machine import Machine
from ...grammars.recognizer import Recognizer
from ...grammars.sampling import draw_examples
from ...logic.spelling import quote
from ...logic.verdict import Verdict
from ..inputs.grammars import GrammarSource, as_grammar, as_language, name_of

_COMPARING_WORK = 3_000_000


@dataclass(frozen=True, kw_only=True)
class LanguageVerdict(Verdict):
    """The sides agree on every string up to `checked_to_length`. Its counterexample is a string."""

    checked_to_length: int | None = None


@dataclass(frozen=True)
class LabelledStrings:
    """`print` shows them as CSV."""

    labels: Mapping[str, bool]

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {"strings": list(self.labels), "labels": list(self.labels.values())}

    def __str__(self) -> str:
        import pandas as pd

        from ...files.csv_output import write_csv

        columns = {
            "string": pd.Categorical([*self.labels]),
            "label": [*map(int, self.labels.values())],
        }
        write_csv([pd.DataFrame(columns)], file := io.BytesIO())
        return file.getvalue().decode().removesuffix("\n")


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
    """Distinct strings of the language, evenly by length, and near misses and random others."""
    require_range("--positives", positives, 0, limits.EXAMPLES // 2)
    require_range("--negatives", negatives, 0, limits.EXAMPLES // 2)
    require_range("--max-length", max_length, 0, limits.EXAMPLE_LENGTH)
    if output is not None:
        require_writable(output, inputs=[grammar])
    loaded, rng = as_grammar(grammar, encoding), Random(Effort(seed=seed).seed)
    with errors_in(str(grammar) if is_path(grammar) else None):
        require_strings(loaded, max_length)
    drawn = draw_examples(
        loaded, Recognizer(loaded).accepts, (positives, negatives), max_length, rng
    )
    for label, wanted, word in ((True, positives, "positive"), (False, negatives, "negative")):
        if (found := list(drawn.values()).count(label)) < wanted:
            warn(f"found only {found:,} {word} strings up to length {max_length}")
    result = LabelledStrings({loaded.alphabet.text(word): label for word, label in drawn.items()})
    if output is not None:
        write(output, f"{result}\n")
    return result


def require_strings(grammar: Grammar, longest: int) -> None:
    if grammar.is_empty:
        raise GrammarError("the language is empty: start derives no string")
    if grammar.shortest_length > longest:
        shortest = f"{grammar.shortest_length:,.0f} symbols"
        raise OptionError(
            f"the shortest string has {shortest}, which passes the length {longest:,}"
        )


def accepts(source: GrammarSource, *strings: str, encoding: str | None = None) -> list[bool]:
    """Whether a grammar or a machine accepts each string."""
    language = as_language(source, encoding)
    if isinstance(language, Machine):
        return list(map(language.accepts, strings))
    recognizer, words = Recognizer(language), map(language.alphabet.word, strings)
    return [word is not None and recognizer.accepts(word) for word in words]


def compare_grammars(
    first: GrammarSource,
    second: GrammarSource,
    *,
    max_length: int = COMPARED_LENGTH,
    seed: int = 0,
    time_limit: float | None = None,
    encoding: str | None = None,
) -> LanguageVerdict:
    """Decided for regular languages. For others it finds the shortest difference, or is unknown."""
    effort = Effort(seed=seed, time_limit=time_limit)
    require_range("--max-length", max_length, 0, limits.EXAMPLE_LENGTH)
    grammars = [as_grammar(source, encoding) for source in (first, second)]
    alphabet = Alphabet.spelling(s for grammar in grammars for s in grammar.alphabet.symbols)
    ours, theirs = (grammar.over(alphabet) for grammar in grammars)
    names = name_of(first, "the first side"), name_of(second, "the second side")
    names = names if names[0] != names[1] else ("the first side", "the second side")
    outcome = compare(
        Recognizer(ours), Recognizer(theirs), effort, longest=max_length, work=_COMPARING_WORK
    )
    word = outcome.difference or b""
    replay = {
        name: Recognizer(g).accepts(word) for name, g in zip(names, (ours, theirs), strict=True)
    }
    return verdict_of(outcome, alphabet, replay, effort.why_stopped if effort.must_stop() else None)


def verdict_of(
    outcome: Outcome, alphabet: Alphabet, replay: Mapping[str, bool], obstacle: str | None = None
) -> LanguageVerdict:
    """`replay` has what each side says of the difference, when asked afresh."""
    shared: dict[str, Any] = {
        "claim": f"{' and '.join(replay)} accept the same strings",
        "checked_to_length": outcome.checked_to if outcome.checked_to >= 0 else None,
    }
    if outcome.difference is not None and len(set(replay.values())) == 2:
        text = alphabet.text(outcome.difference)
        answers = {name: "accepts" if said else "rejects" for name, said in replay.items()}
        is_shortest = len(outcome.difference) == outcome.checked_to + 1
        return LanguageVerdict(
            status="refuted",
            reason="the string was replayed on both sides",
            counterexample=text,
            answers=answers,
            story=(
                f"  {quote(text)}",
                *(f"{printable(n)} {said} it" for n, said in answers.items()),
            ),
            notes=("No shorter string tells them apart.",) * is_shortest,
            **shared,
        )
    if outcome.is_proved:
        reason = "the pairs of states that any string leads to are finitely many, and all agree"
        return LanguageVerdict(status="proved", reason=reason, **shared)
    agreed = [f"they agree on every string up to length {outcome.checked_to}"] * (
        outcome.checked_to >= 0
    )
    reason = "; ".join([*agreed, obstacle or "longer ones were only sampled"])
    return LanguageVerdict(status="unknown", reason=reason, **shared)
