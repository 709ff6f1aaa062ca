"""Reads a claim: the inputs that it is about, what must never happen on them, and both in words."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import permutations, product
from typing import Any

from .curves import LINE
from .document import Damaged, brief, distinct, entries, number, position, spelled, typed
from .domain import Box, Column, Order, Values
from .formula import FALSE, OPEN, Conditions, Formula, number_of
from .model import Model, scores_of
from .symbols import Sum, before_sigmoid, minus, total

_CHANGES = ("ignores", "increasing", "decreasing")


class Claim:
    """Holds the columns, the scores of each model or copy, and the gates of a violation.

    `columns` are those of the domain, then the second copy's own, and then the indicators.
    """

    def __init__(self, document: dict[str, Any], models: Sequence[Model]) -> None:
        listed = [Column.of(entry) for entry in typed(document["domain"], list)]
        self.domain = dict(zip(distinct([column.name for column in listed]), listed, strict=True))
        self.columns, self.formula, self.copies = listed, Formula(), [self.domain]
        self.order: Order | None = None
        self.kind, self.lines, self.readings = document["claim"]["kind"], list[str](), list[str]()
        self._near: Any = document.get("near")
        count = 1 + (
            self.kind == "models" or (self.kind == "never" and len(document["models"]) > 1)
        )
        if len(models) != count or len(typed(document["models"], list)) != count:
            wanted = "two models" if count == 2 else "one model"
            raise Damaged(f"it is about {wanted}, so give just that many")
        self.scores = [
            scores_of(model, entry, self.domain)
            for model, entry in zip(models, document["models"], strict=True)
        ]
        self.readings = [scores.words for scores in self.scores]
        self._gives = cache(self._gives)  # type: ignore[method-assign]
        if self.kind in _CHANGES:
            failures = [self._two_copies(document["claim"], models[0], document["models"][0])]
        else:
            self._require_decision("values" if self.kind == "never" else "classes")
            failures = self._one_copy(document["claim"])
        assumed = [self._assumed(rules) for rules in typed(document.get("assume", []), list)]
        self._violations = [self.formula.all_of(failure, *assumed) for failure in failures]

    def start(self, row: Any, given: Any) -> tuple[Box, int]:
        """Return the box that one proof must cover, and the gate that must not hold in it."""
        box = {column: column.values for column in self.columns}
        if (self._near is None) != (row is None) or (self.kind == "keeps") == (given is None):
            raise ValueError("its row and its class do not fit the claim")
        for name, value in zip(self.domain, row, strict=True) if row is not None else ():
            for copy in self.copies[: 1 if self.kind == "ignores" else 2]:
                box[copy[name]] = _around(copy[name], value, number(self._near.get(name, 0)))
        gate = self._violations[0 if given is None else position(given, self._violations)]
        return self.order.narrowed(box) if self.order else box, gate

    def inequality(self, entry: Any, columns: list[Column], hidden: Any) -> tuple[Sum, bool]:
        """Return one of a certificate's inequalities as a sum, and whether that must pass 0."""

        def term(source: Any) -> Any:
            match source:
                case ["column", at] if columns[position(at, columns)].kind != "category":
                    return number_of(columns[at])
                case ["score", copy, int(at)]:
                    return self.scores[position(copy, self.scores)].sums[at]
                case ["sum", int(at)] if hidden[at][0].function == LINE:
                    return {hidden[at]: 1}
            raise ValueError(f"{brief(source)} is no term")

        terms, constant, is_strict = entries(entry, "terms", "constant", "strict")
        weighted = [(number(weight), term(source)) for weight, source in terms]
        return total([*weighted, (number(constant), 1)]), typed(is_strict, bool)

    def _one_copy(self, claim: Any) -> list[int]:
        formula, first, last = self.formula, self.scores[0], self.scores[-1]
        outputs = [each for scores in self.scores for each in scores.sums.values()]
        conditions = Conditions(
            formula, self.domain, dict(enumerate(outputs * (self.kind == "never")))
        )
        if self.kind == "keeps":
            entries(claim, "kind")
            self.lines.append("the model gives the class that is listed with the row")
            others = ([b for b in first.sums if b != a] for a in range(len(first.classes)))
            return [formula.any_of(*(self._gives(0, b) for b in some)) for some in others]
        if self.kind == "models":
            listed = entries(claim, "kind", "forbidden")[1]
            pairs = [(position(a, first.classes), position(b, last.classes)) for a, b in listed]
            named = [(first.classes[a], last.classes[b]) for a, b in pairs]
            if {*named} == {(a, b) for a, b in product(first.classes, last.classes) if a != b}:
                self.lines.append("the two models give the same class")
            else:
                words = ", or ".join(f"{a} and {b}" for a, b in named) or "no class"
                self.lines.append(f"the first and the second model never give {words}")
            return [formula.any_of(*(self._give_pair(a, b) for a, b in pairs))]
        if self.kind == "never":
            gate, words = conditions.read(entries(claim, "kind", "condition")[1])
            gate, lines = formula.all_of(gate, *conditions.ties), [words]
            self.lines.append("this never holds:")
        elif self.kind == "rules":
            gate, lines = conditions.rules(entries(claim, "kind", "rules")[1], self._other_class)
            self.lines.append("the model gives a class that these rules allow:")
        else:
            raise ValueError(f"{brief(self.kind)} is no kind of claim")
        self.lines += [f"  {line}" for line in lines]
        self.columns += conditions.indicators.values()
        return [gate]

    def _other_class(self, leaf: Any) -> tuple[int, str]:
        """Return the gate for a class that a leaf does not list, and in words those it does."""
        classes = self.scores[0].classes
        allowed = [position(at, classes) for at in distinct(leaf)]
        others = [self._gives(0, at) for at in range(len(classes)) if at not in allowed]
        words = " or ".join(classes[at] for at in allowed) or "no class"
        return self.formula.any_of(*others), words if others else "any class"

    def _two_copies(self, claim: Any, model: Model, entry: Any) -> int:
        """Return the gate for two inputs whose answers differ in a way that the claim forbids."""
        formula = self.formula
        _, names, tolerance = entries(claim, "kind", "columns", tolerance=None)
        pairs = [(self.domain[name], replace(self.domain[name])) for name in distinct(names)]
        self.columns += [second for _, second in pairs]
        self.copies.append(self.domain | {second.name: second for _, second in pairs})
        self.scores.append(scores_of(model, entry, self.copies[1]))
        is_value = self.scores[0].decision == "value"
        measure = "value" if is_value else "probability"
        self._require_decision("classes" if tolerance is None else measure)
        classes = [] if is_value else self.scores[0].classes
        titles = ", ".join(column.title for column, _ in pairs)
        self.lines.append(_change_in_words(self.kind, titles, classes, tolerance))
        if self.kind == "ignores":
            differ = formula.add(lambda box, *_: _may_differ(box, pairs))
        else:
            ((lower, upper),), (_, _) = pairs, self.scores[0].sums
            self.order = Order(lower, upper, int(lower.kind != "number"))
            if lower.kind == "category":
                raise ValueError(f"{lower.title} is no number")
            rise = minus(number_of(upper), number_of(lower))
            differ = formula.above_zero(minus(rise, self.order.step), strict=not self.order.step)
        # Where both copies range over the same inputs, a rise is a fall with the two swapped.
        signs = {"increasing": [-1], "decreasing": [1]}.get(self.kind, [-1, 1])
        signs = signs[:1] if self._near is None else signs
        if tolerance is None:
            moves = permutations(range(len(classes)), 2)
            changes = [self._give_pair(a, b) for a, b in moves if (1 if b > a else -1) in signs]
            return formula.all_of(differ, formula.any_of(*changes))
        if number(tolerance) < 0:
            raise ValueError("its tolerance is negative")
        # Without a tolerance, any rising measure serves.
        for scores in self.scores if tolerance == 0 and not is_value else ():
            scores.sums[1] = before_sigmoid(minus(scores.sums[1], 0.5))
        rise = minus(self.scores[1].sums[1], self.scores[0].sums[1])
        excesses = [total([(sign, rise), (-1, number(tolerance))]) for sign in signs]
        changes = [formula.above_zero(excess, strict=True) for excess in excesses]
        return formula.all_of(differ, formula.any_of(*changes))

    def _assumed(self, rules: Any) -> int:
        """Return the gate that holds where an assumption does, in each copy."""
        formula, gates = self.formula, []
        for copy in self.copies:
            conditions = Conditions(formula, copy)
            gate, lines = conditions.rules(rules, lambda leaf: conditions.read(typed(leaf, bool)))  # noqa: B023
            self.columns += conditions.indicators.values()
            gates.append(gate)
        self.lines += ["where only those inputs count on which this is true:"]
        self.lines += [f"  {line}" for line in lines]
        return formula.all_of(*gates)

    def _lead(self, copy: int, winner: int, rival: int) -> tuple[Sum, bool]:
        """Return one class's score minus another's, and whether it needs more than a tie to win."""
        order = list(sums := self.scores[copy].sums)
        return minus(sums[winner], sums[rival]), order.index(rival) < order.index(winner)

    def _gives(self, copy: int, winner: int) -> int:
        leads = [self._lead(copy, winner, r) for r in self.scores[copy].sums if r != winner]
        return self.formula.all_of(*(self.formula.above_zero(f, strict=s) for f, s in leads))

    def _give_pair(self, one: int, other: int) -> int:
        """Return the gate for two classes, together with the sum of their leads that follows."""
        gates = [self._gives(0, one), self._gives(1, other)]
        if one != other and all({one, other} <= scores.sums.keys() for scores in self.scores):
            leads, strict = zip(self._lead(0, one, other), self._lead(1, other, one), strict=True)
            both = total((1, lead) for lead in leads)
            gates.append(self.formula.above_zero(both, strict=any(strict)))
        return self.formula.all_of(*gates)

    def _require_decision(self, wanted: str) -> None:
        for decision in (scores.decision for scores in self.scores):
            kind = decision if decision in ("values", "value", "probability") else "classes"
            if kind != wanted:
                raise ValueError(f"the decision {spelled(decision)} does not fit the claim")


