"""Builds conditions from parse trees, in which sums and tests share one grammar."""

from collections.abc import Iterable
from typing import NamedTuple, cast

import lark

from ..core.errors import RulesError
from ..core.figures import counted
from .conditions import (
    MIRRORED,
    And,
    Band,
    Compare,
    Concept,
    Condition,
    Constant,
    Count,
    Flag,
    Highest,
    Line,
    Member,
    Missing,
    Not,
    Or,
    Quantifier,
    Ratio,
    Relation,
    Score,
    Side,
    Slope,
    Summand,
    Term,
    all_of,
    terms_among,
    weight_of,
)
from .features import Boolean, Category, Feature, Number
from .outcomes import Amount
from .scope import Scope, require_shallow
from .spelling import read_number, unquote
from .syntax import Syntax, pointing_at

_RELATION_SPELLINGS = {"==": "=", "≤": "<=", "≥": ">=", "≠": "!="}
_Sum = tuple[list[Term], float]  # the terms, and the constant
_MISPLACED_RATIO = (
    "a ratio must stand alone and be compared with a number, as in 12 * (a + b) / c > 0.5; "
    "in a sum, write a / 4 as 0.25 * a"
)


class _Quotient(NamedTuple):
    """Holds one side of a comparison that divides, and has a feature in it."""

    dividend: tuple[Summand, ...]
    divisor: tuple[Summand, ...]


class _BracketedName(lark.Token):
    """Marks a name that stood alone in brackets, which in a sum makes a Boolean a condition."""


class Brackets(lark.Transformer[lark.Token, Syntax]):
    """Drops brackets while the text is parsed, but marks a name that stood alone in them."""

    def bracketed(self, children: list[Syntax]) -> Syntax:
        (inner,) = children
        if isinstance(inner, lark.Token) and _is_name(inner):
            return _BracketedName.new_borrow_pos(inner.type, inner.value, inner)
        return inner


