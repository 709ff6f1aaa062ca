"""Claims about two inputs that differ only in some columns: fairness and monotonicity."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import islice, permutations, product
from typing import Literal as OneOf

import numpy as np
import pandas as pd

from ...core.arrays import Array, Mask
from ...core.errors import OptionError, listing
from ...logic.features import Label
from ...logic.frames import match_columns
from ...logic.rules import Rules
from ...logic.spelling import spell_label
from ...models.forest import ColumnTest
from ...models.interpretation import positive_position
from ...models.model import GraphScores, Model
from ...models.points import to_matrix
from ..certificates.entries import Entry
from ..domain import Domain
from ..forests import Order
from ..formula import Formula, Inequality, Literal, Score, negated
from ..joining import Joined
from ..query import Query, label_at, predictions
from .setting import Setting
from .sides import how_read

Kind = OneOf["ignores", "increasing", "decreasing"]

_OPPOSITES: dict[Kind, Kind] = {
    "ignores": "ignores",
    "increasing": "decreasing",
    "decreasing": "increasing",
}
_MOST_TRIES = 64  # of other values for one row
_MOST_CASES = 64  # values of a column that are told apart before any bound


def _query(kind: Kind, setting: Setting) -> Query:
    """State the claim that the option `kind` makes about its columns."""
    (name, model), domain, options = setting.model, setting.domain, setting.options
    names = match_columns(
        dict.fromkeys([options[kind]] if isinstance(options[kind], str) else options[kind]),
        [*domain.names, *setting.other_columns],
        needed_by=f"--{kind} among the model's inputs",
    )
    if kind != "ignores" and len(names) > 1:
        raise OptionError(f"--{kind} takes one column")
    classes, tolerance = model.target.classes, options["tolerance"]
    positive = positive_position(options["positive"], classes) if len(classes) == 2 else 1
    change, effect = _in_words(kind, name, names, classes[:: 1 if positive else -1], tolerance)
    stated = TwoCopies(
        model,
        f"{change} never {effect}",
        domain,
        kind,
        [domain.names.index(each) for each in names if each in domain.names],
        tolerance=tolerance,
        assumptions=setting.assumptions(domain),
        is_symmetric=setting.near is None,
        positive=positive,
    )
    stated.text += setting.where + setting.assumed
    stated.failure, stated.notes = f"{change} {effect}", (how_read(name, model),)
    if kind != "ignores" and options["positive"] is None and str in map(type, classes):
        stated.notes += (f"The positive class is {spell_label(classes[-1])}; see --positive.",)
    if not stated.varied:
        stated.evident = f"{listing(names)} is not among the columns that the model takes"
    return stated


ignores, increasing, decreasing = (partial(_query, kind) for kind in _OPPOSITES)


class TwoCopies(Query):
    """Fails where changing the varied columns changes the class in a way that the kind forbids.

    Under "increasing" and "decreasing" the second copy has the larger value. With a `tolerance`,
    it is the probability of the class at `positive` that must not move by more than that. A
    regressor's value is held to it likewise. If the search `is_symmetric`, both copies range over
    the same inputs, so one direction stands for both.

    The attribute `kind` is about the second class, and so is the opposite if the first is positive.
    """

    def __init__(
        self,
        model: Model,
        text: str,
        domain: Domain,
        kind: Kind,
        varied: Sequence[int],
        *,
        tolerance: float | None,
        assumptions: Sequence[Rules] = (),
        is_symmetric: bool = True,
        positive: int = 1,
    ) -> None:
        self.is_about_values = model.target.is_number
        if self.is_about_values:
            tolerance = tolerance or 0
        self._model, self._tolerance, self._positive = model, tolerance, positive
        self.kind = kind if positive else _OPPOSITES[kind]
        self._is_symmetric = is_symmetric
        self._scores: GraphScores = "classes"
        if tolerance is not None:  # where nothing is tolerated, any rising measure serves
            self._scores = "probability" if tolerance or self.is_about_values else "logit"
        classes, names = model.target.classes, [domain.names[at] for at in varied]
        if len(classes) not in (0, 2) and (kind != "ignores" or tolerance is not None):
            option = "tolerance" if kind == "ignores" else kind
            raise OptionError(f"--{option} is for two classes, and the model has {len(classes)}")
        if kind != "ignores" and domain.is_category[list(varied)].any():
            raise OptionError(
                f"{names[0]!r} is a category, which has no order; --ignores takes those"
            )
        super().__init__(domain, text, [model], assumptions=assumptions, varied=varied)

    def fails_on(self, copies: list[pd.DataFrame]) -> Mask:
        if (fails := self.applies(copies).copy()).any():
            before, after = (self._measured(frame[fails]) for frame in copies)
            rise = before - after if self.kind == "increasing" else after - before
            fails[fails] = (abs(rise) if self.kind == "ignores" else rise) > (self._tolerance or 0)
        return fails

    def _measured(self, frame: pd.DataFrame) -> Array:
        """Return what the claim compares. A row repeats for each value tried, and is run once."""
        bits = to_matrix(frame, self.domain.features).view(np.int64)
        is_new = np.append(True, (bits[1:] != bits[:-1]).any(axis=1))
        measure = (
            partial(predictions, self._model) if self._tolerance is None else self._probabilities
        )
        values = measure(frame[is_new].reset_index(drop=True))
        return np.asarray(values[is_new.cumsum() - 1], np.float64)

    def applies(self, copies: list[pd.DataFrame]) -> Mask:
        if not (features := [self.domain.features[at] for at in self.varied]):
            return super().applies(copies)
        one, other = (to_matrix(frame, features) for frame in copies)
        differs = (one != other) & ~(np.isnan(one) & np.isnan(other))
        return np.asarray((differs if self.kind == "ignores" else one < other).any(axis=1))

    def scope(self) -> tuple[Formula, Literal]:
        if not self.varied:
            return super().scope()
        formula = Formula(Joined(self.searched, [], order := self._order))
        if order is not None:
            return formula, self._inputs_differ(formula, order)
        pairs = zip(self.varied, self.copy_columns[1][self.varied].tolist(), strict=True)
        return formula, formula.any_of(*(_differ_exactly(formula, *pair) for pair in pairs))

    def rows_in_scope(self, rows: Array) -> Mask:
        has_order = self.kind == "ignores" or ~np.isnan(rows[:, self.varied[0]])
        return np.asarray(self.admits(np.hstack([rows, rows[:, self.varied]])) & has_order)

    def answers(self, copies: list[pd.DataFrame]) -> dict[str, Label | None]:
        def answer(frame: pd.DataFrame) -> Label | None:
            if self.is_about_values:
                return f"{self._probabilities(frame)[0]:.9g}"
            return label_at(self._model.target.classes, predictions(self._model, frame)[0])

        return dict(zip(("this input", "the other"), map(answer, copies), strict=True))

    def probabilities(self, copies: list[pd.DataFrame]) -> tuple[float, ...]:
        """Return each copy's probability of the positive class, if the claim is about those."""
        if self._tolerance is None:
            return ()
        seconds = (float(self._probabilities(frame)[0]) for frame in copies)
        return tuple(second if self._positive else 1 - second for second in seconds)

    @property
    def measure(self) -> str:
        """Return the name of what the claim compares."""
        if self._tolerance is None or self.is_about_values:
            return "value" if self.is_about_values else "answer"
        return f"chance of {spell_label(self._model.target.classes[self._positive])}"

    @property
    def worse_outcome(self) -> str | None:
        """Return words for the lower of two outcomes, if outcomes have an order."""
        classes = self._model.target.classes
        if self._tolerance is not None:
            return f"the lower {self.measure}"
        return spell_label(classes[1 - self._positive]) if len(classes) == 2 else None

    def is_first_worse(self, points: Array) -> Mask:
        """Tell for which counterexamples the first copy has the `worse_outcome`."""
        first, second = map(self._measured, self.copies(points))
        return np.asarray(first < second if self._positive else first > second)

    @cached_property
    def other_values(self) -> Array:
        most = round(_MOST_TRIES ** (1 / len(self.varied)))
        grids = [self._grid(column, most) for column in self.varied]
        return np.array(list(islice(product(*grids), 4 * _MOST_TRIES)))

    def pairs(self, rows: Array, others: Array) -> Array:
        """Pair each row with other values of the varied columns, with the larger one second."""
        points = super().pairs(rows, others)
        if self.kind != "ignores":
            points[:, [self.varied[0], -1]] = np.sort(points[:, [self.varied[0], -1]], axis=1)
        return points

    def violations(self) -> Iterator[tuple[Formula, Literal]]:
        formula = Formula(self._joined)
        differ = self._inputs_differ(formula, self._order), self._outputs_differ(formula)
        yield formula, formula.all_of(*differ)

    @cached_property
    def _joined(self) -> Joined:
        first = self.part(self._model, self._scores)
        second = first._replace(columns=self.copy_columns[1][first.columns].tolist())
        self.unread = not {first.columns[at] for at in first.graph.read_columns} & set(self.varied)
        return Joined(self.searched, [first, second], self._order)

    def claim_entry(self) -> Entry:
        entry = {"kind": self.kind, "columns": [self.domain.names[at] for at in self.varied]}
        return entry if self._tolerance is None else entry | {"tolerance": float(self._tolerance)}

    @property
    def _order(self) -> Order | None:
        if self.kind == "ignores":
            return None
        column = self.varied[0]
        return Order(column, len(self.domain.features), 0 if self.domain.is_real[column] else 1)

    def _inputs_differ(self, formula: Formula, order: Order | None) -> Literal:
        if order is not None:
            present = (negated(formula.is_missing(column)) for column in (order.lower, order.upper))
            rise = Inequality(((1, order.upper), (-1, order.lower)), -order.step, not order.step)
            return formula.all_of(*present, formula.above_zero(rise))
        pairs = zip(self.varied, self.copy_columns[1][self.varied].tolist(), strict=True)
        return formula.any_of(*(_differ(formula, one, other) for one, other in pairs))

    def _outputs_differ(self, formula: Formula) -> Literal:
        first = formula.joined.scores[0]
        may_fall = self.kind != "decreasing"
        may_rise = self.kind == "decreasing" or (self.kind == "ignores" and not self._is_symmetric)
        if self._tolerance is None:
            pairs = [
                (a, b)
                for a, b in permutations(sorted(first.classes), 2)
                if (may_fall if a > b else may_rise)
            ]
            return formula.any_of(*(formula.give_pair(a, b) for a, b in pairs))
        signs = [sign for sign, is_forbidden in ((-1, may_fall), (1, may_rise)) if is_forbidden]
        slack = first.slack if self._tolerance else 0
        moves = [
            Inequality(((s, Score(1, 1)), (-s, Score(0, 1))), -float(self._tolerance), strict=True)
            for s in signs
        ]
        return formula.any_of(*(formula.above_zero(move, slack) for move in moves))

    def _probabilities(self, frame: pd.DataFrame) -> Array:
        return self._model.probabilities(frame[[feature.name for feature in self._model.features]])

    def _grid(self, column: int, most: int) -> list[float]:
        """Return the column's values, or `most` of them that are evenly spread."""
        low, high = self.domain.ends[:, column]
        values = np.linspace(low, high, max(2, most)) if low <= high else np.empty(0)
        values = np.unique(values if self.domain.is_real[column] else values.round())
        return [*values, np.nan] if self.domain.may_be_missing[column] else list(values)