def _around(column: Column, value: Any, distance: float) -> Values:
    """Return the column's values within a distance of a row's value, which must be one of them."""
    if value is None or column.kind == "category":
        return Values(states=frozenset([column.states.index(value)]))
    own = column.where("=", value := number(value))
    if distance < 0 or not (own & column.values).count:
        raise ValueError(f"{column.title} = {spelled(value)} lies outside of the domain")
    return column.between(value - distance, value + distance) & column.values


def _may_differ(box: Box, pairs: list[tuple[Column, Column]]) -> int:
    is_same = all(box[a].count == box[b].count == (box[a] & box[b]).count == 1 for a, b in pairs)
    return FALSE if is_same else OPEN


def _change_in_words(kind: str, columns: str, classes: list[str], tolerance: Any) -> str:
    change = f"{'changing' if kind == 'ignores' else 'raising'} only {columns} never"
    if tolerance is not None:
        verb = {"ignores": "moves", "increasing": "lowers", "decreasing": "raises"}[kind]
        by = f" by more than {spelled(tolerance)}" if tolerance else ""
        measure = f"probability of {classes[1]}" if classes else "value"
        return f"{change} {verb} the model's {measure}{by}"
    if kind == "ignores":
        return f"{change} changes the model's answer"
    before, after = reversed(classes) if kind == "increasing" else classes
    return f"{change} turns the model's answer from {before} to {after}"