class ConditionReader:
    """Converts the parse trees of expressions to conditions, and checks them against a scope.

    Unless `declared_only` is set, an unknown name declares a feature of the kind that its use
    implies.
    """

    def __init__(self, text: str, scope: Scope, known_features: Iterable[Feature]) -> None:
        self.text = text
        self.scope = scope
        self.known_features = {feature.name: feature for feature in known_features}
        self.declared_only = False
        self._kind_open: set[str] = set()
        self._bracketed_numbers: set[str] = set()

    def late_booleans(self) -> list[Feature]:
        """Return the bracketed names that were read as numbers, and later proved Booleans."""
        features = [self.scope.features[name] for name in self._bracketed_numbers]
        return [feature for feature in features if isinstance(feature, Boolean)]

    def read(self, syntax: Syntax, depth: int = 1) -> Condition:
        """Return the condition of a parse tree that stands `depth` levels deep."""
        with pointing_at(syntax, self.text):
            require_shallow(depth)
            if isinstance(syntax, lark.Token):
                condition = self._word(syntax)
            else:
                condition = self._compound(syntax, depth + 1)
            self.scope.check_outermost(condition)
            return condition

    def read_amount(self, syntax: Syntax) -> Amount:
        """Return the number or the sum that a rule gives."""
        with pointing_at(syntax, self.text):
            terms, constant = self._sum(syntax, 2)
            self.scope.check((amount := Amount(constant, tuple(terms))).as_test)
            return amount

    def read_score(self, name: str, entries: Iterable[lark.Tree[lark.Token]]) -> Score:
        """Return the score with these lines and plain numbers."""
        lines, base = list[Line](), 0.0
        for entry in entries:
            with pointing_at(entry, self.text):
                if entry.data == "bands":
                    pairs = (band.children for band in subtrees(entry))
                    lines.append(tuple(Band(self.read(test), number_of(n)) for test, n in pairs))
                elif entry.data == "slope":
                    points, feature, *cap = entry.children
                    side = cast(Side, str(cap[0]).lower()) if cap else None
                    knot = number_of(cap[1]) if cap else 0.0
                    lines.append(Slope(number_of(points), self._use(feature, Number), side, knot))
                else:
                    base += number_of(entry)
        return Score(name, tuple(lines), base)

    def _word(self, token: lark.Token) -> Condition:
        """Read a single token as a constant, a concept or a Boolean feature."""
        if token.type in ("TRUE", "FALSE") or token in ("0", "1"):
            return Constant(token.type == "TRUE" or token == "1")
        if not _is_name(token):
            raise RulesError(f"expected a condition, found {token[:40]}")
        name = name_of(token)
        return Concept(name) if name in self.scope.concepts else Flag(self._use(token, Boolean))

    def _compound(self, tree: lark.Tree[lark.Token], depth: int) -> Condition:
        children = tree.children
        match tree.data:
            case "any" | "all":
                junction = Or if tree.data == "any" else And
                return junction(tuple([self.read(child, depth) for child in children]))
            case "not_":
                return Not(self.read(children[0], depth))
            case "count":
                quantifier, count, *items = children
                if not str(count).isdigit() or len(str(count)) > 9:
                    raise RulesError(
                        f"cannot count {str(count)[:40]} of {counted(len(items), 'condition')}"
                    )
                return Count(
                    cast(Quantifier, " ".join(str(quantifier).lower().split())),
                    int(str(count)),
                    tuple([self.read(item, depth) for item in items]),
                )
            case "member" | "non_member":
                values = tuple(map(text_of, subtrees(tree)[-1].children))
                return Member(self._use(children[0], Category), values, tree.data == "non_member")
            case "missing":
                return Missing(self._use(children[0], None))
            case "present":
                return Not(Missing(self._use(children[0], None)))
            case "highest":
                others = dict(self.scope.scores)
                if not _is_name(children[0]) or name_of(children[0]) not in others:
                    raise RulesError("only a score can be highest: let name = sum of (...)")
                score = others.pop(name_of(children[0]))
                return Highest(score, tuple(others.values()), *map(number_of, children[1:]))
            case "compare":
                links = zip(children[::2], children[1::2], children[2::2], strict=False)
                return all_of([self._comparison(*link, depth) for link in links])
        kind = "a ratio" if tree.data == "divide" else "a sum"
        raise RulesError(f"{kind} is not a condition; compare it with a number")

    def _comparison(self, left: Syntax, sign: Syntax, right: Syntax, depth: int) -> Condition:
        """Read a test of a category, or a comparison of numbers."""
        relation = cast(Relation, _RELATION_SPELLINGS.get(str(sign), str(sign)))
        condition: Condition
        if _is_token(left, "STRING"):
            left, right = right, left
        if _is_token(right, "STRING") or (self._is_category(left) and _is_token(right, "NUMBER")):
            if relation not in ("=", "!="):
                raise RulesError(f"categories have no order: use = or != instead of {relation}")
            condition = Member(self._use(left, Category), (text_of(right),), relation == "!=")
        else:
            condition = _compared(self._side(left, depth), relation, self._side(right, depth))
        self.scope.check_outermost(condition)
        return condition

    def _side(self, syntax: Syntax, depth: int, brackets: int = 0) -> _Sum | _Quotient:
        """Read a sum or a ratio. A ratio of two numbers is a number."""
        operands = _signed_operands(syntax, "add")
        sign, inner = operands[0] if len(operands) == 1 else (1.0, syntax)
        if not isinstance(inner, lark.Tree) or inner.data != "divide":
            return self._sum(syntax, depth, brackets)
        (_, above), (below_sign, below) = _signed_operands(inner, "divide")
        dividend = self._summands(above, sign, depth, brackets + 1)
        divisor = self._summands(below, below_sign, depth, brackets + 1)
        if terms_among((*dividend, *divisor)):
            return _Quotient(dividend, divisor)
        first, second = (sum(map(weight_of, side)) for side in (dividend, divisor))
        if not second:
            raise RulesError("cannot divide by 0")
        return [], first / second

    def _summands(
        self, syntax: Syntax, factor: float, depth: int, brackets: int
    ) -> tuple[Summand, ...]:
        """Read a linear expression times `factor`, and leave its numbers where they stand."""
        summands: list[Summand] = []
        for sign, operand in _signed_operands(syntax, "add"):
            terms, constant = _scaled(self._sum(operand, depth, brackets), sign * factor)
            summands += [*terms, constant] if constant or not terms else terms
        return tuple(summands)

    def _sum(self, syntax: Syntax, depth: int, brackets: int = 0) -> _Sum:
        """Read a linear expression as its terms and its constant."""
        require_shallow(brackets)
        if isinstance(syntax, lark.Token):
            return self._summand(syntax)
        if syntax.data == "divide":
            if isinstance(number := self._side(syntax, depth, brackets), _Quotient):
                raise RulesError(_MISPLACED_RATIO)
            return number
        if syntax.data not in ("add", "multiply"):
            return [Term(1.0, self.read(syntax, depth))], 0.0
        operands = [
            _scaled(self._sum(operand, depth, brackets + 1), sign)
            for sign, operand in _signed_operands(syntax, syntax.data)
        ]
        if syntax.data == "add":
            return [t for terms, _ in operands for t in terms], sum(c for _, c in operands)
        factor, rest = sorted(operands, key=lambda operand: len(operand[0]))
        if factor[0]:
            raise RulesError("features cannot be multiplied with each other")
        return _scaled(rest, factor[1])

    def _summand(self, token: lark.Token) -> _Sum:
        with pointing_at(token, self.text):
            if token.type == "STRING":
                raise RulesError(f"expected a number or a feature, found {token[:40]}")
            if token.type == "NUMBER":
                return [], read_number(token)
            if not _is_name(token):
                return [], float(token.type == "TRUE")
            if (name := name_of(token)) in self.scope.concepts:
                return [Term(1.0, Concept(name))], 0.0
            if name in self.scope.scores:
                return [Term(1.0, self.scope.scores[name])], 0.0
            self._use(token, Number)
            if isinstance(token, _BracketedName):
                if isinstance(self.scope.features[name], Boolean):
                    return [Term(1.0, Flag(name))], 0.0
                self._bracketed_numbers.add(name)
            return [Term(1.0, name)], 0.0

    def _is_category(self, syntax: Syntax) -> bool:
        name = name_of(syntax) if _is_name(syntax) else ""
        return isinstance(self.scope.features.get(name, self.known_features.get(name)), Category)

    def _use(self, syntax: Syntax, kind: type[Feature] | None) -> str:
        """Return the name of the feature in `syntax`, declaring it if need be.

        `kind` is what this use implies, and is None in a test for a missing value.
        """
        with pointing_at(syntax, self.text):
            if not _is_name(syntax):
                raise RulesError("expected the name of a feature")
            name, features = name_of(syntax), self.scope.features
            if name in self.scope.scores:
                raise RulesError(f"{name!r} is a score; compare it with a number")
            if self.declared_only:
                return self.scope.feature(name).name
            if name not in features:
                self.scope.declare(self.known_features.get(name) or Number(name))
                self._kind_open.add(name)
            if name not in self.known_features:
                actual = type(features[name])
                if kind and name in self._kind_open:
                    self._kind_open.remove(name)
                    actual = kind
                if (actual, kind) == (Number, Boolean):  # so far it was only counted in sums
                    actual = Boolean
                features[name] = actual(name, or_missing=features[name].or_missing or not kind)
            return name


