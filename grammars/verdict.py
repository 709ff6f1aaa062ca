"""The verdict on whether two languages are equal."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..core.effort import Effort
from ..core.text import printable
from ..logic.spelling import quote
from ..logic.verdict import Verdict
from .alphabet import Alphabet
from .compare import Comparison, compare
from .grammar import Grammar
from .recognizer import Recognizer

_COMPARING_WORK = 3_000_000


@dataclass(frozen=True, kw_only=True)
class LanguageVerdict(Verdict):
    """Holds a `Verdict` on two languages, whose counterexample is a string.

    Attributes
    ----------
    checked_to_length : int or None
        The sides agree on every string up to this length. None if no length was checked in full.
    """

    checked_to_length: int | None = None


def check_equivalence(
    grammars: tuple[Grammar, Grammar], names: tuple[str, str], longest: int, effort: Effort
) -> LanguageVerdict:
    """Return whether two grammars, whose alphabets may differ, accept the same texts."""
    recognizers = dict(zip(names, map(Recognizer, grammars), strict=True))
    for alphabet, sides in _common_forms(grammars):
        first, second = map(Recognizer, sides)
        comparison = compare(first, second, effort, longest=longest, work=_COMPARING_WORK)
        word = comparison.difference or b""
        # Tokens may run together in a text, so a difference between them need not be one of texts.
        for text in (alphabet.text(word), "".join(alphabet.symbols[symbol] for symbol in word)):
            replay = {
                n: r.accepts_text(text, r.grammar.alphabet.spaces) for n, r in recognizers.items()
            }
            if len(set(replay.values())) == 2:
                break
        if comparison.difference is None or len(set(replay.values())) == 2:
            break
    verdict = verdict_of(
        comparison, text, replay, effort.why_stopped if effort.must_stop() else None
    )
    if alphabet.spaces and verdict.counterexample is not None:
        return replace(verdict, notes=())  # it has the fewest tokens, but perhaps not characters
    if alphabet.spaces and grammars[0].alphabet.spaces != grammars[1].alphabet.spaces:
        verdict = about_tokens(verdict, "They differ in the spaces that they ignore.")
    return narrowed(verdict, grammars)


def about_tokens(verdict: LanguageVerdict, why: str) -> LanguageVerdict:
    """Return the verdict with a claim about sequences of tokens in the place of strings."""
    claim = verdict.claim.removesuffix("strings") + "sequences of tokens"
    return replace(verdict, claim=claim, notes=(*verdict.notes, why))


def narrowed(verdict: LanguageVerdict, grammars: Sequence[Grammar]) -> LanguageVerdict:
    """Return the verdict with a claim that says which characters a proof leaves out."""
    if verdict.status != "proved" or not any(grammar.is_narrowed for grammar in grammars):
        return verdict
    claim = f"{verdict.claim}, apart from rare digits, spaces and letter cases of Unicode"
    return replace(verdict, claim=claim)


def _common_forms(grammars: Sequence[Grammar]) -> Iterator[tuple[Alphabet, list[Grammar]]]:
    """Yield the grammars over one alphabet: of tokens if both have those, and of characters."""
    symbols = sorted({symbol for grammar in grammars for symbol in grammar.alphabet.symbols})
    spaces = "".join(sorted({space for grammar in grammars for space in grammar.alphabet.spaces}))
    if not spaces:
        alphabet = Alphabet.of_literals(symbols)
        yield alphabet, [grammar.over(alphabet) for grammar in grammars]
        return
    has_words = any(len(symbol) > 1 for symbol in symbols)
    if all(g.alphabet.separator if has_words else g.alphabet.spaces == spaces for g in grammars):
        alphabet = Alphabet(tuple(symbols), spaces)
        yield alphabet, [grammar.over(alphabet) for grammar in grammars]
    alphabet = Alphabet(tuple(sorted({*"".join(symbols), *spaces})))
    yield alphabet, [grammar.by_characters(alphabet) for grammar in grammars]


def verdict_of(
    comparison: Comparison, text: str, replay: Mapping[str, bool], obstacle: str | None
) -> LanguageVerdict:
    """Return the verdict that a comparison supports.

    `replay` maps each side's name to whether it accepts the difference, as `text`, when run afresh.
    The claim is refuted only if those two answers differ. `obstacle` says why the check was
    incomplete.
    """
    checked_to = comparison.checked_to
    shared: dict[str, Any] = {
        "claim": f"{' and '.join(replay)} accept the same strings",
        "checked_to_length": checked_to if checked_to >= 0 else None,
    }
    if comparison.difference is not None and len(set(replay.values())) == 2:
        answers = {name: "accepts" if accepts else "rejects" for name, accepts in replay.items()}
        lines = [f"{printable(name)} {answer} it" for name, answer in answers.items()]
        is_shortest = len(comparison.difference) == checked_to + 1
        return LanguageVerdict(
            status="refuted",
            reason="the string was replayed on both sides",
            counterexample=text,
            answers=answers,
            story=(f"  {quote(text)}", *lines),
            notes=("No shorter string tells them apart.",) if is_shortest else (),
            **shared,
        )
    if comparison.is_proved:
        return LanguageVerdict(status="proved", reason=comparison.proof, **shared)
    reason = obstacle or "longer ones were only sampled"
    if checked_to >= 0:
        reason = f"they agree on every string up to length {checked_to}; {reason}"
    return LanguageVerdict(status="unknown", reason=reason, **shared)
