"""Writes rules in the `.rules` language."""

from collections.abc import Iterable, Iterator, Mapping

from ..core.text import printable
from .conditions import (
    And,
    Compare,
    Concept,
    Condition,
    Constant,
    Count,
    Flag,
    Highest,
    Member,
    Missing,
    Not,
    Or,
    Ratio,
    Score,
    Slope,
    Summand,
    Term,
    all_of,
    conjuncts,
    negation,
    weight_of,
)
from .features import Boolean, Category, Feature, Label, Number
from .nodes import Leaf, Split, nesting, splits_of
from .outcomes import ANY, Amount, Outcome, Range
from .ruleset import FORMAT_VERSION, RuleSet
from .simplify import plain_path
from .spelling import spell_label, spell_name, spell_number

_WIDTH = 92
_NOTE_COLUMN, _BAND_WIDTH = 60, 47
_INDENT = "  "
NO_ANSWER = "no answer"

Place = int | tuple[str, int]
"""A leaf's index, or a score's name with the position of a band or a slope among all of its own."""


def print_rules(rules: RuleSet, notes: Mapping[Place, str] | None = None) -> str:
    """Return the text of a whole file. `notes` has comments for its lines."""
    lines = [f"# rulescope rules {FORMAT_VERSION}", *map(_declaration, rules.features)]
    kind = "number" if rules.target.is_number else _set(rules.target.classes)
    lines.append(f"target {spell_name(rules.target.name)}: {kind}")
    if rules.only_within_ranges:
        lines.append("only within ranges")
    return "\n".join([*lines, "", print_body(rules, notes)])


def print_body(rules: RuleSet, notes: Mapping[Place, str] | None = None) -> str:
    """Return the text of the named parts and the rules, without the declarations."""
    lines: list[tuple[str, Place]] = [
        (line, -1)
        for name, condition in rules.concepts
        for line in condition_lines(f"let {spell_name(name)} =", condition)
    ]
    for score in rules.scores:
        lines += _score(score)
    for index, split in reversed(list(splits_of(rules.nodes))):
        if split.name is not None:
            lines += [(f"let {spell_name(split.name)} =", -1), *_block(rules, index, _INDENT)]
    if lines:
        lines.append(("", -1))
    lines += (_block if _single_word(rules, 0) is None else _default)(rules, 0, "")
    notes = notes or {}
    column = min(_NOTE_COLUMN, max((len(text) for text, leaf in lines if leaf in notes), default=0))
    return "".join(
        f"{text:<{column}}  # {printable(notes[leaf])}\n" if leaf in notes else f"{text}\n"
        for text, leaf in lines
    )


def condition_lines(opening: str, condition: Condition) -> list[str]:
    """Return some words and then a condition, on as many lines as they need."""
    return _wrapped(opening, _pieces(condition), "")


def print_condition(condition: Condition) -> str:
    """Return the text of a condition on one line."""
    match condition:
        case Constant(value):
            return "true" if value else "false"
        case Flag(name) | Concept(name):
            return spell_name(name)
        case Missing(feature):
            return f"{spell_name(feature)} is missing"
        case Not(Missing(feature)):
            return f"{spell_name(feature)} is not missing"
        case Member(feature, (value,), excluded):
            return f"{spell_name(feature)} {'!=' if excluded else '='} {spell_label(value)}"
        case Member(feature, values, excluded):
            return f"{spell_name(feature)} {'not in' if excluded else 'in'} {_set(values)}"
        case Not(item):
            return f"not {_operand(item)}"
        case Highest(score, _, margin):
            by = f" by {spell_number(margin)}" if margin else ""
            return f"{spell_name(score.name)} is highest{by}"
    return " ".join(_pieces(condition))


def print_outcome(outcome: Outcome) -> str:
    """Return the text of a class, an amount or a range on one line."""
    return " ".join(_outcome_pieces(outcome))


def show_outcome(outcome: Outcome) -> str:
    """Return an outcome for a table or a picture, where a class needs no quotes."""
    return outcome if isinstance(outcome, str) else print_outcome(outcome)


def score_entries(score: Score) -> Iterator[tuple[str, str]]:
    """Yield the `if` and the points of each band and slope. A slope has no `if`."""
    for opening, test, points in _entries(score):
        yield "" if test is None else f"{opening} {print_condition(test)}", points


def _entries(score: Score) -> Iterator[tuple[str, Condition | None, str]]:
    for line in score.lines:
        if isinstance(line, Slope):
            cap = f" {line.side} {spell_number(line.knot)}" if line.side else ""
            yield "", None, f"{signed(line.points)} * {spell_name(line.feature)}{cap}"
            continue
        for at, band in enumerate(line):
            yield "else if" if at else "if", band.test, signed(band.points)


def signed(points: float) -> str:
    return f"{'-' if points < 0 else '+'}{spell_number(abs(points))}"


