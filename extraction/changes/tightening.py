"""Narrows a refuted policy until it is proved, and keeps as many of its rows as it can.

Each round covers all exceptions that are known by a few short rules, which the policy then leaves
out. Mixing the exceptions with rows finds more of them cheaply, and the prover finds the last ones.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from ...core import limits
from ...core.arrays import Array, Mask
from ...core.effort import Effort
from ...core.errors import LimitError
from ...core.streams import Stream
from ...logic.conditions import Condition, conjuncts, negation
from ...logic.features import Feature
from ...logic.nodes import Leaf, NodeList, Split
from ...logic.outcomes import Range
from ...logic.rules import Rules
from ...logic.simplify import merge_categories, plain_path
from ...proofs.prover import Prover
from ...proofs.query import Query
from ...proofs.reasons.boxes import Box
from .covering import Conjunction, Cutter, best_cuts, cost_of
from .regions import cutters, in_words

_PRICE = 0.01  # of a condition, as a share of the rows
_PHASES = ((1, 150), (3, 30))  # the most tests of a rule, and the most rounds with such rules
_MIXES, _GENERATIONS, _KEPT_OF_A_ROUND, _MOST_ROWS = 2_000, 3, 300, 20_000


@dataclass
class Tightener:
    """Holds a policy, how to `state` one as a query, and the rows that it covers and keeps."""

    policy: Rules
    state: Callable[[Rules], Query]
    rows: Array
    effort: Effort

    def __post_init__(self) -> None:
        self._query, self._rng = self.state(self.policy), Stream.TIGHTENING.rng(self.effort.seed)
        rows = self._rng.permutation(self.rows[self._query.covers(self.rows)])[:_MOST_ROWS]
        breaks = self._query.breaks(rows)
        self._kept, self._exceptions = rows[~breaks], rows[breaks]

    def run(self) -> Rules | None:
        """Return the best narrower policy that was proved, if any keeps a row."""
        best, best_value = None, 0.0
        with suppress(LimitError), self.effort.interruptible():
            for longest, rounds in _PHASES if len(self._kept) else ():
                if found := self._proved(longest, rounds, best_value if best else -np.inf):
                    best, best_value = found
        return best

    def _proved(self, longest: int, rounds: int, to_beat: float) -> tuple[Rules, float] | None:
        """Return a proved policy and its value, unless it is no better than `to_beat`."""
        features = self._query.domain.features
        for done in range(rounds):
            self.effort.check()
            self.effort.report(done / rounds, f"tightening, round {done + 1}")
            cover = _Cover(features, self._kept, self._exceptions, longest)
            if (left_out := cover.found()) is None or cover.value(left_out) <= to_beat:
                return None
            policy = without(self.policy, [in_words(rule, features) for rule in left_out])
            query = self.state(policy)
            if not len(new := self._mixed(query, self._exceptions)):
                prover = Prover(query, self.effort)
                if prover.verdict(most_branches=limits.TIGHTENING_BRANCHES):
                    return policy, cover.value(left_out)
                if not len(new := self._doubts(prover)):
                    return None
                new = np.vstack([new, self._mixed(query, new)])
            self._exceptions = np.vstack([self._exceptions, new])
        return None

    def _mixed(self, query: Query, parents: Array) -> Array:
        """Return new exceptions to the query, which take some values of rows or of the domain."""
        rng, found = self._rng, parents[:0]
        for _ in range(_GENERATIONS if len(parents) else 0):
            own = rng.choice(found if len(found) else parents[-10 * _KEPT_OF_A_ROUND :], _MIXES)
            draws, shares = rng.random(own.shape), rng.random((_MIXES, 1)) ** 2
            mixes = np.where(draws < shares, rng.choice(self._kept, _MIXES), own)
            mixes = np.where(
                draws > 1 - 0.5 / own.shape[1], query.domain.sample(_MIXES, rng), mixes
            )
            mixes = mixes[query.covers(mixes)]
            if not len(found := np.vstack([found, mixes[query.breaks(mixes)]])):
                break
        return rng.permutation(found)[:_KEPT_OF_A_ROUND]

    def _doubts(self, prover: Prover) -> Array:
        """Return a proof's counterexample, or else inputs from the parts that it left open."""
        if prover.found:
            return prover.found[0][None]
        domain, corners = prover.query.domain, [self._kept[:0]]
        for ends in prover.open_boxes[:_KEPT_OF_A_ROUND]:
            box = Box(*(each[: domain.inputs.size] for each in np.split(ends, 2)))
            corners.append(box.corners(domain, self._rng.random((1, domain.inputs.size))))
        points = np.vstack(corners)
        return np.asarray(points[prover.query.covers(points)])