def _compared(left: _Sum | _Quotient, relation: Relation, right: _Sum | _Quotient) -> Condition:
    """Return the comparison of two sides, with the ratio or every term moved to the left."""
    if not left[0]:
        left, relation, right = right, MIRRORED[relation], left
    if isinstance(right, _Quotient) or (isinstance(left, _Quotient) and right[0]):
        raise RulesError(_MISPLACED_RATIO)
    right_terms, bound = right
    if isinstance(left, _Quotient):
        return Ratio(left.dividend, left.divisor, relation, bound)
    terms, offset = left
    moved = [Term(-term.weight, term.source) for term in right_terms]
    return Compare((*terms, *moved), relation, bound - offset)


def _signed_operands(syntax: Syntax, operation: str) -> list[tuple[float, Syntax]]:
    """Return each operand of this operation with its sign. Any other syntax is its own operand."""
    if not isinstance(syntax, lark.Tree) or syntax.data != operation:
        return [(1.0, syntax)]
    operands, sign = list[tuple[float, Syntax]](), 1.0
    for child in syntax.children:
        if _is_token(child, "SIGN"):
            sign = -1.0 if child == "-" else 1.0
        else:
            operands.append((sign, child))
    return operands


def _scaled(total: _Sum, factor: float) -> _Sum:
    terms, constant = total
    return [Term(term.weight * factor, term.source) for term in terms], constant * factor


def _is_token(syntax: Syntax, *kinds: str) -> bool:
    return isinstance(syntax, lark.Token) and syntax.type in kinds


def _is_name(syntax: Syntax) -> bool:
    return _is_token(syntax, "NAME", "QUOTED_NAME")


def name_of(syntax: Syntax) -> str:
    """Return the name in a token, without its backticks and escapes."""
    return unquote(str(syntax)) if _is_token(syntax, "QUOTED_NAME") else str(syntax)


def text_of(syntax: Syntax) -> str:
    """Return the content of a string, or a number as it is spelled."""
    if isinstance(syntax, lark.Tree):
        return "".join(map(str, syntax.children))
    return unquote(syntax) if syntax.type == "STRING" else str(syntax)


def number_of(syntax: Syntax) -> float:
    """Return the value of a number, which may have a sign."""
    return read_number(text_of(syntax))


def subtrees(tree: lark.Tree[lark.Token]) -> list[lark.Tree[lark.Token]]:
    """Return the children that are not tokens."""
    return [child for child in tree.children if isinstance(child, lark.Tree)]
