"""Refuses a result for which a rule took text for a number.

Numbers come before all text, so `Age > 18` holds of "unknown". Arithmetic fails on "$5", and a sum
leaves it out. Either would give a wrong answer without a sign.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import permutations

import numpy as np

from .clauses import Clause
from .functors import FUNCTORS, GIVING_TEXT
from .joins import Bindings
from .premises import Aggregate, Atom, Comparison, Premise, matched_variables
from .semi_naive import Database
from .terms import Call, Expression, Variable, is_call, spell, variables_among
from .universe import Column, HerbrandUniverse

_AMOUNT = re.compile(r"[-+($€£¥ ]*[.,]?\d[\d.,' \xa0]*([eE][-+]?\d+)?[-)%$€£¥ ]*")


def require_numbers(database: Database, clauses: Iterable[Clause]) -> None:
    """Raise RulesError if a rule that ran on the database took text for a number.

    Only values that the rest of the rule lets through count.
    """
    amounts = cache(partial(_amounts, database.universe))
    for clause in clauses:
        for aggregate in (None, *(each for each in clause.body if isinstance(each, Aggregate))):
            body = (*clause.body, *(aggregate.body if aggregate else ()))
            orders = [
                test
                for test in body
                if isinstance(test, Comparison)
                and test in database.joiner.mixed_orders
                and not _tells_kinds_apart(test)
            ]
            as_numbers = list(_computed_with(body, aggregate))
            _require_no_made_text(as_numbers, body, clause)
            matched = matched_variables(body)
            computed = [v for v in as_numbers if isinstance(v, Variable) and v in matched]
            is_ordered = aggregate is not None and aggregate.function in ("min", "max")
            if not orders and not (computed and len(amounts(is_ordered))):
                continue
            for found in _matches(database, body, orders):
                for test in orders:
                    _require_like_sides(test, found, database.universe, clause)
                for variable in computed:
                    column = found.columns[variable]
                    if len(wrong := column[np.isin(column, amounts(is_ordered))]):
                        text = spell(database.universe.constants[wrong[0]])
                        raise clause.error(
                            f"{variable} is computed with, but may be the text {text}; give it as "
                            f'a plain number, or add {variable} < "" to take only numbers'
                        )


def _amounts(universe: HerbrandUniverse, is_ordered: bool) -> Column:
    """Return the constants that are text, but that a reader would take for numbers.

    Codes such as 007 are left out where text `is_ordered`, since their order is right.
    """
    texts = (c for c in universe.constants if isinstance(c, str) and _AMOUNT.fullmatch(c))
    return universe.column([text for text in texts if not (is_ordered and text.isdigit())])


def _tells_kinds_apart(test: Comparison) -> bool:
    """Tell whether a side is text without a digit, which nobody means as a number."""
    return any(isinstance(s, str) and not re.search(r"\d", s) for s in (test.left, test.right))


def _computed_with(body: Sequence[Premise], aggregate: Aggregate | None) -> Iterator[Expression]:
    """Yield the operands that a body takes as numbers, and an aggregate's value."""
    for part in (c for test in body if isinstance(test, Comparison) for c in test.computations):
        for at, operand in enumerate(part.operands):
            kind = FUNCTORS[part.function].kind_at(at) if isinstance(part, Call) else "number"
            is_capped = is_call(part, "min", "max") and not all(
                isinstance(other, str | Variable) or is_call(other, *GIVING_TEXT)
                for other in part.operands
            )
            if kind in ("number", "whole") or is_capped:
                yield operand
    if aggregate and aggregate.function != "count":
        yield from variables_among(aggregate.terms[:1])


def _require_no_made_text(
    as_numbers: Sequence[Expression], body: Sequence[Premise], clause: Clause
) -> None:
    """Raise RulesError if a rule computes with what a function gives as text."""
    equal = (test for test in body if isinstance(test, Comparison) and test.relation == "=")
    pairs = (pair for test in equal for pair in permutations((test.left, test.right)))
    named = {name for name, value in pairs if is_call(value, *GIVING_TEXT)}
    extremes = (p for p in body if isinstance(p, Aggregate) and p.function in ("min", "max"))
    named -= {extreme.terms[0] for extreme in extremes}
    for operand in (each for each in as_numbers if each in named or is_call(each, *GIVING_TEXT)):
        raise clause.error(f"{operand} is computed with, but is text; put it in to_number(...)")


def _matches(
    database: Database, body: Sequence[Premise], orders: Sequence[Comparison]
) -> Iterator[Bindings]:
    """Yield the solutions of a body's atoms and plain tests, that do not lean on `orders`.

    Another test that orders the same values would hide them, and so is left out too.
    """
    matched = matched_variables(body)
    ordered = {variable for test in orders for variable in test.variables}

    def is_doubtful(test: Comparison) -> bool:
        is_order = test.relation not in ("=", "!=") and not _tells_kinds_apart(test)
        return test in orders or (is_order and not ordered.isdisjoint(test.variables))

    kept = [
        premise
        for premise in body
        if (isinstance(premise, Atom) or (isinstance(premise, Comparison) and premise.is_plain))
        and not (isinstance(premise, Comparison) and is_doubtful(premise))
        and all(v in matched or v.is_anonymous for v in premise.variables)
    ]
    return database.joiner.solutions(kept, matched)


def _require_like_sides(
    test: Comparison, found: Bindings, universe: HerbrandUniverse, clause: Clause
) -> None:
    def is_text(side: Expression) -> np.ndarray:
        if isinstance(side, Variable) and side in found.columns:
            return np.isnan(universe.values[found.columns[side]])
        return np.full(found.rows, isinstance(side, str) or is_call(side, *GIVING_TEXT))

    # What an assignment or an aggregate sets is not among the solutions, and may be of any kind.
    is_known = all(s in found.columns for s in (test.left, test.right) if isinstance(s, Variable))
    left, right = is_text(test.left), is_text(test.right)
    if not len(rows := np.flatnonzero(left != right)) and is_known:
        return
    text = "text"
    if len(rows):
        side = test.left if left[rows[0]] else test.right
        if isinstance(side, Variable):
            side = universe.constants[found.columns[side][rows[0]]]
        text = f"the text {spell(side)}"
    elif found.columns.keys() & set(test.variables):
        return
    raise clause.error(
        f"{test} orders {text} against a number; correct the value, or say which are meant: "
        'X < "" holds only of numbers, and X >= "" only of text'
    )
