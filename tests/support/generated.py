"""Seeded rule sets of every shape, rows for them, and a plain interpreter to judge by."""

import operator
import random

import numpy as np
import pandas as pd

from rulescope.logic import conditions as c
from rulescope.logic.features import Boolean, Category, Number, Target
from rulescope.logic.nodes import Leaf, NodeList, Split
from rulescope.logic.rules import Rules

NAMES = [
    "age", "hours per week", 'say "hi"', "it's", "back`tick", "возраст", "年齢", "उम्र",
    "if", "not", "1st",
    "a.b", "x); DROP TABLE t; --", "back\\slash", "two\nlines", "{braces}", "class", "row",
    "<script>", "# hash", "Symbol", "%s?", "orange", "nothing",
]  # fmt: skip
VALUES = [
    "red", "NA", "007", "none", "O'Brien", '5" disk', "Ünï", "北京", "a,b", "\\", "=1+1",
    "tab\there", "None", "nan", "1", "\u202eevil", "😀",
]  # fmt: skip
# The categories of a group differ in letter case, so that a file can still tell them apart.
SIMILAR_VALUES = [
    ["red", "Red"], ["Ünï", "ünï", "ÜNÏ"], ["Москва", "МОСКВА"], ["Straße", "STRASSE"], ["Οδός"],
    ["İl"], ["il", "IL"], ["Diyarbakır"], ["Nižní Lhota [č. 1]*?"], [" padded", "Padded "],
    ["yes"], ["5 µm"], ["ǅep"],
]  # fmt: skip
NUMBERS = [-2.0, -0.5, 0.0, 0.1, 0.2, 0.3, 0.0025, 1.0, 2.0, 3.0, 1e-7, 12345.678, 1e22]
WEIGHTS = [1.0, -1.0, 0.1, 0.2, -0.3, 2.0, 3.0, 0.7]
RELATIONS = {
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
    "=": operator.eq, "!=": operator.ne,
}  # fmt: skip


