"""Joins the graphs of one or two models into one row of units over a query's columns."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, Indices
from ..core.streams import Stream
from ..logic.features import Number
from ..models.curves import Curve, Unknown
from ..models.forest import Forest
from ..models.graph import FLOAT32_EPSILON, Graph, Step, UnreadableModel
from ..models.matrices import dense, entries_of
from ..models.model import GraphScores, Model
from ..models.points import to_frame
from ..models.tabulating import Table, table_of
from .domain import Domain
from .forests import Order, columns_of, joined_forest, paired, trees_of
from .search.arrays import LINE, NONE, PRODUCT, RELU, Curves, Hidden, Trees

_FUNCTIONS = {"relu": RELU, "none": LINE, "product": PRODUCT}
_TIE_SLACK = 1e-9  # of a tested unit's size, so that float64 can meet its tie
_FLOAT32_NOISE = 2.0**-19  # of a score, as a share of the terms that it adds up
_ROWS_FOR_NOISE = 64
_WHOLE_IN_FLOAT32 = 2**24  # beyond it, float32 cannot tell one whole number from the next
_NO_BOUND = 1e50  # the search cannot compute with infinity
_PROVER_ROUNDING = 2e-9  # what the search's own bounds may be forgiven, and as much again


class Part(NamedTuple):
    """Holds a model, its graph with these scores, and the query's column for each feature."""

    model: Model
    scores: GraphScores
    graph: Graph
    columns: Sequence[int]


class Scores(NamedTuple):
    """Holds a graph's outputs as `weights @ units + bias`, over the joined units.

    `classes` are as in `Graph`. The run-time's rounding moves no output by more than its
    `rounding`. A proof that cannot allow for all of that still allows for `slack`.
    """

    weights: Array
    bias: Array
    classes: tuple[int, ...]
    rounding: Array
    slack: float


class Tested(NamedTuple):
    """Holds a column that trees test in the place of a unit, which rounding may move so far."""

    column: int
    unit: int
    rounding: float
    slack: float


