"""Follows a proof's steps, which split a box into leaves and show that the claim holds in each.

A split makes two nodes that together hold all inputs of their parent. So the leaves cover the box
just if no node is left when the steps end.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .bounds import Enclosure, Linear, Region, upper_bounds
from .claim import Claim
from .curves import PRODUCT
from .document import Rejected, brief, number, position, typed
from .domain import Box, Values
from .enclosing import Choices, Combination, forms_of, tightened
from .network import Network
from .symbols import NUMBER, ONE

MOST_DEPTH = 20_000
_OPPOSITE = {"<=": ">", ">": "<="}


class Node(NamedTuple):
    """Stands for the inputs in a region on which some sums have known signs.

    A sign is true where a hidden unit's sum is above 0, or an inequality holds. All these inputs
    make the linear `bound` at least 0. None stands for a node that is shown to have no input.
    What is `known` was found in the box `drawn_for`, which has no columns at first.
    """

    region: Region
    signs: dict[int, bool]
    known: Enclosure
    drawn_for: Box
    bound: Linear | None = None


class Proofs:
    """Holds what all proofs of a certificate share, and counts their leaves."""

    def __init__(self, claim: Claim, network: Network, version: int) -> None:
        self.claim, self.network, self.leaves, listed = claim, network, 0, network.inequalities
        self._usual = None if version == 1 else self._choices({}, [], [], [], [])
        hidden = self.network.first_inequality - self.network.first_hidden
        self._is_strict = [True] * hidden + [is_strict for _, is_strict in listed]
        self._atoms = {
            at: claim.formula.inequality(form, strict=is_strict)
            for at, (form, is_strict) in enumerate(listed, hidden)
        }

    @cached_property
    def _ties(self) -> dict[int, bool]:
        """Narrow each tested column to its unit's range, and return the signs that then follow.

        Such a column is the least float that is not below its unit, so the two are all but equal.
        """
        network, signs = self.network, {}
        if not network.tested:
            return {}
        region = Region(network, network.ordered, None)
        if not (known := tightened(region, Enclosure.of(network), {}, self._usual)):
            raise Rejected("the domain is empty")
        for unit, column in network.tested.items():
            low, high = known.ranges[:2, network.numbers[unit]].tolist()
            if not column.values.holds_all(Values(low, high)):
                raise Rejected("a sum that trees test is too large")
            network.whole = network.whole | {column: Values(low, high)}
            ties = [{unit: sign, (column, NUMBER): -sign} for sign in (1, -1)]
            for at, (form, _) in zip(self._atoms, network.inequalities, strict=True):
                is_tie = {each: form[each] for each in form.keys() - {ONE}} in ties
                if is_tie and abs(float(form.get(ONE, 0))) > math.ulp(max(-low, high)):
                    signs[at] = form[ONE] > 0
        return signs

    def follow(self, steps: list[Any], box: Box, violation: int, tick: Callable[[], None]) -> None:
        """Raise Rejected unless the steps show that no input in the box makes the gate hold."""
        signs, first, network = self._ties, self.leaves, self.network
        root = Node(Region(network, network.whole | box, None), signs, Enclosure.of(network), {})
        pending = [root if all(values.count for values in box.values()) else None]
        for step in steps:
            if not 0 < len(pending) <= MOST_DEPTH:
                raise Rejected("the steps go on after the last leaf, or nest too deeply")
            node = pending.pop()
            if step != "leaf":
                pending += self._after(step, node)
                continue
            self.leaves += 1
            if node and (reason := self._why_open(node, violation)):
                raise Rejected(f"leaf {self.leaves - first:,}{self._where(node, box)}: {reason}")
            tick()
        if pending:
            place = f"leaf {self.leaves - first + 1:,}{self._where(pending[-1], box)}"
            raise Rejected(f"{place}: it is missing, so the splits do not cover the domain")

    def _after(self, step: Any, node: Node | None) -> list[Node | None]:
        """Return the nodes that take a node's place, with the first to be worked on last."""
        match step:
            case ["split", at, "<=" | ">" as relation, threshold, list(states)]:
                column = self.network.columns[position(at, self.network.columns)]
                first = frozenset(position(state, column.states) for state in states)
                rest, cut = column.values.states - first, number(threshold)
                sides = (_OPPOSITE[relation], cut, rest), (relation, cut, first)
                return [node and self._within(node, column, column.where(*side)) for side in sides]
            case ["sign", at, bool(first)]:
                return [node and self._signed(node, self._sum(at), s) for s in (not first, first)]
            case ["cut", at, threshold, bool(first)] if self._usual:
                unit, cut = self._curve(at), number(threshold)
                return [node and _cut(node, unit, cut, is_above=s) for s in (not first, first)]
            case "tighten" if not self._usual:
                return [node and self._tightened(node, None)]
            case ["lines", *lists] if self._usual:
                return [node and self._tightened(node, self._choices(node.signs, *lists))]
            case ["bound", list(multipliers), list(slopes), bool(always)]:
                node = node if not node or node.drawn_for else self._tightened(node, self._usual)
                return [node and self._bounded(node, multipliers, slopes, always)]
        raise ValueError(f"{brief(step)} is no step")

    def _within(self, node: Node, column: Any, values: Values) -> Node | None:
        box, order = node.region.box, self.network.order
        box = box | {column: box[column] & values}
        if order and column in order[:2]:
            box = order.narrowed(box)
        if not box[column].count or (order and not box[order.lower].count):
            return None
        return node._replace(region=Region(self.network, box, node.region.leaves))

    def _signed(self, node: Node, at: int, sign: bool) -> Node | None:
        if node.signs.get(at, sign) != sign:
            return None
        if (unit := self.network.first_hidden + at) < self.network.first_inequality:
            node = _cut(node, unit, 0, is_above=sign)._replace(drawn_for=node.drawn_for)
        return node._replace(signs=node.signs | {at: sign})

    def _choices(self, signs: dict[int, bool], *lists: list[Any]) -> Choices:
        """Spread the lists of a `lines` step over the units, with NaN where they say nothing."""
        network, rows = self.network, []
        hidden = network.first_inequality - network.first_hidden
        for listed, width in zip(lists[:4], (1, 2, 3, 3), strict=True):
            given = np.array([*map(number, typed(listed, list))]).reshape(-1, width).T
            if not all(0 <= typed(at, int) < hidden for at in listed[::width]):
                raise Rejected("a step has lines for a unit that the model does not have")
            rows.append(np.full((width, network.size), np.nan))
            rows[-1][:, network.first_hidden + given[0].astype(int)] = given
        use = 1 * (rows[1][1] > 0) + (rows[1][1] > 1)
        ranges: dict[Any, list[Combination]] = {}
        (tuned,) = lists[4:] or [[]]
        for at, is_upper, multipliers, slopes in typed(tuned, list):
            unit, own = self._curve(at), self._combination(signs, multipliers, slopes)
            block = network.block_of(unit)
            if (abs(own.on_sums) + abs(own.on_cuts))[block.units.start :].any():
                raise Rejected(f"the range of the sum {at} rests on a sum that is not before it")
            own.on_sums[unit] = 1 if typed(is_upper, bool) else -1
            ranges.setdefault(block, []).append(own)
        return Choices(rows[0][0] >= 0, use, rows[2][1:], rows[3][1:], ranges)

    def _tightened(self, node: Node, chosen: Choices | None) -> Node | None:
        known = tightened(node.region, node.known, node.drawn_for, chosen)
        return node._replace(known=known, drawn_for=node.region.box) if known else None

    def _bounded(self, node: Node, multipliers: Any, slopes: Any, always: bool) -> Node | None:
        """Bound a weighted sum of the node's signed sums, which is at least 0 on all its inputs."""
        forms = forms_of(node.known, [self._combination(node.signs, multipliers, slopes)])
        (most,), linear = upper_bounds(node.region, node.known, forms, always=always)
        is_strict = any(self._is_strict[at] == node.signs.get(at) for at in multipliers[::2])
        return None if most < 0 or (most == 0 and is_strict) else node._replace(bound=linear)

    def _combination(self, signs: dict[int, bool], multipliers: Any, slopes: Any) -> Combination:
        """Spread a bound's lists over the units. What it adds up is never negative in its node."""
        network = self.network
        own = Combination(*np.full((3, network.size), [[0], [0], [np.nan]]))
        for at, weight in dict(zip(multipliers[::2], multipliers[1::2], strict=True)).items():
            if (sign := signs.get(typed(at, int))) is not None and 0 < number(weight) < 1e100:
                own.on_sums[network.first_hidden + at] = weight if sign else -weight
            elif self._usual and not self._has_sign(at) and abs(number(weight)) < 1e100:
                own.on_cuts[self._curve(at)] = weight
            else:
                raise Rejected(f"a bound takes the sum {at} without a sign or a positive weight")
        if slopes:
            given = np.array([typed(each, int) for each in slopes]).reshape(-1, 2)
            units, percents = network.first_hidden + given[:, 0], given[:, 1]
            is_known = given.min() >= 0 and units.max() < network.size and percents.max() <= 100
            if not (is_known and network.is_relu[units].all()):
                raise Rejected("a bound has a slope that is not one of a ReLU, from 0 to 100")
            own.slopes[units] = percents / 100
        return own

    def _why_open(self, node: Node, violation: int) -> str | None:
        """Return None if the last bound or the formula shows that a node has no violation."""
        reason = "nothing rules out a violation"
        if bound := node.bound:
            if (most := (node.region.most(bound.slopes) + bound.offsets + bound.errors)[0]) < 0:
                return None
            reason += f", since its bound is {most:.6g} and not below 0"
        facts = {self._atoms[at] ^ (not s) for at, s in node.signs.items() if at in self._atoms}
        return reason if self.claim.formula.may_hold(violation, node.region.box, facts) else None

    def _has_sign(self, at: Any) -> bool:
        if not 0 <= typed(at, int) < len(self._is_strict):
            raise Rejected(f"a step names the sum {at}, and the model has {len(self._is_strict)}")
        return bool(at in self._atoms or self.network.is_relu[self.network.first_hidden + at])

    def _sum(self, at: Any) -> int:
        if not self._has_sign(at):
            raise Rejected(f"a step takes the sign of the sum {at}, which is not that of a ReLU")
        return int(at)

    def _curve(self, at: Any) -> int:
        """Return the hidden unit that is a function of this sum."""
        self._has_sign(at)
        unit = int(self.network.first_hidden + at)
        if at in self._atoms or self.network.block_of(unit).curve == PRODUCT:
            raise Rejected(f"a step takes the range of the sum {at}, which goes into no curve")
        return unit

    def _where(self, node: Node | None, whole: Box) -> str:
        """Return how a node's box is narrower than the proof's, in the first copy's columns."""
        box = node.region.box if node else whole
        parts = [c.in_words(box[c]) for c in self.claim.domain.values() if box[c] != whole[c]]
        return f" ({'; '.join(parts)})" if parts else ""


def _cut(node: Node, unit: int, threshold: float, *, is_above: bool) -> Node:
    """Return the part of a node in which a unit's sum is at least a threshold, or at most it."""
    low, high = (ranges := node.known.ranges.copy())[:2, unit]
    ranges[:2, unit] = (max(low, threshold), high) if is_above else (low, min(high, threshold))
    return node._replace(known=node.known._replace(ranges=ranges), drawn_for={})