class Generator:
    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.names = rng.sample(NAMES, len(NAMES))
        self.features = [self.feature(kind) for kind in (0, 0, 1, 2, rng.randrange(3))]
        self.concepts, self.scores = [], []

    def feature(self, kind):
        rng, name = self.rng, self.names.pop()
        or_missing = rng.random() < 0.5
        if kind == 0:
            return Number(name, rng.choice([None, (-1.0, 3.0), (-2.0, 20000.0)]), or_missing)
        if kind == 1:
            values = self.categories()
            return Category(name, values if rng.random() < 0.8 else None, or_missing)
        return Boolean(name, or_missing)

    def categories(self):
        return tuple(self.rng.sample(VALUES, 3))

    def pick(self, *kinds):
        return self.rng.choice([f for f in self.features if isinstance(f, kinds)])

    def condition(self, depth):
        rng = self.rng
        if self.scores and rng.random() < 0.5:
            return self.test_of_scores()
        kind = rng.randrange(14 if depth else 6)
        if kind == 0:
            return c.Flag(self.pick(Boolean).name)
        if kind == 1:
            return c.Missing(self.pick(Number, Boolean, Category).name)
        if kind == 2:
            feature = self.pick(Category)
            values = rng.sample(feature.values or VALUES[:3], rng.randint(1, 2))
            return c.Member(feature.name, tuple(values), rng.random() < 0.5)
        if kind == 3 and self.concepts:
            return c.Concept(rng.choice(self.concepts)[0])
        if kind == 4 and rng.random() < 0.2:
            return c.Constant(rng.random() < 0.5)
        if kind < 6:
            return c.threshold(self.pick(Number).name, *self.comparison())
        if kind == 6:
            return c.Not(self.condition(depth - 1))
        if kind < 9:
            terms = [self.term(depth - 1) for _ in range(rng.randint(1, 4))]
            return c.Compare(tuple(terms), *self.comparison())
        if kind > 11:
            return self.ratio(depth - 1)
        items = tuple(self.condition(depth - 1) for _ in range(rng.randint(2, 3)))
        if kind == 9:
            return c.Count(rng.choice(list(c.QUANTIFIERS)), rng.randint(0, len(items)), items)
        return c.And(items) if kind == 10 else c.Or(items)

    def score(self):
        rng, lines = self.rng, []
        for _ in range(rng.randrange(5)):
            tests = [self.condition(1) for _ in range(rng.randint(1, 3))]
            tests = [test for test in tests if not isinstance(test, c.Constant)]
            side = rng.choice([None, "above", "below"])
            cap = (side, rng.choice(NUMBERS[:10])) if side else ()
            slope = c.Slope(rng.choice(WEIGHTS), self.pick(Number, Boolean).name, *cap)
            lines.append(
                slope if rng.random() < 0.4 else [c.Band(t, rng.choice(WEIGHTS)) for t in tests]
            )
        return c.Score(self.names.pop(), lines, rng.choice([0, *WEIGHTS]))

    def test_of_scores(self):
        rng = self.rng
        score, *others = rng.sample(self.scores, len(self.scores))
        if others and rng.random() < 0.5:
            return c.Highest(score, others, rng.choice([0, 0, 1, 0.1]))
        terms = [c.Term(rng.choice([1, *WEIGHTS]), each) for each in (score, *others[:1])]
        return c.Compare(terms, rng.choice(list(RELATIONS)), rng.choice(NUMBERS[:10]))

    def ratio(self, depth):
        """Either sum may be a plain number, and the divisor may be 0 or negative on a row."""
        rng = self.rng
        sides = [[self.term(depth) for _ in range(rng.randint(1, 2))] for _ in range(2)]
        for side in sides:
            if rng.random() < 0.3:
                side.insert(rng.randint(0, len(side)), rng.choice(WEIGHTS))
        if rng.random() < 0.2:
            sides[rng.randrange(2)] = [rng.choice(WEIGHTS)]
        return c.Ratio(*sides, *self.comparison())

    def comparison(self):
        return self.rng.choice(list(RELATIONS)), self.rng.choice(NUMBERS)

    def term(self, depth):
        source = self.condition(depth)
        if self.rng.random() < 0.7 or isinstance(source, c.Flag | c.Constant):
            source = self.pick(Number, Boolean).name
        return c.Term(self.rng.choice(WEIGHTS), source)

    def rules(self, depth=2, as_scorecard=False):
        rng = self.rng
        for _ in range(rng.randrange(3)):
            self.concepts.append((self.names.pop(), self.condition(depth - 1)))
        classes = rng.choice([(0, 1), (-1, 5, 7), tuple(rng.sample(VALUES, 4))])
        nodes, splits, outcomes = NodeList(), [], classes
        if as_scorecard:
            self.scores, outcomes = (
                [self.score() for _ in range(rng.randint(1, 3))],
                (*classes, None),
            )

        def grow(levels):
            if splits and rng.random() < 0.15:
                return rng.choice(splits)
            if not levels or rng.random() < 0.2:
                return nodes.add(Leaf(rng.choice(outcomes if nodes.nodes else classes)))
            name = self.names.pop() if rng.random() < 0.1 else None
            then, otherwise = grow(rng.randrange(levels)), grow(levels - 1)
            splits.append(nodes.add(Split(self.condition(depth), then, otherwise, name)))
            return splits[-1]

        root = grow(4)
        return Rules(
            tuple(self.features),
            Target(rng.choice(NAMES), classes),
            nodes.rooted_at(root),
            tuple(self.concepts),
            only_within_ranges=rng.random() < 0.15,
        )

    def rows(self, count):
        """With missing values where they are declared, and categories that are not."""

        def value(feature):
            if feature.or_missing and self.rng.random() < 0.2:
                return None
            if isinstance(feature, Category):
                return self.rng.choice([*(feature.values or VALUES[:3]), "never seen"])
            return self.rng.choice(NUMBERS if isinstance(feature, Number) else [True, False])

        return [{f.name: value(f) for f in self.features} for _ in range(count)]


def rules_and_rows(seed, count=40):
    generator = Generator(seed)
    return generator.rules(as_scorecard=seed % 4 == 3), generator.rows(count)


def frame_of(rows):
    return pd.DataFrame(rows, dtype=object)