class Joined:
    """Numbers the units: the domain's inputs, the trees' outputs, and the layers taken in turns.

    Layers of the same shape at the same place in two graphs become twins. The domain grows by a
    column for each unit that trees test. Two copies share such a column if it is the same in both.
    """

    def __init__(self, domain: Domain, parts: Sequence[Part], order: Order | None = None) -> None:
        self.parts, self.order = parts, order
        domain, self._of_tested = _with_tested_columns(domain, parts)
        forests = [
            (part.graph.forest, [*part.columns, *more])
            for part, more in zip(parts, self._of_tested, strict=True)
            if part.graph.forest
        ]
        self.domain = domain
        self.forest: Forest | None = joined_forest(forests) if forests else None
        self._can_pair = len(forests) == 2 and len({len(each.roots) for each, _ in forests}) == 1
        size, numbers = domain.inputs.size, []
        for *_, graph, columns in parts:
            trees = graph.forest.outputs if graph.forest else 0
            numbers.append(
                np.concatenate([*map(domain.inputs.of, columns), size + np.arange(trees)])
            )
            size += trees
        self.first_hidden, self.layers, twins = size, list[Step](), [NONE] * size
        for layers in zip_longest(*(part.graph.layers for part in parts)):
            placed = []
            for at, layer in enumerate(layers):
                if layer is not None:
                    self.layers.append(_renumbered(layer, numbers[at]))
                    placed.append(len(twins) + np.arange(len(layer.bias)))
                    numbers[at] = np.append(numbers[at], placed[-1])
                    twins += [NONE] * len(layer.bias)
            if (
                len(placed) == 2
                and len(placed[0]) == len(placed[1])
                and layers[0].function == layers[1].function
            ):
                twins[placed[0][0] :] = [*placed[1], *placed[0]]
        self._twins, self.size = twins, len(twins)
        self.scores = [
            self._scores(part, units) for part, units in zip(parts, numbers, strict=True)
        ]
        self._numbers, tested = numbers, dict[int, Tested]()
        for part, units, columns in zip(parts, numbers, self._of_tested, strict=True):
            for unit, column in zip(part.graph.tested, columns, strict=True):
                slack = _TIE_SLACK * float(abs(domain.ends[:, column]).max())
                own = Tested(column, int(units[unit]), _rounding_of(part.graph, unit), slack)
                tested.setdefault(column, own)
        self.tested = list(tested.values())

    @property
    def unknown_steps(self) -> list[str]:
        """Return the names of the steps whose values no bound knows."""
        return [s.function.parameters[0] for s in self.layers if isinstance(s.function, Unknown)]

    def tested_entries(self) -> list[list[int]]:
        """Return each tested unit, by its number among the hidden ones, with its column."""
        return [
            [int(units[unit]) - self.first_hidden, column]
            for part, units, columns in zip(self.parts, self._numbers, self._of_tested, strict=True)
            for unit, column in zip(part.graph.tested, columns, strict=True)
        ]

    @property
    def layer_sizes(self) -> list[int]:
        return [len(layer.bias) for layer in self.layers]

    def settles_ties(self, *, as_run: bool) -> bool:
        """Tell whether one run of the model speaks for a box in which its scores stay the same.

        That is so for trees. A network's scores may stay the same only over the reals.
        """
        as_run |= any(scores.slack == np.inf for scores in self.scores)
        return not (as_run and self.layers)

    @cached_property
    def trees(self) -> Trees:
        """Return the trees as the search reads them. Two at the same place become their product."""
        trees = trees_of(self.forest)
        if not (self.forest and self._can_pair):
            return trees
        columns = columns_of(self.domain, self.order, self.forest.tests)
        return paired(trees, columns, self.domain, self.order)

    @property
    def is_paired(self) -> bool:
        return self.forest is not None and len(self.trees.roots) < len(self.forest.roots)

    @cached_property
    def hidden(self) -> Hidden:
        """Return the layers as the search reads them."""
        functions, first, last, widths = np.zeros((4, self.size), np.int64)
        bias, weights, sources = np.zeros(self.size), [np.empty(0)], [np.empty(0, np.int32)]
        ends, tables = np.repeat([[-np.inf], [np.inf]], self.size, axis=1), self._tables()
        starts = self.first_hidden + np.cumsum([0, *self.layer_sizes], dtype=np.int64)
        is_sparse = np.zeros(len(self.layers), np.bool_)
        for at, layer in enumerate(self.layers):
            units, name = slice(*starts[at : at + 2]), layer.function.name
            functions[units] = _FUNCTIONS.get(name) or list(tables).index(layer.function)
            if functions[units.start] == PRODUCT:
                first[units], last[units] = np.sort(layer.factors, axis=0) + np.array([[0], [1]])
                continue
            low, high = layer.sources.min(), layer.sources.max() + 1
            first[units], last[units], widths[units], bias[units] = (
                low,
                high,
                high - low,
                layer.bias,
            )
            if functions[units.start] != RELU:
                ends[:, units] = layer.ends
            is_sparse[at] = not isinstance(layer.weights, np.ndarray)
            if is_sparse[at]:
                rows, columns, values = entries_of(layer.weights)
                widths[units] = np.bincount(columns, minlength=len(layer.bias))
                sources.append(layer.sources[rows].astype(np.int32))
            else:
                values = np.zeros((len(layer.bias), high - low))
                values[:, layer.sources - low] = layer.weights.T
                sources.append(np.zeros(values.size, np.int32))
            weights.append(values.ravel())
        tested = [[self.domain.inputs.starts[each.column], each.unit] for each in self.tested]
        return Hidden(
            self.first_hidden,
            starts,
            is_sparse,
            functions,
            first,
            last,
            np.append(0, np.cumsum(widths)),
            np.concatenate(sources) if is_sparse.any() else sources[0],
            np.concatenate(weights),
            bias,
            np.array(self._twins, np.int64),
            ends,
            _end_to_end(list(tables.values())),
            np.ascontiguousarray(np.array(tested, np.int64).reshape(-1, 2).T),
            max((part.graph.passes for part in self.parts), default=1),
        )

    def _tables(self) -> dict[Curve, Table]:
        """Return a table for each curve, over the sums of all layers that have it."""
        ranges: dict[Curve, list[Array]] = {}
        for layer in self.layers:
            if layer.function.name not in _FUNCTIONS and layer.ends is not None:
                ranges.setdefault(layer.function, []).append(layer.ends)
        tables = {}
        for curve, ends in ranges.items():
            low, high = np.hstack(ends)
            if (table := table_of(curve, float(low.min()), float(high.max()))) is None:
                raise UnreadableModel(f"it takes {curve.name} of numbers on both sides of a pole")
            tables[curve] = table
        return tables

    def _scores(self, part: Part, units: Indices) -> Scores:
        graph, output = part.graph, part.graph.output
        weights = np.zeros((len(output.bias), self.size))
        weights[:, units[output.sources]] = dense(output.weights).T
        rounding = np.minimum(graph.rounding, _NO_BOUND) + _PROVER_ROUNDING
        return Scores(weights, output.bias, graph.classes, rounding, self._slack(part))

    def _slack(self, part: Part) -> float:
        """Return all of the rounding if the cast to float32 merges whole numbers.

        Otherwise estimate it, unless real numbers go into the model's sums, since then the inputs
        on which it matters are too many to run.
        """
        graph, columns = part.graph, part.columns
        low, high = self.domain.ends[:, columns]
        summed = sorted(graph.summed_columns)
        is_large = np.maximum(-low, high)[summed] > _WHOLE_IN_FLOAT32
        if graph.epsilon == FLOAT32_EPSILON and is_large.any():
            return np.inf
        if (self.domain.is_real[list(columns)] & (low < high))[summed].any():
            return 0.0
        points = self.domain.sample(_ROWS_FOR_NOISE, Stream.PROOF.rng(0))[:, columns]
        sizes = abs(graph.units(to_frame(points, graph.inputs.features))).max(axis=0)
        if forest := graph.forest:  # its outputs are sums too, whose terms may cancel
            largest = forest.largest_leaves.sum(axis=0)
            sizes[graph.inputs.size : graph.inputs.size + forest.outputs] = largest
        terms = sizes[graph.output.sources] @ abs(graph.output.weights) + abs(graph.output.bias)
        return float(_FLOAT32_NOISE * max(terms.max(), 1.0))