class _Cover:
    """Covers all exceptions by rules of at most `longest` tests, and few of the rows to keep."""

    def __init__(
        self, features: Sequence[Feature], kept: Array, exceptions: Array, longest: int
    ) -> None:
        self._columns: list[Cutter] = cutters(features, np.vstack([kept, exceptions]), kept)
        self._is_exception = np.arange(len(kept) + len(exceptions)) >= len(kept)
        self._weights, self._longest = ~self._is_exception / len(kept), longest

    def found(self) -> list[Conjunction] | None:
        """Cover greedily, and then try each rule's place anew. None means that no row is left."""
        rules = self._completed([])
        for _ in range(len(rules or ())):
            if rules and (other := self._completed(rules[1:])) is not None:
                rules = max([*rules[1:], rules[0]], other, key=self.value)
        return rules if rules is not None and self._weights @ ~self._covered(rules) > 0 else None

    def value(self, rules: list[Conjunction]) -> float:
        """Return the share of the rows that is kept, less the price of the conditions."""
        return float(self._weights @ ~self._covered(rules)) - _PRICE * cost_of(*rules)

    def _completed(self, rules: list[Conjunction]) -> list[Conjunction] | None:
        while (is_left := ~self._covered(rules))[self._is_exception].any():
            if not (rule := self._best_rule(is_left)):
                return None
            rules = [*rules, rule]
        for rule in list(rules):  # a later rule may have made it needless
            others = [each for each in rules if each is not rule]
            rules = others if self._covered(others)[self._is_exception].all() else rules
        return rules

    def _best_rule(self, is_open: Mask) -> Conjunction:
        """Return the rule that covers most of the open exceptions for what it loses and costs."""
        wanted, best = self._is_exception.astype(np.float64), 0.0
        chosen: Conjunction = ()
        for _ in range(self._longest):

            def score(
                covered: Array, lost: Array, costs: Array, spent: int = cost_of(chosen)
            ) -> Array:
                return covered / (lost + _PRICE * (spent + costs))

            value, cut = next(
                best_cuts(self._columns, is_open, wanted, self._weights, score, 1), (0, None)
            )
            if cut is None or value <= best:
                break
            chosen, best, is_open = (*chosen, cut), value, is_open & cut.passes
        return chosen

    def _covered(self, rules: list[Conjunction]) -> Mask:
        passing = (reduce(np.logical_and, (cut.passes for cut in rule)) for rule in rules)
        return reduce(np.logical_or, passing, np.zeros(len(self._weights), np.bool_))


def without(policy: Rules, exceptions: Sequence[Condition]) -> Rules:
    """Return the policy, with no claim where any of the exceptions holds.

    Those of one test join the condition of a policy that has only one rule.
    """
    target, features, nodes = policy.target, policy.feature_by_name, NodeList()
    silent = Range() if target.is_number else 0 if set(target.classes) == {0, 1} else policy.default
    nodes.nodes = list(policy.nodes)
    if len(policy.nodes) == 3 and policy.default == silent:
        assert isinstance(root := policy.nodes[0], Split)
        added = [negation(each) for each in exceptions if len(conjuncts(each)) == 1]
        gaps = {name for name, feature in features.items() if feature.or_missing}
        test = merge_categories(plain_path([root.test, *added], gaps), features)
        nodes.nodes[0] = replace(root, test=test)
        exceptions = [each for each in exceptions if len(conjuncts(each)) > 1]
    start = nodes.chain([(each, nodes.add(Leaf(silent))) for each in exceptions], 0)
    return replace(policy, nodes=nodes.rooted_at(start))
