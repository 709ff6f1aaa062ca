"""Tells a counterexample in the user's own columns, and how many rows fail."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from ..core.arrays import Array
from ..core.figures import percent, wilson_interval, with_interval
from ..logic.features import Label
from ..logic.spelling import spell_label, spell_name
from ..logic.verdict import Value, input_in_words, spell_value
from .claims.fairness_and_monotonicity import TwoCopies
from .claims.ranges import WithinRanges
from .claims.vnnlib import OutputProperty
from .domain import Domain
from .on_rows import RowCount, Table
from .query import Query

_MOST_VALUES_NAMED = 5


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
) -> tuple[str, ...]:
    """Return sentences on the row that a counterexample comes from, and on what happens there."""
    copies = [query.domain.values(point[columns]) for columns in query.copy_columns]
    outcome = _outcome(query, point, copies, answers)
    if original is None:
        return (outcome,)
    varied = {query.domain.names[at] for at in query.varied} if original in copies else ()
    first = {name: value for name, value in copies[0].items() if name not in varied}
    changed = [name for name in first if first[name] != original[name]]
    kept = {n: v for n, v in first.items() if n in query.named_columns and n not in changed}
    having = f", which has {input_in_words(kept)}" if kept else ""
    moves = joined(change_in_words(n, original[n], first[n]) for n in changed)
    return (f"One exception is row {row:,}{having}{', with ' if moves else ''}{moves}. {outcome}",)


def rows_in_words(query: Query, table: Table, count: RowCount, in_scope: int) -> str:
    """Return the finding on a refuted claim, which says how many rows fail."""
    failing, decided, rows = len(count.failing), len(count.decided), table.in_words(in_scope)
    if not decided:
        cause = "was decided" if in_scope else "is covered by the claim"
        return f"on some input, {query.failure}. No row of {table.name} {cause}"
    if decided < in_scope:
        rows = f"{decided:,} that were decided, of the {rows}"
    if count.values_tried:
        rows += f", among {count.values_tried} values tried for each"
    interval = wilson_interval(failing, decided)
    if not failing:
        bound = f"With 95% confidence, it happens on under {percent(interval[1])} of such rows"
        return f"on some input, {query.failure}. That is so on none of the {rows}. {bound}"
    share = with_interval(failing / decided, interval)
    return f"on {failing:,} of the {rows}, {query.failure}. That is {share}"


def flips_against(query: Query, rows: Array, points: Array) -> dict[str, int] | None:
    """Count the rows that flip by the value which brings the worse outcome, the commonest first.

    Among many categories, only a row's own value is counted, since the other is one of several.
    """
    if not isinstance(query, TwoCopies) or query.kind != "ignores" or not query.worse_outcome:
        return None
    columns, is_first = query.varied, query.is_first_worse(points)[:, None]
    first, second = points[:, columns], points[:, len(query.domain.features) :]
    worse, better = np.where(is_first, first, second), np.where(is_first, second, first)
    varied = Domain(tuple(query.domain.features[at] for at in columns))
    if len(columns) == 1 and varied.size > 2 and not varied.is_category[0]:
        cases = worse > better, worse < better, np.isnan(worse)
        words = "the higher value", "the lower value", "a gap"
        names = np.select(cases, words, "a number in the place of a gap").ravel().tolist()
        return dict(Counter(names).most_common())
    if varied.size > 2:
        own = rows[:, columns]
        worse = worse[((worse == own) | (np.isnan(worse) & np.isnan(own))).all(axis=1)]
    names = [" with ".join(map(spell_value, varied.values(each).values())) for each in worse]
    return dict(Counter(names).most_common())


def direction_of(query: Query, against: Mapping[str, int], failing: int) -> str:
    """Return a sentence on the values that the flips go against."""
    assert isinstance(query, TwoCopies)
    counts = list(against.items())
    parts = [(count, value) for value, count in counts[:_MOST_VALUES_NAMED]]
    parts.append((sum(count for _, count in counts[_MOST_VALUES_NAMED:]), "another value"))
    parts.append((failing - sum(against.values()), "not the row's own value"))
    (count, value), *others = (part for part in parts if part[0])
    name = " with ".join(spell_name(query.domain.names[at]) for at in query.varied)
    first = f"{count:,} get{'s' * (count == 1)} {query.worse_outcome} where {name} is {value}"
    rest = (f"{count:,} where it is {value}" for count, value in others)
    return f"Of the rows that flip, {joined([first, *rest])}."


def change_in_words(name: str, before: Value, after: Value) -> str:
    """Return words such as "income lowered from 17500 to 12000"."""
    verb = "changed"
    if (
        isinstance(before, int | float)
        and isinstance(after, int | float)
        and type(before) is not bool
    ):
        verb = "raised" if after > before else "lowered"
    return f"{spell_name(name)} {verb} from {spell_value(before)} to {spell_value(after)}"


def joined(parts: Iterable[str]) -> str:
    """Return the parts with commas between them, and "and" before the last."""
    *first, last = [*parts] or [""]
    return f"{', '.join(first)} and {last}" if first else last


def _outcome(
    query: Query,
    point: Array,
    copies: Sequence[Mapping[str, Value]],
    answers: Mapping[str, Label | None],
) -> str:
    given = ["no class" if label is None else spell_label(label) for label in answers.values()]
    if isinstance(query, OutputProperty):
        subject = "The model gives" if len(query.models) == 1 else "The networks give"
        return f"{subject} {', '.join(f'{name} = {value}' for name, value in answers.items())}."
    if isinstance(query, TwoCopies):
        one, other = copies
        change = joined(change_in_words(n, one[n], other[n]) for n in one if one[n] != other[n])
        numbers = _told_apart(query.probabilities(query.copies(point[None])))
        before, after = numbers or given
        return f"With {change}, the {query.measure} goes from {before} to {after}."
    if isinstance(query, WithinRanges):
        given = list(map(str, answers.values()))
    first, second = (f"{side} gives {label}" for side, label in zip(answers, given, strict=True))
    return f"There {first}, but {second}."


def _told_apart(numbers: Sequence[float]) -> list[str]:
    """Spell numbers with as few digits as show that they differ."""
    spellings = ([f"{number:.{digits}g}" for number in numbers] for digits in (4, 6, 9, 17))
    return next((each for each in spellings if len(set(each)) == len(each)), [])