def _renumbered(layer: Step, numbers: Indices) -> Step:
    return replace(layer, sources=numbers[layer.sources])


def _with_tested_columns(domain: Domain, parts: Sequence[Part]) -> tuple[Domain, list[list[int]]]:
    """Return the domain with a column for each tested unit, and those columns for each part."""
    features, columns = list(domain.features), list[list[int]]()
    for part in parts:
        graph, own = part.graph, list[int]()
        changes = np.ones(graph.starts[-1], np.bool_)
        if columns and graph.tested and graph is parts[0].graph:
            pairs = enumerate(zip(part.columns, parts[0].columns, strict=True))
            changes = graph.depending_on([at for at, (one, other) in pairs if one != other])
        for place, unit in enumerate(graph.tested):
            own.append(len(features) if changes[unit] else columns[0][place])
            layer, at = graph.layer_of(unit)
            if changes[unit] and layer.ends is not None:
                low, high = layer.ends[:, at].tolist()
                reach = min(_rounding_of(graph, unit), high - low)
                features.append(Number("", (low - reach, high + reach)))
        columns.append(own)
    return Domain(tuple(features)) if any(columns) else domain, columns


def _rounding_of(graph: Graph, unit: int) -> float:
    layer, at = graph.layer_of(unit)
    epsilons = float(np.asarray(layer.rounding)[at])
    return min(graph.epsilon * epsilons, _NO_BOUND) if epsilons == epsilons else _NO_BOUND


def _end_to_end(tables: Sequence[Table]) -> Curves:
    """Join tables into the flat arrays that the search reads."""
    firsts = np.cumsum([0, *(len(table.knots) for table in tables)])
    pieces = [
        first + np.array([table.starts, np.append(table.starts[1:], len(table.knots) - 1)])
        for first, table in zip(firsts, tables, strict=False)
    ]
    starts, ends = np.hstack([np.empty((2, 0), np.int64), *pieces])
    return Curves(
        np.cumsum([0, *(len(table.starts) for table in tables)]),
        starts.copy(),
        ends.copy(),
        np.concatenate([[], *(table.turns for table in tables)]),
        np.ascontiguousarray(np.hstack([np.empty((2, 0)), *(table.errors for table in tables)])),
        np.concatenate([[], *(table.knots for table in tables)]),
        np.concatenate([[], *(table.values for table in tables)]),
        np.ascontiguousarray(
            np.hstack([np.empty((2, 0)), *(np.pad(t.slopes, [(0, 0), (0, 1)]) for t in tables)])
        ),
    )
