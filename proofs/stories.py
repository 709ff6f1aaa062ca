"""Tells a counterexample in the user's own columns."""

import textwrap
from collections.abc import Collection, Mapping, Sequence

from ..core.arrays import Array
from ..core.text import printable
from ..logic.features import Label
from ..logic.spelling import spell_label, spell_name
from ..logic.verdict import Value, input_lines, spell_input
from .claims.fairness_and_monotonicity import TwoCopies
from .claims.ranges import WithinRanges
from .claims.vnnlib import OutputProperty
from .query import Query


def columns_that_matter(
    query: Query, values: Mapping[str, Value], original: Mapping[str, Value] | None
) -> tuple[str, ...]:
    """Return the columns that tell a counterexample, beside the number of the row it comes from."""
    if original is None:
        return tuple(values)
    return tuple(n for n in values if n in query.named_columns or values[n] != original[n])


def story_of(
    query: Query,
    point: Array,
    answers: Mapping[str, Label | None],
    row: int | None,
    original: Mapping[str, Value] | None,
    shown: Collection[str],
) -> tuple[str, ...]:
    """Return the lines that show the input, the row that it comes from, and what the sides give.

    Of the input, only the columns `shown` are.
    """
    first, *other = (query.domain.values(point[columns]) for columns in query.copy_columns)
    lines = input_lines({n: v for n, v in first.items() if n in shown}) if shown else []
    if original is not None:
        changes = _changes(original, first)
        lines += _wrapped(
            f"which is row {row:,}, with {changes}," if changes else f"which is row {row:,},"
        )
    given = ["no class" if label is None else spell_label(label) for label in answers.values()]
    if isinstance(query, WithinRanges):
        given = list(map(str, answers.values()))
    if isinstance(query, TwoCopies):
        for at, number in enumerate(_told_apart(query.probabilities(query.copies(point[None])))):
            given[at] = number if query.is_about_values else f"a probability of {number}"
        change = f"and with {_changes(first, other[0])} it gives {given[1]}."
        return (*lines, *_wrapped(f"the model gives {given[0]}, {change}"))
    if isinstance(query, OutputProperty):
        subject = "the model gives" if len(query.models) == 1 else "the networks give"
        outputs = ", ".join(f"{name} = {value}" for name, value in answers.items())
        return (*lines, *_wrapped(f"{subject} {outputs}"))
    return (
        *lines,
        *(f"{printable(side)} gives {label}" for side, label in zip(answers, given, strict=True)),
    )


def _told_apart(numbers: Sequence[float]) -> list[str]:
    """Spell numbers with as few digits as show that they differ."""
    spellings = ([f"{number:.{digits}g}" for number in numbers] for digits in (6, 9, 17))
    return next((each for each in spellings if len(set(each)) == len(each)), [])


def _changes(before: Mapping[str, Value], after: Mapping[str, Value]) -> str:
    def spelled(value: Value) -> str:
        return "missing" if value is None else spell_input(value)

    changed = [name for name in before if before[name] != after[name]]
    return ", ".join(
        f"{spell_name(name)} {spelled(before[name])} -> {spelled(after[name])}" for name in changed
    )


def _wrapped(text: str) -> list[str]:
    return textwrap.wrap(printable(text), 92, break_on_hyphens=False)
