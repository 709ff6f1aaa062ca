"""Proposes rules with conditions, such as `daughter(X, Y) :- father(Y, X), sister(X, _)`.

It covers a model's answers greedily. Each step takes the rule that adds most to the fidelity, among
the chains with up to one condition on each end, and the pairs of conditions without a chain.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import csr_array, diags_array

from ...core.arrays import Array, Integers
from ..patterns import ANY, Conditions, Pattern
from .coverage import Coverage

_CHAINS = 60
_MOST_CONDITIONS = 1_000
_TRIED = 3  # of the best single conditions, which get a second one
_LEAST_CASES = 3  # the entities that a condition on X must hold for


def narrowed_patterns(
    coverage: Coverage, patterns: Sequence[Pattern], most: int, *, without_chains: bool
) -> list[Pattern]:
    """Return up to `most` patterns that together give the answers well, in the order chosen."""
    search, chosen = _Search(coverage, patterns), list[Pattern]()
    while len(chosen) < most:
        options = [*search.with_chains(), *(search.without_chain() if without_chains else ())]
        gain, best = max(options, key=lambda o: o[0] - coverage.cost_of(o[1]), default=(0, None))
        if best is None or gain <= coverage.cost_of(best) or best in chosen:
            return chosen
        chosen.append(best)
        search.cover(best)
    return chosen


class _Search:
    """Holds which pairs are covered so far, and what covering each other pair would gain."""

    def __init__(self, coverage: Coverage, patterns: Sequence[Pattern]) -> None:
        self.coverage, graph = coverage, coverage.graph
        self.conditions = conditions = Conditions.of(graph)
        hits, sizes = coverage.counts()
        is_plain = np.array([p.chain is not None and not p.conditions for p in patterns], np.bool_)
        merit = is_plain * hits / np.sqrt(sizes + 1)
        best = np.argsort(-merit, kind="stable")[: min(_CHAINS, np.count_nonzero(merit))]
        self.patterns, self.gives = [patterns[at] for at in best], coverage.gives[:, best]
        self.predicted = coverage.predicted
        self.covered = csr_array(self.predicted.shape)
        self.exchange = 0.5  # how many right answers one wrong answer costs
        # A condition on the relation itself could be met by the very fact that the rule gives.
        usable = np.append(conditions.operators // 2 != coverage.relation, False)
        on_heads, on_tails = conditions.met[coverage.sources], conditions.met
        general = usable & np.append(conditions.operators != ANY, False)
        self.heads = _commonest(
            general * (self.predicted.sum(axis=1).clip(max=1) @ on_heads), _LEAST_CASES
        )
        self.tails = _commonest(usable * (self.predicted.sum(axis=0) @ on_tails), _LEAST_CASES)
        self.on_heads, self.on_tails = on_heads[:, self.heads], on_tails[:, self.tails]

    def with_chains(self) -> Iterator[tuple[float, Pattern]]:
        """Yield the most promising chains with no, one and two conditions, and their gains."""
        queries, ends = self.coverage.queries, self.coverage.ends
        is_new = self.coverage.entries_of(self.covered) == 0
        gains = is_new * np.where(self.coverage.is_predicted, 1, -self.exchange)
        by_chain = (diags_array(gains) @ self.gives).T.tocsr()
        yield from zip(by_chain.sum(axis=1).tolist(), self.patterns, strict=True)
        sides = [(queries, self.on_heads), (ends, self.on_tails)]
        for side, (entities, met) in enumerate(sides):
            totals = (by_chain @ _one_hot(entities, met.shape[0]) @ met).toarray()
            for place in np.argsort(-totals, axis=None, kind="stable")[:_TRIED]:
                chain, column = divmod(int(place), totals.shape[1])
                narrowed = self._with(self.patterns[chain], side, column)
                yield totals[chain, column], narrowed
                row, (others, other_met) = by_chain[[chain]], sides[1 - side]
                kept = row.data * met[:, [column]].toarray()[entities[row.indices], 0]
                seconds = np.bincount(others[row.indices], kept, other_met.shape[0]) @ other_met
                if len(seconds):
                    yield seconds.max(), self._with(narrowed, 1 - side, int(seconds.argmax()))

    def without_chain(self) -> Iterator[tuple[float, Pattern]]:
        """Yield the best pair of conditions, and its gain."""
        if len(self.heads) and len(self.tails):
            uncovered = self.predicted - self.predicted.multiply(self.covered)
            refunds = (1 + self.exchange) * uncovered + self.exchange * self.covered
            pairs = np.outer(self.on_heads.sum(axis=0), self.on_tails.sum(axis=0))
            totals = (self.on_heads.T @ refunds @ self.on_tails).toarray() - self.exchange * pairs
            head, tail = divmod(int(totals.argmax()), totals.shape[1])
            yield totals[head, tail], self._with(self._with(Pattern(None), 0, head), 1, tail)

    def cover(self, pattern: Pattern) -> None:
        """Count a pattern's pairs as covered. At fidelity J, a wrong answer costs J right ones."""
        self.covered = (self.covered + self.coverage.pairs_of(pattern)).sign()
        both = self.predicted.multiply(self.covered).sum()
        self.exchange = max(0.5, both / (self.predicted.nnz + self.covered.nnz - both))

    def _with(self, pattern: Pattern, side: int, column: int) -> Pattern:
        if side:
            return pattern._replace(on_tail=self.conditions.at(self.tails[column]))
        return pattern._replace(on_head=self.conditions.at(self.heads[column]))


def _commonest(counts: Array, least: int) -> Integers:
    """Return the columns with the highest counts, if they reach `least`."""
    return np.argsort(-counts, kind="stable")[
        : min(_MOST_CONDITIONS, np.count_nonzero(counts >= least))
    ]


def _one_hot(entities: Integers, size: int) -> csr_array:
    entries = np.ones(len(entities)), entities, np.arange(len(entities) + 1)
    return csr_array(entries, shape=(len(entities), size))