def holds(condition, row, concepts):
    def inner(item):
        return holds(item, row, concepts)

    match condition:
        case c.Constant(value):
            return value
        case c.Flag(name):
            return bool(row[name])
        case c.Missing(name):
            return row[name] is None
        case c.Member(name, values, excluded):
            return row[name] is not None and (row[name] in values) != excluded
        case c.Concept(name):
            return inner(concepts[name])
        case c.Not(item):
            return not inner(item)
        case c.And(items):
            return all(map(inner, items))
        case c.Or(items):
            return any(map(inner, items))
        case c.Count(quantifier, count, items):
            passed = sum(map(inner, items))
            return {"at least": passed >= count, "at most": passed <= count}.get(
                quantifier, passed == count
            )

    def value(source):
        if not isinstance(source, c.Score):
            return row[source] if isinstance(source, str) else inner(source)
        total = source.base
        for line in source.lines:
            if not isinstance(line, c.Slope):
                total += next((band.points for band in line if inner(band.test)), 0)
            elif (x := row[line.feature]) is not None:
                units = {None: x, "above": max(x - line.knot, 0), "below": max(line.knot - x, 0)}
                total += line.points * units[line.side]
        return total

    def added(summands):
        total = 0.0
        for each in summands:
            weight, source = each if isinstance(each, c.Term) else (each, c.TRUE)
            total += weight * value(source)
        return total

    if isinstance(condition, c.Highest):
        return all(value(condition.score) - value(o) >= condition.margin for o in condition.others)

    if any(isinstance(source, str) and row[source] is None for _, source in condition.terms):
        return False
    compared = RELATIONS[condition.relation]
    if isinstance(condition, c.Compare):
        return compared(added(condition.terms), condition.bound)
    divisor = added(condition.divisor)
    return divisor != 0 and compared(added(condition.dividend) / divisor, condition.bound)


def plain_predict(rules, row):
    row = {name: None if cell == "" else cell for name, cell in row.items()}
    for feature in rules.features if rules.only_within_ranges else ():
        bounds, value = getattr(feature, "range", None), row[feature.name]
        if bounds and value is not None and not bounds[0] <= value <= bounds[1]:
            return None
    node = rules.nodes[0]
    while isinstance(node, Split):
        passed = holds(node.test, row, dict(rules.concepts))
        node = rules.nodes[node.then if passed else node.otherwise]
    return node.label


class AwkwardGenerator(Generator):
    """Also gives Booleans in brackets, float32 values, and categories that are written loosely."""

    def categories(self):
        groups = self.rng.sample(SIMILAR_VALUES, 3)
        similar = [
            v for some in groups for v in self.rng.sample(some, self.rng.randint(1, len(some)))
        ]
        return tuple(dict.fromkeys([*similar, self.rng.choice(VALUES)]))

    def condition(self, depth):
        if self.rng.random() < 0.7:
            return super().condition(depth)
        feature = self.pick(Category)
        values = self.rng.sample(feature.values or VALUES[:3], self.rng.randint(1, 3))
        return c.Member(feature.name, tuple(values), self.rng.random() < 0.5)

    def retyped(self, text):
        """Return the text in another letter case, with other outer spaces, or both."""

        def mixed(text):
            return "".join(self.rng.choice([char.lower(), char.upper()]) for char in text)

        text = self.rng.choice([str, str.upper, str.lower, str.swapcase, mixed])(text)
        return self.rng.choice([text, text, f"  {text}", f"{text} "])

    def term(self, depth):
        if self.rng.random() < 0.2:
            return c.Term(self.rng.choice(WEIGHTS), c.Flag(self.pick(Boolean).name))
        return super().term(depth)

    def rows(self, count):
        """The first feature holds only float32 values, widened to Python floats."""
        rows, narrow = super().rows(count), self.features[0].name
        for row in rows:
            if row[narrow] is not None:
                row[narrow] = float(np.float32(row[narrow]))
            for name, value in row.items():
                if isinstance(value, str) and self.rng.random() < 0.6:
                    row[name] = self.retyped(value)
        return rows


def awkward_rules_and_rows(seed, count=40):
    generator = AwkwardGenerator(seed)
    return generator.rules(), generator.rows(count)