def _differ(formula: Formula, one: int, other: int) -> Literal:
    """Return a literal that holds wherever two copies of a column differ, in cases if few."""
    domain = formula.domain
    low, high = domain.ends[:, one]
    is_many = low < high and (domain.is_real[one] or high - low >= _MOST_CASES)
    return formula.all_of() if is_many else _differ_by_cases(formula, one, other)


def _differ_exactly(formula: Formula, one: int, other: int) -> Literal:
    """Return the literal that holds just where two copies of a column differ."""
    if formula.domain.is_category[one]:
        return _differ_by_cases(formula, one, other)
    cases = []
    for larger, less in ((one, other), (other, one)):
        is_larger = formula.above_zero(Inequality(((1, larger), (-1, less)), 0, strict=True))
        is_more = formula.any_of(formula.is_missing(less), is_larger)
        cases.append(formula.all_of(negated(formula.is_missing(larger)), is_more))
    return formula.any_of(*cases)


def _differ_by_cases(formula: Formula, one: int, other: int) -> Literal:
    domain = formula.domain
    low, high = domain.ends[:, one]

    def equals(column: int, value: float) -> Literal:
        if domain.is_category[column]:
            return formula.test(ColumnTest(column, categories=frozenset([int(value)])))
        below = formula.test(ColumnTest(column, np.nextafter(value, -np.inf)))
        return formula.all_of(formula.test(ColumnTest(column, value)), negated(below))

    cases = [
        (equals(one, value), equals(other, value)) for value in np.arange(low, high + 0.5).tolist()
    ]
    cases.append((formula.is_missing(one), formula.is_missing(other)))
    return formula.any_of(*(formula.all_of(first, negated(second)) for first, second in cases))


def _in_words(
    kind: Kind,
    model: str,
    columns: Sequence[str],
    classes: Sequence[Label],
    tolerance: float | None,
) -> tuple[str, str]:
    """Return the change, and what it must never do. The positive one of two `classes` is last."""
    change = (
        f"{'changing' if kind == 'ignores' else 'raising'} only {listing(columns, len(columns))}"
    )
    if tolerance is not None or not classes:
        verb = {"ignores": "moves", "increasing": "lowers", "decreasing": "raises"}[kind]
        by = f" by more than {tolerance:g}" if tolerance else ""
        if not classes:
            return change, f"{verb} the value of {model}{by}"
        positive = spell_label(classes[-1])
        return change, f"{verb} the probability that {model} gives to {positive}{by}"
    if kind == "ignores":
        return change, f"changes the answer of {model}"
    first, second = spell_label(classes[0]), spell_label(classes[-1])
    before, after = (second, first) if kind == "increasing" else (first, second)
    return change, f"turns the answer of {model} from {before} to {after}"
