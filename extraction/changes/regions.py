"""Learns short rules for where something rare happens: an answer changes, or a claim fails."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import numpy.typing as npt
import pandas as pd

from ...core.arrays import Array, Mask
from ...core.effort import Effort
from ...core.figures import wilson_interval
from ...core.streams import Stream
from ...evaluation.holdout import row_keys
from ...logic.conditions import Condition
from ...logic.decimals import significant
from ...logic.features import Feature
from ...logic.privacy import names_rows
from ...logic.simplify import merge_categories, plain_path
from ...models.points import to_frame
from ..queries import Mixer
from .covering import Conjunction, Coverer, Cutter, cost_of

Names = npt.NDArray[np.object_]
"""What happens on each row, or None where that is not known."""

_MOST_QUERIES, _MOST_CELLS = 24_000, 1_000_000
_LEAST_LIFT = 1.5


@dataclass(frozen=True)
class RegionLearner:
    """Holds the features, the name for rows where nothing happens, and how to `ask` of new rows."""

    features: Sequence[Feature]
    usual: str
    ask: Callable[[Array], Names] | None
    effort: Effort

    def rules(
        self, real: Array, truth: Names, unseen: Array, budget: int
    ) -> list[tuple[Condition, str]]:
        """Fit rules to the real rows and to queries near them. No query is an `unseen` row."""
        most = min(_MOST_QUERIES, _MOST_CELLS // real.shape[1])
        real, truth = real[: 2 * most], truth[: 2 * most]
        if (truth == self.usual).all() or self.effort.must_stop():
            return []
        self.effort.report(0, "asking about more rows")
        queries, answers = self._queries(real, unseen, most)
        rows, truth = np.vstack([real, queries]), np.append(truth, answers)
        self.effort.report(0.2, "looking for rules")
        is_rare = truth != self.usual
        coverer = Coverer(
            cutters(self.features, rows, real), 1.0 * is_rare, 1.0 * ~is_rare, self.effort
        )
        # Queries are many, and so find the rules. Real rows get half the say in which to keep.
        weights = np.repeat([max(len(queries), 1) / len(real), 1], [len(real), len(queries)])
        judge = replace(coverer, wanted=weights * is_rare, unwanted=weights * ~is_rare)
        found = _labelled(coverer, judge.pruned(coverer.cover(budget)), truth, budget)
        return [(in_words(rule, self.features), name) for rule, name in found]

    def _queries(self, real: Array, unseen: Array, count: int) -> tuple[Array, Names]:
        if self.ask is None or len(real) < 2:
            return real[:0], np.empty(0, object)
        rng = Stream.DIFF_QUERIES.rng(self.effort.seed)
        queries = Mixer(real, self.features).draw(np.arange(count) % len(real), rng)
        asked, held_out = (row_keys(to_frame(each, self.features)) for each in (queries, unseen))
        answers = self.ask(queries := queries[~np.isin(asked, held_out)])
        return queries[pd.notna(answers)], answers[pd.notna(answers)]


def cutters(features: Sequence[Feature], rows: Array, real: Array) -> list[Cutter]:
    """Return a cutter of the rows for each column that does not name the real rows."""
    return [
        Cutter(f, rows[:, at]) for at, f in enumerate(features) if not names_rows(f, real[:, at])
    ]


def in_words(rule: Conjunction, features: Sequence[Feature]) -> Condition:
    """Return a conjunction with its tests in the order of the columns, and none that is implied."""
    known = {feature.name: feature for feature in features}
    order = {name: at for at, name in enumerate(known)}
    tests = (
        cut.condition for cut in sorted(rule, key=lambda cut: (order[cut.column], cut.is_upper_end))
    )
    return merge_categories(plain_path(tests, set()), known)


def precision_and_recall(is_named: Mask, is_rare: Mask) -> dict[str, Any]:
    """Return both shares with their intervals. A share of no rows is None."""
    hits, figures = int((is_named & is_rare).sum()), dict[str, Any]()
    for name, count in (("precision", int(is_named.sum())), ("recall", int(is_rare.sum()))):
        figures[name] = hits / count if count else None
        figures[f"{name}_interval"] = wilson_interval(hits, count) if count else None
    return figures


def scatter_in_words(precision: float | None, usual: float, events: str) -> list[str]:
    """Return a warning if most rows that the rules name are not rare, as `usual` of all are."""
    if precision is None or precision >= 0.5 or not usual:
        return []
    if (lift := precision / usual) < _LEAST_LIFT:
        return [f"So the {events} are scattered, and these rules say little about where they lie."]
    often = f"{significant(lift, 2):g} times as common there as overall"
    return [f"So the rules are wrong on most rows that they name, though {events} are {often}."]


def _labelled(
    coverer: Coverer, rules: Sequence[Conjunction], truth: Names, budget: int
) -> Iterator[tuple[Conjunction, str]]:
    """Yield each rule with its commonest change, after narrower ones for its other changes."""
    is_left, room = coverer.wanted > 0, budget - cost_of(*rules)
    for rule in rules:
        weights = coverer.wanted * (coverer.passes(rule) & is_left)
        is_left &= ~coverer.passes(rule)
        ranking = (
            pd.Series(weights).groupby(truth).sum().sort_values(ascending=False, kind="stable")
        )
        for name in ranking.index[1:3]:
            within = replace(
                coverer, wanted=weights * (truth == name), unwanted=weights * (truth != name)
            )
            is_worth_it = ranking[name] > 0.05 * coverer.wanted.sum() and room > cost_of(rule)
            for extra in within.cover(room - cost_of(rule))[:1] if is_worth_it else ():
                if (within.wanted - within.unwanted) @ within.passes(extra) > 0:
                    yield (*rule, *extra), name
                    room, weights = room - cost_of(rule, extra), weights * ~within.passes(extra)
        if weights.any():
            yield rule, ranking.index[0]
