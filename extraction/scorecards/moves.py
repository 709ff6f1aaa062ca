"""The steps of the search: add the best line, drop a weak one, or give a line a better test."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...core.arrays import Array, Indices
from ..atoms import Style
from .bins import Binned
from .card import RIDGE, Card, Line
from .slopes import SlopedColumn, sloped_columns

MOST_TESTS = 3  # of a line
_PARENTS, _OF_A_PARENT, _SINGLES, _SLOPES = 5, 3, 12, 4
_TOTALS_TRIED = 2
_NOISE = 0.2  # in the logarithm of a gain, so that no two rounds are the same


@dataclass(frozen=True)
class Moves:
    """Holds the forms that lines may take, and the random stream of one search."""

    binned: Binned
    style: Style
    rng: np.random.Generator

    def grown(self, card: Card, room: int) -> Card | None:
        """Add the line that gains most for each condition, perhaps in the place of its parent."""
        offers = {
            line: parent
            for line, parent in self._offers(card)
            if line not in card.lines and line.conditions - card.sizes[parent] <= room
        }
        if not offers:
            return None
        lines, parents = list(offers), np.array(list(offers.values()))
        values, owners = np.array([line.values(card.binned) for line in lines]), _totals_of(lines)
        # What a line gains once all other weights have moved to make way for it.
        crossing = card.derivatives.hessian(card.values, card.owners, values, owners)
        shifts = card.inverse_hessian @ crossing
        bends = ((values**2) @ card.derivatives.diagonal.T)[np.arange(len(lines)), owners]
        bends = np.maximum(bends - (crossing * shifts).sum(axis=0), 1e-4 * bends) + RIDGE
        weights = (card.pulls_on(values, owners) - card.newton_step @ crossing) / bends
        gains, sizes = weights**2 * bends / 2, np.array([line.conditions for line in lines])
        shift = shifts[parents, np.arange(len(lines))]
        left = (card.weights + card.newton_step)[parents] - shift * weights
        lost = left**2 / (2 * (card.inverse_hessian.diagonal()[parents] + shift**2 / bends))
        rates = np.array(
            [np.where(sizes <= room, gains / sizes, 0), (gains - lost) * (parents > 0)]
        )
        rates *= np.exp(_NOISE * self.rng.normal(size=rates.shape))
        replaces, best = np.unravel_index(rates.argmax(), rates.shape)
        if rates[replaces, best] <= 0:
            return None
        card = card.with_line(lines[best]).fitted()
        card = card.making_up_for(parents[best]).fitted() if replaces else card
        return self.revised(card, len(card.lines) - 1)

    def shrunk(self, card: Card, noise: float) -> Card:
        """Drop the line that is worth least for each condition, by a guess with this much noise."""
        if not card.conditions:
            return card
        rates = card.worth[card.constants :] / card.sizes[card.constants :]
        rates *= np.exp(noise * self.rng.normal(size=len(rates)))
        return card.making_up_for(card.constants + int(rates.argmin())).fitted()

    def shortened(self, card: Card) -> Card:
        """Drop one test of a random line, or the whole of a line that has no other."""
        if not card.conditions:
            return card
        line = card.lines[at := self._any_line(card)]
        if len(line.literals) < 2:
            return card.making_up_for(at).fitted()
        shorter = line._replace(literals=self._all_but_one(line.literals))
        if shorter not in card.lines:
            card = card.with_line(shorter)
        return card.making_up_for(at).fitted()

    def revised(self, card: Card, at: int | None = None) -> Card:
        """Replace each test of a line, by default a random one, by the best at its weight."""
        if not card.conditions:
            return card
        at = self._any_line(card) if at is None else at
        line, weight = card.lines[at], np.float32(card.weights[at])
        if line.column is not None:
            return self._with_better_knot(card, at)
        lacking = card.totals.copy()
        lacking[line.total] -= weight * card.values[at]
        having = lacking.copy()
        having[line.total] += weight
        gains = card.loss.weights * (card.loss.by_row(lacking) - card.loss.by_row(having))
        literals = line.literals
        for _ in line.literals:
            rows = np.flatnonzero(card.binned.passing(literals[1:]))
            by_group, found, _ = card.binned.best_literals(rows, gains)
            literals = (*literals[1:], int(found[by_group.argmax()]))
        better = line._replace(literals=tuple(sorted({*literals})))
        if better in card.lines:
            return card
        values = card.values.copy()
        values[at] = better.values(card.binned)
        return replace(card, lines=(*card.lines[:at], better, *card.lines[at + 1 :]), values=values)

    def _with_better_knot(self, card: Card, at: int) -> Card:
        line = card.lines[at]
        if not line.side:
            return card
        moved = line._replace(knot=self._sloped[line.column].near(line.knot, self.rng))
        if moved in card.lines:
            return card
        return min(card, card.with_line(moved).making_up_for(at).fitted(), key=lambda c: c.cost)

    def _offers(self, card: Card) -> Iterator[tuple[Line, int]]:
        """Yield promising lines, each with the position of the line that it narrows, or 0."""
        binned, pulls, bends = card.binned, card.derivatives.pulls, card.derivatives.diagonal
        chances = abs(pulls).sum(axis=1, dtype=np.float64) + 1e-30
        tried = min(_TOTALS_TRIED, card.constants)
        parents: list[tuple[Line, int]] = []
        totals = self.rng.choice(len(pulls), tried, False, chances / chances.sum()).tolist()
        for total in totals:
            gains, literals, sums = binned.best_literals(
                np.arange(len(binned)), pulls[total], bends[total]
            )
            singles = literals[_largest(gains, _SINGLES // tried)].tolist()
            yield from ((Line(total, (literal,)), 0) for literal in singles)
            yield from self._slopes(card, total, sums, _SLOPES // tried)
            parents += [(Line(total, (self._either_way(each),)), 0) for each in singles[:1]]
        for at in self.rng.permutation(len(card.lines))[:_PARENTS].tolist():
            if (line := card.lines[at]).literals:
                other = self._either_way(line.literals[self.rng.integers(len(line.literals))])
                total = totals[self.rng.integers(len(totals))]
                parents += [(line, at), (Line(total, (other,)), 0)]
            if len(line.literals) > 2:
                parents.append((Line(line.total, self._all_but_one(line.literals)), 0))
        most = min(MOST_TESTS, self.style.most_per_rule)
        parents = [each for each in parents if len(each[0].literals) < most]
        for chosen in self.rng.permutation(len(parents))[:_PARENTS]:
            (total, own, *_), at = parents[chosen]
            rows = np.flatnonzero(binned.passing(own))
            gains, literals, _ = binned.best_literals(rows, pulls[total], bends[total])
            for literal in literals[_largest(gains, _OF_A_PARENT)].tolist():
                for each in {literal, self._either_way(literal, 1) if at else literal} - {*own}:
                    yield Line(total, tuple(sorted((*own, each)))), at

    def _slopes(
        self, card: Card, total: int, sums: Array, count: int
    ) -> Iterator[tuple[Line, int]]:
        """Yield offers of slopes, mostly on the columns where one gains much."""
        plain = {
            line.column: at
            for at, line in enumerate(card.lines)
            if line.total == total and line.column is not None and not line.side
        }
        found = [
            each.offers(total, sums, has_slope=at in plain) for at, each in self._sloped.items()
        ]
        gains = np.array([gain for gain, _ in found]) * np.exp(self.rng.normal(size=len(found)))
        for line in (line for best in _largest(gains, count) for line in found[best][1]):
            if line.conditions <= self.style.most_per_rule:
                yield line, plain.get(line.column or 0, 0)

    @cached_property
    def _sloped(self) -> dict[int | None, SlopedColumn]:
        return (
            {each.column: each for each in sloped_columns(self.binned)} if self.style.linear else {}
        )

    def _any_line(self, card: Card) -> int:
        return int(self.rng.integers(card.constants, len(card.lines)))

    def _either_way(self, literal: int, negates: int | None = None) -> int:
        negates = int(self.rng.integers(2)) if negates is None else negates
        return int(literal ^ (negates & self.binned.layout.can_negate[literal >> 1]))

    def _all_but_one(self, literals: tuple[int, ...]) -> tuple[int, ...]:
        at = self.rng.integers(len(literals))
        return literals[:at] + literals[at + 1 :]


def _largest(gains: Array, count: int) -> Indices:
    return np.argsort(-gains, kind="stable")[:count]


def _totals_of(lines: list[Line]) -> Indices:
    return np.array([line.total for line in lines])