def _score(score: Score) -> Iterator[tuple[str, Place]]:
    """Yield the lines of a score, with the points in one column."""
    entries = [(_broken(opening, test), points) for opening, test, points in _entries(score)]
    width = max((len(lines[-1]) for lines, _ in entries if lines), default=0)
    yield f"let {spell_name(score.name)} = sum of (", -1
    if score.base:
        yield f"{_INDENT}{signed(score.base)}", -1
    for at, (lines, points) in enumerate(entries):
        yield from ((line, -1) for line in lines[:-1])
        opening = f"{lines[-1]:<{min(width, _BAND_WIDTH)}} then " if lines else _INDENT
        yield opening + points, (score.name, at)
    yield ")", -1


def _broken(opening: str, test: Condition | None) -> list[str]:
    """Return the lines of a band's test: one if it is short, and else one for each conjunct."""
    if test is None:
        return []
    line = f"{_INDENT}{opening} {print_condition(test)}"
    return [line] if len(line) <= _BAND_WIDTH else _by_conjunct(opening, test, _INDENT)


def print_formula(term: Condition) -> str:
    """Return a conjunction of Booleans written with `&` and `~`."""
    items = [f"~{_operand(i.item)}" if isinstance(i, Not) else _operand(i) for i in conjuncts(term)]
    return " & ".join(items) or "true"


class RulePrinter:
    """Prints single rules, each on one line. `gaps` are the features that some given row lacks."""

    def __init__(self, rules: RuleSet, gaps: Iterable[str] = ()) -> None:
        self._rules, self._is_tree = rules, nesting(rules.nodes) > 1
        self._gaps = {*gaps, *(feature.name for feature in rules.features if feature.or_missing)}
        self._parents = {
            child: (index, split, passed)
            for index, split in splits_of(rules.nodes)
            for child, passed in ((split.otherwise, False), (split.then, True))
        }

    def condition(self, leaf: int) -> str:
        """Return the `if` or `else` that leads to a leaf.

        In a list that is the rule's own test. In a tree it is the path from the root or from the
        nearest named part.
        """
        tests, at, part = [], leaf, None
        while at in self._parents and part is None:
            at, split, passed = self._parents[at]
            part = split.name
            if passed or self._is_tree:
                tests.append(split.test if passed else negation(split.test))
            if not self._is_tree:
                break
        path = plain_path(tests[::-1], self._gaps) if self._is_tree else all_of(tests)
        opening = f"if {print_condition(path)}" if tests else "else"
        return opening if part is None else f"in {spell_name(part)}, {opening}"

    def rule(self, leaf: int) -> str:
        """Return the condition of a leaf followed by its class."""
        opening, label = self.condition(leaf), _single_word(self._rules, leaf)
        return f"{opening} {label}" if opening == "else" else f"{opening} then {label}"


def _pieces(condition: Condition) -> list[str]:
    """Return the text of a condition, cut where a line may break."""
    match condition:
        case Compare((first, *rest), relation, bound):
            pieces = [_leading(first), *map(_following, rest)]
            return [*pieces[:-1], f"{pieces[-1]} {relation} {spell_number(bound)}"]
        case Ratio(dividend, divisor, relation, bound):
            above = _side(dividend, is_bare=len(dividend) == 1)
            below = _side(divisor, is_bare=len(divisor) == 1 and _is_atom(divisor[0]))
            pieces = [*above[:-1], f"{above[-1]} / {below[0]}", *below[1:]]
            return [*pieces[:-1], f"{pieces[-1]} {relation} {spell_number(bound)}"]
        case And((head, *tail)) | Or((head, *tail)):
            word = "and" if isinstance(condition, And) else "or"
            return [_operand(head), *[f"{word} {_operand(item)}" for item in tail]]
        case Count(quantifier, count, items):
            pieces = [f"{print_condition(item)}," for item in items]
            pieces[0] = f"{quantifier} {count} of ({pieces[0]}"
            return [*pieces[:-1], pieces[-1][:-1] + ")"]
    return [print_condition(condition)]


def _outcome_pieces(outcome: Outcome) -> list[str]:
    """Return the text of an outcome, cut where a line may break."""
    match outcome:
        case None:
            return [NO_ANSWER]
        case Amount(0, (first, *rest)):
            return [_leading(first), *map(_following, rest)]
        case Amount(constant, terms):
            return [spell_number(constant), *map(_following, terms)]
        case Range(float(low), float(high)):
            return [f"in [{spell_number(low)}, {spell_number(high)}]"]
        case Range(float(low), None):
            return [f"at least {spell_number(low)}"]
        case Range(None, float(high)):
            return [f"at most {spell_number(high)}"]
    return [spell_label(ANY if isinstance(outcome, Range) else outcome)]


def _side(summands: tuple[Summand, ...], *, is_bare: bool) -> list[str]:
    """Return the pieces of a dividend or a divisor, in brackets unless it `is_bare`."""
    pieces = [_leading(summands[0]), *map(_following, summands[1:])]
    if not is_bare:
        pieces[0] = f"({pieces[0]}"
        pieces[-1] += ")"
    return pieces


def _is_atom(summand: Summand) -> bool:
    """Return whether a summand is written without `*`."""
    return not isinstance(summand, Term) or abs(summand.weight) == 1


def _leading(summand: Summand) -> str:
    return ("-" if weight_of(summand) < 0 else "") + _magnitude(summand)


