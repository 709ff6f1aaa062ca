"""The verdict on whether two languages are equal."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..core import limits
from ..core.effort import Effort
from ..core.errors import LimitError
from ..logic.spelling import quote
from ..logic.verdict import Verdict
from .alphabet import Alphabet, is_code
from .characters import partition
from .compare import Comparison, compare
from .grammar import Grammar
from .opening import Language
from .recognizer import Recognizer

LONGEST_TOKENS = "Where tokens run together, the machine reads only the longest ones."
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
    languages: Sequence[Language], names: Sequence[str], longest: int, effort: Effort
) -> LanguageVerdict:
    """Return whether two grammars, whose alphabets may differ, accept the same texts.

    Where tokens overlap, a machine accepts fewer texts than its grammar, so the verdict then
    speaks of tokens or of the grammar.
    """
    try:
        with effort.heeded():
            grammars = [language.productions for language in languages]
    except LimitError:
        if not effort.must_stop():
            raise
        return verdict_of(Comparison(-1), "", dict.fromkeys(names, False), effort.why_stopped)
    comparison, alphabet, text, answers = _compared(languages, longest, effort)
    overlap = [
        language.machine is not None and not is_code(grammar.alphabet.symbols)
        for grammar, language in zip(grammars, languages, strict=True)
    ]
    is_of_tokens = any(overlap) and bool(alphabet.spaces) and comparison.difference is None
    replay = {
        f"the grammar of {name}" if overlaps and not is_of_tokens else name: answer
        for name, overlaps, answer in zip(names, overlap, answers, strict=True)
    }
    verdict = verdict_of(
        comparison, text, replay, effort.why_stopped if effort.must_stop() else None
    )
    if is_of_tokens:
        verdict = about_tokens(verdict)
    elif any(overlap):
        verdict = replace(verdict, notes=(*verdict.notes, LONGEST_TOKENS))
    return verdict


def about_tokens(verdict: LanguageVerdict) -> LanguageVerdict:
    """Return the verdict on a machine whose tokens overlap, which is not one about strings."""
    claim = verdict.claim.removesuffix("strings") + "sequences of tokens"
    return replace(verdict, claim=claim, notes=(*verdict.notes, LONGEST_TOKENS))


def _compared(
    languages: Sequence[Language], longest: int, effort: Effort
) -> tuple[Comparison, Alphabet, str, list[bool]]:
    """Compare by tokens, and by characters if that is needed. Also replay any difference."""
    refutations = []
    for alphabet, sides in _common_forms([language.productions for language in languages]):
        first, second = map(Recognizer, sides)
        comparison = compare(first, second, effort, longest=longest, work=_COMPARING_WORK)
        word = comparison.difference or b""
        # Tokens may run together in a text, so a difference between them need not be one of texts.
        for text in (alphabet.text(word), "".join(alphabet.symbols[symbol] for symbol in word)):
            if len(set(answers := [each.derives(text) for each in languages])) == 2:
                refutations.append((comparison, alphabet, text, answers))
                break
        may_be_shorter = not alphabet.spaces and len(text) > len(word)
        if comparison.difference is None or (refutations and not may_be_shorter):
            break
    last = comparison, alphabet, text, answers
    return min(reversed(refutations), key=lambda each: len(each[2]), default=last)


def _common_forms(grammars: Sequence[Grammar]) -> Iterator[tuple[Alphabet, list[Grammar]]]:
    """Yield the grammars over one alphabet: of tokens if they ignore alike, and of characters."""
    alphabets = [grammar.alphabet for grammar in grammars]
    symbols = sorted({symbol for alphabet in alphabets for symbol in alphabet.symbols})
    spaces = "".join(sorted({space for alphabet in alphabets for space in alphabet.spaces}))
    are_alike = all(set(each.spaces) == set(spaces) and not each.classes for each in alphabets)
    if are_alike and len(symbols) <= limits.SYMBOLS:
        alphabet = Alphabet(tuple(symbols), spaces) if spaces else Alphabet.of_literals(symbols)
        yield alphabet, [grammar.over(alphabet) for grammar in grammars]
    alphabet = Alphabet.of_classes(partition(s for each in alphabets for s in each.character_sets))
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
        accepting, rejecting = sorted(replay, key=replay.__getitem__, reverse=True)
        is_shortest = len(text) == checked_to + 1  # which counts symbols, not characters
        return LanguageVerdict(
            status="refuted",
            reason="the string was replayed on both sides",
            counterexample=text,
            answers=answers,
            finding=f"{accepting} accepts this string, but {rejecting} rejects it",
            exhibit=(quote(text),),
            notes=("No shorter string tells them apart.",) if is_shortest else (),
            **shared,
        )
    if comparison.is_proved:
        return LanguageVerdict(status="proved", reason=comparison.proof, **shared)
    reason = obstacle or "longer ones were only sampled"
    if checked_to >= 0:
        reason = f"they agree on every string up to length {checked_to}; {reason}"
    return LanguageVerdict(status="unknown", reason=reason, **shared)
