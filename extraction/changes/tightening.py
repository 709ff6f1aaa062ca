"""Narrows a refuted policy until it is proved, and keeps as many of its rows as it can.

Each round covers all exceptions that are known by a few short rules, which the policy then leaves
out. Mixing the exceptions with rows finds more of them cheaply, and the prover finds the last ones.
Where that does not end, a box is peeled instead.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from ...core import limits
from ...core.arrays import Array, Mask
from ...core.effort import Effort
from ...core.errors import LimitError
from ...core.streams import Stream
from ...logic.conditions import Condition, all_of, conjuncts, negation
from ...logic.features import Feature
from ...logic.nodes import Leaf, NodeList, Split
from ...logic.outcomes import Range
from ...logic.rules import Rules
from ...logic.simplify import merge_categories, plain_path
from ...proofs.prover import Prover
from ...proofs.query import Query, predictions
from ...proofs.reasons.boxes import Box
from ...proofs.reasons.principal import Ranker
from .covering import Conjunction, Cutter, best_cuts, cost_of
from .peeling import Peeler
from .regions import cutters, in_words

_PRICE = 0.01  # of a condition, as a share of the rows
_ROUNDS, _LONGEST_RULE, _MOST_COVERING = 30, 3, 15  # the last two are in conditions
_PEELS, _PEELS_WITHOUT_PROOF = 400, 5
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
        self._best: Rules | None = None
        self._value = -np.inf

    def run(self) -> Rules | None:
        """Return the best narrower policy that was proved, if any keeps a row."""
        with suppress(LimitError), self.effort.interruptible():
            if len(self._kept):
                self._by_covering(1)
                if self._best is None and (risk := self._risk()):
                    self._by_peeling(risk)
                self._by_covering(_LONGEST_RULE)
        return self._best

    def _by_covering(self, longest: int) -> None:
        """Leave out rules of at most `longest` tests, while that may beat the best policy."""
        features = self._query.domain.features
        for done in range(_ROUNDS):
            self.effort.check()
            self.effort.report(done / _ROUNDS, f"tightening, round {done + 1}")
            cover = _Cover(features, self._kept, self._exceptions, longest)
            if (left_out := cover.found()) is None or cost_of(*left_out) > _MOST_COVERING:
                return
            if cover.value(left_out) <= self._value:
                return
            policy = without(self.policy, [in_words(rule, features) for rule in left_out])
            query = self.state(policy)
            if not len(new := self._mixed(query, self._exceptions)):
                if (doubts := self._doubts(query)) is None:
                    self._keep(policy, cover.value(left_out))
                if doubts is None or not len(doubts):
                    return
                new = np.vstack([doubts, self._mixed(query, doubts)])
            self._exceptions = np.vstack([self._exceptions, new])

    def _by_peeling(self, risk: Callable[[Array], Array]) -> None:
        """Peel a box until it is proved, and then drop the conditions that it can spare."""
        peeler, undecided = Peeler(self._query, self._kept, risk, _PRICE, self._rng), 0

        def doubt() -> Array | None:
            nonlocal undecided
            self.effort.check()
            if self._query.breaks((worst := peeler.worst())[None])[0]:
                return worst
            if undecided % _PEELS_WITHOUT_PROOF == 0:
                policy = without(self.policy, [], peeler.conditions)
                if (found := self._doubts(self.state(policy))) is None:
                    added = policy.conditions - self.policy.conditions
                    self._keep(policy, peeler.holds(self._kept).mean() - _PRICE * added)
                    return None
                if self._query.breaks(found).any():
                    return peeler.climbed(found[:1])
            undecided += 1  # a wider margin is easier to prove
            return worst

        for done in range(_PEELS):
            self.effort.report(done / _PEELS, f"tightening, cut {done + 1}")
            if (point := doubt()) is None:
                break
            if not peeler.cut_off(point) or done == _PEELS - 1:
                return
        for wider in peeler.widenings():
            proved, peeler.box, undecided = peeler.box, wider, 0
            peeler.box = wider if doubt() is None else proved

    def _risk(self) -> Callable[[Array], Array] | None:
        """Return how far inputs lean to the exceptions' answers, if all rows share another one."""
        (model,), domain = self._query.models, self._query.domain
        if model.target.is_number:
            return None
        if len(given := set(predictions(model, self._query.copies(self._kept)[0]))) > 1:
            return None
        support, own = Ranker(model, domain, self._kept).support, given.pop()

        def risk(points: Array) -> Array:
            odds = support(points)
            return np.asarray(np.delete(odds, own, axis=1).max(axis=1) - odds[:, own])

        return risk

    def _keep(self, policy: Rules, value: float) -> None:
        if value > self._value:
            self._best, self._value = policy, value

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

    def _doubts(self, query: Query) -> Array | None:
        """Return None for a proof, or a counterexample, or inputs from the parts left open."""
        prover = Prover(query, self.effort)
        if prover.verdict(most_branches=limits.TIGHTENING_BRANCHES):
            return None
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
        """Cover greedily, and then replace and widen rules. None means that no row is left."""
        rules = self._completed([])
        for _ in range(len(rules or ())):
            if rules and (other := self._completed(rules[1:])) is not None:
                rules = max([*rules[1:], rules[0]], other, key=self.value)
        while rules and self.value(wider := max(self._widened(rules), key=self.value)) > self.value(
            rules
        ):
            rules = wider
        return rules if rules is not None and self._weights @ ~self._covered(rules) > 0 else None

    def value(self, rules: list[Conjunction]) -> float:
        """Return the share of the rows that is kept, less the price of the conditions."""
        return float(self._weights @ ~self._covered(rules)) - _PRICE * cost_of(*rules)

    def _widened(self, rules: list[Conjunction]) -> Iterator[list[Conjunction]]:
        """Yield the rules without each one test, and without the rules that are then needless."""
        yield rules
        for rule in rules:
            others = [each for each in rules if each is not rule]
            for at in range(len(rule)) if len(rule) > 1 else ():
                yield self._completed([*others, rule[:at] + rule[at + 1 :]]) or rules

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


def without(
    policy: Rules, exceptions: Sequence[Condition], needs: Sequence[Condition] = ()
) -> Rules:
    """Return the policy, with no claim where an exception holds or one of the `needs` fails.

    In a policy of only one rule, the needs and the exceptions of one test join its condition.
    """
    target, features, nodes = policy.target, policy.feature_by_name, NodeList()
    silent = Range() if target.is_number else 0 if set(target.classes) == {0, 1} else policy.default
    nodes.nodes, root = list(policy.nodes), policy.nodes[0]
    if len(policy.nodes) == 3 and policy.default == silent and isinstance(root, Split):
        added = [negation(each) for each in exceptions if len(conjuncts(each)) == 1]
        gaps = {name for name, feature in features.items() if feature.or_missing}
        test = merge_categories(plain_path([root.test, *added, *needs], gaps), features)
        nodes.nodes[0] = replace(root, test=test)
        exceptions = [each for each in exceptions if len(conjuncts(each)) > 1]
    elif needs:
        exceptions = [*exceptions, negation(all_of(needs))]
    start = nodes.chain([(each, nodes.add(Leaf(silent))) for each in exceptions], 0)
    return replace(policy, nodes=nodes.rooted_at(start))
