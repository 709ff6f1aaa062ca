"""Numbers the units that a claim depends on, and holds their sums as matrices.

The units are those of the columns, the outputs of trees, the hidden units, and the inequalities.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import zip_longest
from typing import Any

import numpy as np

from .claim import Claim
from .curves import LINE, RELU, SHAPES, Curve
from .document import Rejected, Unreadable, typed
from .domain import Box, Column
from .leaves import Leaves
from .symbols import NUMBER, ONE, Layer, Sum, Unit
from .trees import Forest


@dataclass(frozen=True, eq=False)
class Block:
    """Holds a layer's units, whose sums are over the earlier units `sources`.

    The block `before`, its twin, is of the same shape at the same place in the first copy or model.
    `twins` has the twin of each unit that only holds its sum.
    """

    layer: Layer
    units: slice
    numbers: dict[Unit, int]
    before: "Block | None"
    twins: dict[int, int]

    @property
    def curve(self) -> Curve:
        return self.layer.function

    @property
    def twin(self) -> slice | None:
        return self.before.units if self.before else None

    @cached_property
    def factors(self) -> Any:
        """Return the two units that each product multiplies, as two rows with the lower first."""
        return np.array([sorted(map(self.numbers.__getitem__, form)) for form in self.layer.sums]).T

    @cached_property
    def twin_factors(self) -> Any:
        """Return the factors of each product's twin, or -1 unless those are its factors' twins."""
        own = np.array([[self.twins.get(unit, -1) for unit in row] for row in self.factors])
        return np.where(self.before is not None and (own == self.before.factors).all(0), own, -1)

    @cached_property
    def owners(self) -> set[Any]:
        """Return the layers and the columns that its sums read, also by way of trees."""
        units = {unit for form in self.layer.sums for unit in form}
        return {c for o, at in units for c in (o.columns[at] if isinstance(o, Forest) else [o])}

    @cached_property
    def sources(self) -> slice:
        used = [self.numbers[unit] for form in self.layer.sums for unit in form if unit != ONE]
        return slice(min(used, default=0), max(used, default=0) + 1)

    @cached_property
    def exact(self) -> tuple[Any, Any]:
        """Return the weights by unit and source, and the biases, as fractions."""
        sums, first = self.layer.sums, self.sources.start
        weights = np.zeros((len(sums), self.sources.stop - first), object)
        for row, form in zip(weights, sums, strict=True):
            for unit in form.keys() - {ONE}:
                row[self.numbers[unit] - first] = form[unit]
        return weights, np.array([form.get(ONE, Fraction(0)) for form in sums], object)

    @cached_property
    def rounded(self) -> tuple[Any, Any]:
        """Return the same as the nearest floats."""
        return self.exact[0].astype(np.float64), self.exact[1].astype(np.float64)


class Network:
    """Holds the blocks in the order of their units. The layers of two copies are taken in turns."""

    def __init__(self, claim: Claim, inequalities: list[Any], tested: Any, *, paired: bool) -> None:
        self.order, self._paired = claim.order, paired
        owners = [_owners(scores.sums.values()) for scores in claim.scores]
        logits = [o for own in owners for o in own if isinstance(o, Column)]
        self._forests = [_in_order(own, Forest) for own in owners]
        of_trees = {u: c for own in self._forests for f in own for u, c in f.tested.items()}
        self.whole = {c: c.values for c in (*claim.columns, *logits, *of_trees.values())}
        self.ordered = self.order.narrowed(self.whole) if self.order else self.whole
        self.numbers: dict[Unit, int] = {}
        for column in self.whole:
            self._number(column, range(NUMBER, len(column.states)))
        self.inputs, self._twins = len(self.numbers), dict[int, int]()
        for forest in (forest for own in self._forests for forest in own):
            self._number(forest, range(forest.votes.shape[1]))
        self.first_hidden, self.blocks = len(self.numbers), list[Block]()
        for layers in zip_longest(*(_in_order(own, Layer) for own in owners)):
            shapes = {layer and (layer.function, len(layer.sums)) for layer in layers}
            for at, layer in enumerate(layers):
                if layer and layer.function.name not in (*SHAPES, "relu", "none", "product"):
                    raise Unreadable("the model has a softmax before its end")
                if layer:
                    self._add(layer, self.blocks[-1] if at and len(shapes) == 1 else None)
        hidden = dict(enumerate(list(self.numbers)[self.first_hidden :]))
        self.tested, self.columns = of_trees, list(claim.columns)
        for unit, at in typed(tested, list):
            column = of_trees.get(hidden.get(typed(unit, int)))
            self.columns += [column] if column and at == len(self.columns) else []
            if not column or dict(enumerate(self.columns)).get(at) != column:
                raise Rejected(f"no tree tests the sum {unit} as the column {at}")
        self.inequalities = [claim.inequality(each, self.columns, hidden) for each in inequalities]
        self._add(Layer(LINE, [form for form, _ in self.inequalities]), None)
        self.size, self.first_inequality = len(self.numbers), self.blocks[-1].units.start
        self.owners = [owner for owner, _ in self.numbers]
        self.is_relu = np.array([getattr(o, "function", None) == RELU for o in self.owners])

    @cached_property
    def cancelling(self) -> Any:
        """Return, by unit, the size of the leaves that it adds up."""
        sizes = self.leaves.sizes if self.leaves else []
        return np.pad(sizes, (self.inputs, self.size - self.first_hidden))

    @cached_property
    def leaves(self) -> Leaves | None:
        if self.inputs == self.first_hidden:
            return None
        return Leaves(self._forests, self.ordered, self.order, self._paired)

    def block_of(self, unit: int) -> Block:
        return next(block for block in self.blocks if unit < block.units.stop)

    def ends(self, box: Box) -> tuple[Any, Any]:
        """Return each input unit's least and largest value where the column has that unit.

        They cross for a state that is ruled out, and for a column without numbers.
        """
        lows, highs = list[float](), list[float]()
        for column, (low, high, states) in box.items():
            lows += [low, *[1.0] * len(column.states)]
            highs += [high, *[at in states for at in range(len(column.states))]]
        return np.array(lows, np.float64), np.array(highs, np.float64)

    @cached_property
    def column_starts(self) -> Any:
        return np.array([self.numbers[column, NUMBER] for column in self.whole])

    def possible_tests(self, lows: Any, highs: Any) -> Any:
        """Tell which of the trees' tests hold for some input between these ends."""
        units, least, most, tests = self._test_parts
        meets = np.maximum(lows[units], least) <= np.minimum(highs[units], most)
        return np.bincount(tests, meets) > 0

    @cached_property
    def _test_parts(self) -> list[Any]:
        """Return each test's range and each of its states as a unit, two ends, and the test."""
        parts = []
        for (column, (low, high, states)), at in self.leaves.tests.items() if self.leaves else ():
            parts.append((self.numbers[column, NUMBER], low, high, at))
            parts += [(self.numbers[column, state], 1, 1, at) for state in states]
        return [np.array([part[at] for part in parts], kind) for at, kind in enumerate("iddi")]

    def _number(self, owner: Any, places: Iterable[int]) -> slice:
        first = len(self.numbers)
        self.numbers |= {(owner, place): at for at, place in enumerate(places, first)}
        return slice(first, len(self.numbers))

    def _add(self, layer: Layer, before: Block | None) -> None:
        units = self._number(layer, range(len(layer.sums)))
        self.blocks.append(Block(layer, units, self.numbers, before, self._twins))
        if before and layer.function == LINE:
            self._twins |= enumerate(range(before.units.start, units.start), units.start)


def _owners(forms: Iterable[Sum]) -> list[Any]:
    """Return the columns, forests and layers that these sums depend on."""
    found, pending = dict[Any, None](), list[Any](forms)
    while pending:
        for owner, _ in pending.pop():
            if owner not in found:
                found[owner] = None
                pending += owner.sums if isinstance(owner, Layer) else []
                pending += [owner.tested] if isinstance(owner, Forest) else []
    return list(found)


def _in_order(owners: Sequence[Any], kind: type) -> list[Any]:
    return sorted((o for o in owners if isinstance(o, kind)), key=lambda owner: owner.serial)