def _following(summand: Summand) -> str:
    return f"{'-' if weight_of(summand) < 0 else '+'} {_magnitude(summand)}"


def _operand(condition: Condition) -> str:
    """Return the text of a condition, in brackets if it is a conjunction or a disjunction."""
    text = print_condition(condition)
    return f"({text})" if isinstance(condition, And | Or) else text


def _magnitude(term: Summand) -> str:
    """Return the text of a term or a number without its sign."""
    if not isinstance(term, Term):
        return spell_number(abs(term))
    if isinstance(term.source, str):
        source = spell_name(term.source)
    elif isinstance(term.source, Score):
        source = spell_name(term.source.name)
    else:
        source = f"({print_condition(term.source)})"
    weight = abs(term.weight)
    return source if weight == 1 else f"{spell_number(weight)} * {source}"


def _block(rules: RuleSet, root: int, indent: str) -> Iterator[tuple[str, int]]:
    """Yield the lines of the block at `root`, each with the index of its outcome, or else -1."""
    is_tree = _has_inner_block(rules, root)
    pending = [(root, indent, True)]
    while pending:
        index, indent, opens_block = pending.pop()
        if not opens_block and _single_word(rules, index) is not None:
            yield from _default(rules, index, indent)
            continue
        split = rules.nodes[index]
        assert isinstance(split, Split)
        pending.append((split.otherwise, indent, False))
        word = _word_pieces(rules, split.then)
        *lines, last = _case(split.test, word, indent, is_tree and not opens_block)
        yield from ((line, -1) for line in lines)
        yield last, -1 if word is None else split.then
        if word is None:
            pending.append((split.then, indent + _INDENT, True))


def _default(rules: RuleSet, index: int, indent: str) -> list[tuple[str, int]]:
    """Return the lines of the `else` that ends a block, as `_block` does."""
    *lines, last = _wrapped("else", _word_pieces(rules, index) or [], indent)
    return [*((line, -1) for line in lines), (last, index)]


def _has_inner_block(rules: RuleSet, index: int) -> bool:
    """Return whether a block holds another. Its chains then read better as `else if`."""
    while isinstance(split := rules.nodes[index], Split):
        if _single_word(rules, split.then) is None:
            return True
        if _single_word(rules, index := split.otherwise) is not None:
            break
    return False


def _single_word(rules: RuleSet, index: int) -> str | None:
    """Return the outcome of a leaf or the name of a named part, and None for any other node."""
    pieces = _word_pieces(rules, index)
    return None if pieces is None else " ".join(pieces)


def _word_pieces(rules: RuleSet, index: int) -> list[str] | None:
    node = rules.nodes[index]
    if isinstance(node, Leaf):
        return _outcome_pieces(node.label)
    return None if node.name is None else [spell_name(node.name)]


def _case(test: Condition, outcome: list[str] | None, indent: str, after_else: bool) -> list[str]:
    """Return the lines of one `if`: a single line if it is short, else one for each conjunct."""
    ending = "then" if outcome is None else " ".join(["then", *outcome])
    opening = "else if" if after_else else "if"
    line = f"{indent}{opening} {print_condition(test)} {ending}"
    if len(line) <= (_WIDTH if outcome is None else _NOTE_COLUMN):
        return [line]
    lines = _by_conjunct(opening, test, indent)
    if outcome is None:
        return [*lines[:-1], f"{lines[-1]} then"]
    return [*lines, *_wrapped("   then", outcome, indent)]


def _by_conjunct(opening: str, test: Condition, indent: str) -> list[str]:
    """Return the lines of a test, with a new one for each conjunct."""
    items, lines = conjuncts(test) or (test,), []
    for position, item in enumerate(items):
        pieces = _pieces(item)
        if isinstance(item, Or) and len(items) > 1:
            pieces[0], pieces[-1] = f"({pieces[0]}", f"{pieces[-1]})"
        lines += _wrapped("   and" if position else opening, pieces, indent)
    return lines


def _wrapped(opening: str, pieces: list[str], indent: str) -> list[str]:
    """Join the pieces after `opening` into lines that fit the width."""
    lines = [f"{indent}{opening} {pieces[0]}"]
    for piece in pieces[1:]:
        if len(lines[-1]) + len(piece) < _WIDTH + len(indent):
            lines[-1] += f" {piece}"
        else:
            lines.append(f"{indent}       {piece}")
    return lines


def _declaration(feature: Feature) -> str:
    return f"feature {spell_name(feature.name)}: {print_kind(feature)}"


def print_kind(feature: Feature) -> str:
    """Return what a feature can be, as its declaration says it."""
    match feature:
        case Number(range=ends, whole=whole):
            kind = "integer" if whole else "number"
            if ends:
                kind += f" in [{spell_number(ends[0])}, {spell_number(ends[1])}]"
        case Category(values=values):
            kind = _set(values) if values else "text"
        case Boolean():
            kind = "bool"
    return f"{kind} or missing" if feature.or_missing else kind


def _set(values: tuple[Label, ...]) -> str:
    return "{" + ", ".join(map(spell_label, values)) + "}"
