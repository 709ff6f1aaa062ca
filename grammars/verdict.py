"""The verdict on whether two languages are equal."""

from collections.abc import Mapping
from dataclasses import dataclass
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
    alphabet = Alphabet.of_literals(s for grammar in grammars for s in grammar.alphabet.symbols)
    first, second = (grammar.over(alphabet) for grammar in grammars)
    comparison = compare(
        Recognizer(first), Recognizer(second), effort, longest=longest, work=_COMPARING_WORK
    )
    word = comparison.difference or b""
    replay = {
        name: Recognizer(grammar).accepts(word)
        for name, grammar in zip(names, (first, second), strict=True)
    }
    obstacle = effort.why_stopped if effort.must_stop() else None
    return verdict_of(comparison, alphabet, replay, obstacle)


def verdict_of(
    comparison: Comparison, alphabet: Alphabet, replay: Mapping[str, bool], obstacle: str | None
) -> LanguageVerdict:
    """Return the verdict that a comparison supports.

    `replay` maps each side's name to whether it accepts the difference when run afresh. The claim
    is refuted only if those two answers differ. `obstacle` says why the check was incomplete.
    """
    checked_to = comparison.checked_to
    shared: dict[str, Any] = {
        "claim": f"{' and '.join(replay)} accept the same strings",
        "checked_to_length": checked_to if checked_to >= 0 else None,
    }
    if comparison.difference is not None and len(set(replay.values())) == 2:
        text = alphabet.text(comparison.difference)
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
        reason = "the pairs of states that any string leads to are finitely many, and all agree"
        return LanguageVerdict(status="proved", reason=reason, **shared)
    reason = obstacle or "longer ones were only sampled"
    if checked_to >= 0:
        reason = f"they agree on every string up to length {checked_to}; {reason}"
    return LanguageVerdict(status="unknown", reason=reason, **shared)
