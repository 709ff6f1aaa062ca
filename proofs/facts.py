"""Mines the facts that all rows of a table obey, which tell an input that could exist.

A fact is kept only if columns that were drawn apart would break it often, so few hold by chance.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, permutations
from typing import Self

import numpy as np

from ..core.arrays import Array, Mask
from ..core.figures import counted, percent
from ..core.streams import Stream
from ..logic.claims import with_features
from ..logic.conditions import Condition, all_of
from ..logic.evaluate import Evaluator
from ..logic.features import Number
from ..logic.nodes import Split
from ..logic.parser import parse_rules
from ..logic.rules import Rules
from ..logic.spelling import spell_name, spell_number
from ..logic.verdict import spell_input
from ..models.points import to_frame
from .domain import Domain

_EVIDENCE = 8  # rows that would break a fact if its columns were drawn apart
_MOST_COLUMNS, _MOST_OF_A_KIND, _FIRST_ROWS = 200, 150, 256
_FEW_NUMBERS, _FEW_VALUES = 10, 60
_MIXES = 20_000
_LEAST_SHARE_OUT_OF_ORDER = 0.01  # of mixes, as columns in different units seldom cross
_ONE_IN = 5  # rows are set aside, to measure how far such facts carry


@dataclass(frozen=True)
class Facts:
    """Holds a table's rows as points of a domain, and the facts as formulas."""

    domain: Domain
    rows: Array
    formulas: tuple[str, ...]

    @classmethod
    def of(cls, domain: Domain, rows: Array) -> Self:
        """Mine the facts, and leave out each that bars only mixes of columns which another bars."""
        if not len(rows):
            return cls(domain, rows, ())
        miner = _Miner(domain, rows)
        related = cls(domain, rows, tuple(miner.relations()))
        rng = Stream.PROOF.rng(0)
        barred = ~related._by_fact(rng.permuted(rng.choice(rows, _MIXES), axis=0))
        is_kept = np.zeros(len(barred), np.bool_)
        for at in np.argsort(-barred.sum(axis=1), kind="stable"):
            is_kept[at] = not (barred[at] <= barred[is_kept]).all(axis=1).any()
        kept = compress(related.formulas, is_kept)
        return cls(domain, rows, (*miner.values_never_taken(), *kept))

    def __bool__(self) -> bool:
        return bool(self.formulas)

    @property
    def text(self) -> str:
        """All facts as one formula, with a line for each."""
        lines = (f"({each})" if " or " in each else each for each in self.formulas)
        return "\nand ".join(lines) or "true"

    @cached_property
    def rules(self) -> Rules:
        """The rules that give 1 where all facts hold."""
        return Rules.from_formula(self.domain.features, all_of(self._conditions))

    def hold(self, points: Array) -> Mask:
        """Tell which points obey all facts."""
        return np.asarray(self._by_fact(points).all(axis=0))

    def broken_by(self, points: Array) -> str | None:
        """Return the first fact that any of the points breaks."""
        broken = np.flatnonzero(~self._by_fact(points).all(axis=1))
        return self.formulas[broken[0]] if len(broken) else None

    @cached_property
    def admitted(self) -> tuple[float, int]:
        """The share of some set-aside rows that the facts of the others admit, and their number."""
        order = Stream.HOLD_OUT.rng(0).permutation(len(self.rows))
        aside, others = np.split(self.rows[order], [max(1, len(order) // _ONE_IN)])
        return float(Facts.of(self.domain, others).hold(aside).mean()), len(aside)

    def in_words(self, source: str) -> str:
        """Return the sentence that stands before the formula."""
        if not self:
            return f"No fact was found that all rows of {source} obey, beyond their ranges."
        share, rows = self.admitted
        return (
            f"Only inputs count that obey these facts, as all rows of {source} do. Mined without "
            f"{counted(rows, 'set-aside row')}, such facts admit {percent(share)} of those. "
            "You can edit them and give them to --assume:"
        )

    @cached_property
    def _conditions(self) -> list[Condition]:
        features = self.domain.features
        roots = (
            with_features(parse_rules(each, features), features).nodes[0] for each in self.formulas
        )
        return [root.test for root in roots if isinstance(root, Split)]

    def _by_fact(self, points: Array) -> Mask:
        evaluator = Evaluator(to_frame(points, self.domain.features))
        return np.array(list(map(evaluator.holds, self._conditions)), np.bool_).reshape(
            -1, len(points)
        )


def levels_of(cells: Array) -> Array | None:
    """Return the values of a numeric column if they are few, and each is in many rows."""
    values, counts = np.unique(cells[~np.isnan(cells)], return_counts=True)
    return values if 0 < len(values) <= _FEW_NUMBERS and counts.min() >= _EVIDENCE else None


class _Miner:
    """Holds the columns of a table that vary."""

    def __init__(self, domain: Domain, rows: Array) -> None:
        self._domain, self._rows = domain, rows
        is_varied = (np.nan_to_num(rows, nan=np.inf) != np.nan_to_num(rows[0], nan=np.inf)).any(
            axis=0
        )
        varied = np.flatnonzero(is_varied)[:_MOST_COLUMNS].tolist()
        self._cells = {at: np.ascontiguousarray(rows[:, at]) for at in varied}
        self._values = {
            at: np.unique(cells, return_counts=True) for at, cells in self._cells.items()
        }
        self._numbers = [at for at in varied if not domain.is_category[at]]
        self._flags = [at for at in self._numbers if self._values[at][0].tolist() == [0, 1]]

    def relations(self) -> Iterator[str]:
        """Yield the facts about several columns, of which some may follow from others."""
        groups = list(self._one_hot_groups())
        for group in groups:
            is_always = self._rows[:, group].any(axis=1).all()
            yield f"{' + '.join(map(self._name, group))} {'=' if is_always else '<='} 1"
        yield from self._orders()
        strongest = sorted(self._dependencies(groups), key=lambda found: -found[0])
        yield from (formula for _, formula in strongest[:_MOST_OF_A_KIND])

    def values_never_taken(self) -> Iterator[str]:
        for at in self._numbers:
            values, counts = (each[~np.isnan(self._values[at][0])] for each in self._values[at])
            if len(values) < 2 or not isinstance(self._domain.features[at], Number):
                continue
            name, widest = self._name(at), int(np.diff(values).argmax())
            gap = [f"{name} is missing"] if self._domain.may_be_missing[at] else []
            low, high = values[widest : widest + 2].tolist()
            if not self._domain.is_real[at] and high - low == 1:
                continue
            if levels_of(self._cells[at]) is not None:
                yield " or ".join([*(self._equals(at, value) for value in values.tolist()), *gap])
            elif (
                2 * (high - low) > np.ptp(values)
                and counts[widest + 1 :].sum() >= _EVIDENCE <= counts[: widest + 1].sum()
            ):
                sides = f"{name} <= {spell_number(low)}", f"{name} >= {spell_number(high)}"
                yield " or ".join([*sides, *gap])

    def _one_hot_groups(self) -> Iterator[list[int]]:
        """Yield runs of columns of 0 and 1, of which no row has two that are 1."""
        groups, taken = [list[int]()], np.zeros(len(self._rows))
        for at in self._flags:
            if (taken * self._cells[at]).any():
                groups, taken = [*groups, []], 0 * taken
            groups[-1].append(at)
            taken = taken + self._cells[at]
        for group in groups:
            shares = self._rows[:, group].mean(axis=0)
            if len(self._rows) * (shares.sum() ** 2 - shares @ shares) / 2 >= _EVIDENCE:
                yield group

    def _orders(self) -> Iterator[str]:
        cells, first = self._cells, self._rows[:_FIRST_ROWS, self._numbers]
        may_hold = ~(first[:, :, None] > first[:, None]).any(axis=0)
        shuffled = Stream.PROOF.rng(0).permutation(len(self._rows))
        needed = max(_EVIDENCE, _LEAST_SHARE_OUT_OF_ORDER * len(self._rows))
        pairs = {
            (low, high): None
            for low, high in np.array(self._numbers, np.intp)[np.argwhere(may_hold)].tolist()
            if low != high
            and not (cells[low] > cells[high]).any()
            and (cells[low] > cells[high][shuffled]).sum() >= needed
        }
        gapless = [at for at in self._numbers if not self._domain.may_be_missing[at]]
        for low, high in list(pairs):
            if any((low, at) in pairs and (at, high) in pairs for at in gapless):
                del pairs[low, high]  # it follows from two others
        for low, high in list(pairs)[:_MOST_OF_A_KIND]:
            gaps = (f" or {self._name(at)} is missing" for at in (low, high) if at not in gapless)
            yield f"{self._name(low)} <= {self._name(high)}{''.join(gaps)}"

    def _dependencies(self, groups: Sequence[list[int]]) -> Iterator[tuple[float, str]]:
        """Yield the evidence and the fact, where values fix another column or bar its gap."""
        together = {pair for group in groups for pair in permutations(group, 2)}
        columns = np.array(list(self._cells))
        for at in self._cells:
            for own, otherwise in self._parts(at):
                some = self._rows[np.flatnonzero(own)[:_FIRST_ROWS]][:, columns]
                is_level, has_gaps = _are(some, some[0]).all(axis=0), np.isnan(some).any(axis=0)
                is_open = is_level | (~has_gaps & self._domain.may_be_missing[columns])
                for other in columns[is_open].tolist():
                    if other != at and (at, other) not in together:
                        share, then = self._consequence(own, other)
                        if (evidence := own.sum() * share) >= _EVIDENCE:
                            yield evidence, f"{otherwise} or {then}"

    def _parts(self, column: int) -> Iterator[tuple[Mask, str]]:
        """Yield the rows with some values of a column, and the test that all other rows pass."""
        cells, (values, counts) = self._cells[column], self._values[column]
        name, numbers = self._name(column), values[~np.isnan(values)]
        gap = f" or {name} is missing" if len(numbers) < len(values) else ""
        if gap:
            yield np.isnan(cells), f"{name} is not missing"
            yield ~np.isnan(cells), f"{name} is missing"
        if len(numbers) > _FEW_VALUES:
            return
        if self._domain.is_category[column] or counts.min() >= _EVIDENCE:
            for value in numbers.tolist():
                yield cells == value, f"{name} != {self._spelled(column, value)}{gap}"
        if not self._domain.is_category[column] and len(numbers) > 2:
            for value in numbers[:-1].tolist():
                yield cells <= value, f"{name} > {spell_number(value)}{gap}"
                yield cells > value, f"{name} <= {spell_number(value)}{gap}"

    def _consequence(self, rows: Mask, column: int) -> tuple[float, str]:
        """Return what these rows all obey in a column, and the share of all rows that do not."""
        cells, own = self._cells[column], self._cells[column][rows]
        if _are(own, own[0]).all():
            return 1 - float(_are(cells, own[0]).mean()), self._equals(column, float(own[0]))
        share = 0.0 if np.isnan(own).any() else float(np.isnan(cells).mean())
        return share, f"{self._name(column)} is not missing"

    def _equals(self, column: int, value: float) -> str:
        if np.isnan(value):
            return f"{self._name(column)} is missing"
        return f"{self._name(column)} = {self._spelled(column, value)}"

    def _spelled(self, column: int, value: float) -> str:
        categories = getattr(self._domain.features[column], "values", None)
        return spell_input(categories[int(value)] if categories else value)

    def _name(self, column: int) -> str:
        return spell_name(self._domain.names[column])


def _are(cells: Array, value: Array | float) -> Mask:
    return np.asarray((cells == value) | (np.isnan(cells) & np.isnan(value)))
