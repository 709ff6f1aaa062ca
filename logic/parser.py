"""Reads rules: the `.rules` language, a bare formula, or the JSON export."""

import re
from collections.abc import Iterable
from dataclasses import replace

import lark

from ..core import limits
from ..core.errors import RulesError, suggestion
from .condition_parser import Brackets, ConditionReader, name_of, number_of, subtrees, text_of
from .conditions import Concepts
from .exports.json import from_json
from .features import Boolean, Category, Feature, Label, Number, Target
from .nodes import Leaf, NodeList, Split
from .outcomes import ANY, Outcome, Range
from .rules import Rules
from .ruleset import require_known_version, require_outcome
from .scope import Scope
from .spelling import read_number
from .syntax import Syntax, grammar, parse_tree, pointing_at, require_short

Tree = lark.Tree[lark.Token]
_HEADER = re.compile(r"\s*#\s*rulescope rules (\d{1,9})\b")
_INTEGER = re.compile(r"[+-]?\d{1,30}")
_TURNS = {"concept": 1, "score": 1, "part": 2}
_TERMINALS = {
    "NAME": "a name",
    "QUOTED_NAME": "a name",
    "NUMBER": "a number",
    "STRING": "quoted text",
    "RELATION": "a comparison",
    "SIGN": "a sign",
    "SIDE": "'above'",
    "QUANTIFIER": "'at least'",
    "_NUMBER_KIND": "'number'",
}


def parse_rules(text: str, features: Iterable[Feature] = ()) -> Rules:
    """Parse rules from text in the rule language, a bare formula, or the JSON export.

    Parameters
    ----------
    text : str
        The rules. To read a file, use `load_rules`.
    features : iterable of Number, Category or Boolean, optional
        Known features, such as those of other rules. In text without `feature` lines, a name takes
        its kind from these if it is among them, and otherwise from its use.

    Returns
    -------
    Rules

    Raises
    ------
    RulesError
        If the text is not valid rules or passes a limit. The error gives the line and the column.

    Examples
    --------
    >>> import rulescope as rs
    >>> print(rs.parse_rules("owner & age > 25"), end="")
    # rulescope rules 3
    feature owner: bool
    feature age: number
    target class: {0, 1}
    <BLANKLINE>
    if owner and age > 25 then 1
    else 0
    """
    if text.lstrip().startswith("{"):
        return from_json(text)
    if len(text) > limits.RULES_CHARACTERS:
        raise RulesError(
            f"the rules pass the limit of {limits.RULES_CHARACTERS:,} characters; "
            "larger ones are kept as JSON"
        )
    if header := _HEADER.match(text):
        require_known_version(int(header[1]))
    tree, known = _parsed(text, "start"), tuple(features)
    reader = _RulesReader(text, known)
    rules = reader.read(tree)
    if booleans := reader.conditions.late_booleans():
        return _RulesReader(text, [*known, *booleans]).read(tree)
    return rules


def parse_concepts(text: str, features: Iterable[Feature]) -> Concepts:
    """Parse text that holds `let` lines about these features, and no rules."""
    require_short(text, limits.RULES_CHARACTERS, "the text")
    scope = Scope(features)
    reader = ConditionReader(text, scope, ())
    reader.declared_only = True
    for statement in subtrees(_parsed(text, "concepts")):
        with pointing_at(statement, text):
            if statement.data in ("part", "score") or (
                statement.data == "concept" and statement.children[1] != "="
            ):
                raise RulesError("a concept is written as: let name = condition")
            if statement.data == "concept":
                scope.define(name_of(statement.children[0]), reader.read(statement.children[2]))
    if not scope.concepts:
        raise RulesError("there is no line such as: let name = condition")
    return tuple(scope.concepts.items())


def _parsed(text: str, start: str) -> Tree:
    return parse_tree(grammar("rules.lark", start, Brackets), text, _TERMINALS, start)


class _RulesReader:
    """Builds rules from the parse tree of a whole file."""

    def __init__(self, text: str, known_features: Iterable[Feature]) -> None:
        self.text = text
        self.scope = Scope()
        self.conditions = ConditionReader(text, self.scope, known_features)
        self.nodes = NodeList()
        self.parts: dict[str, int] = {}
        self.target: Target | None = None
        self.gives_numbers = False

    def read(self, start: Tree) -> Rules:
        *statements, body = subtrees(start)
        self.gives_numbers = _gives_numbers(start)
        # Declarations hold wherever they stand; a `let` may use only earlier ones.
        for statement in sorted(statements, key=lambda tree: _TURNS.get(tree.data, 0)):
            with pointing_at(statement, self.text):
                self._statement(statement)
        with pointing_at(body, self.text):
            root = self._formula(body) if body.data == "formula" else self._blocks(body)
            return Rules(
                tuple(self.scope.features.values()),
                self.target or self._implied_target(),
                self.nodes.rooted_at(root),
                tuple(self.scope.concepts.items()),
                only_within_ranges=any(statement.data == "within" for statement in statements),
                declares_features=self.conditions.declared_only,
            )

    def _statement(self, statement: Tree) -> None:
        """Read a declaration or a `let` into the scope."""
        if statement.data == "within":
            return
        name, content = name_of(statement.children[0]), statement.children[1]
        if statement.data in _TURNS:
            if content != "=":  # one terminal serves both, or the lexer could not tell them apart
                raise RulesError(f"expected '=' after 'let {name}', found '{content}'")
            if statement.data == "score":
                self.scope.add_score(self.conditions.read_score(name, subtrees(statement)))
                return
            content = statement.children[2]
        if statement.data == "concept":
            self.scope.define(name, self.conditions.read(content))
            return
        assert isinstance(content, lark.Tree)
        if statement.data == "feature":
            self.scope.declare(_feature(name, content, or_missing=len(statement.children) > 2))
            self.conditions.declared_only = True
        elif statement.data == "target":
            if self.target is not None:
                raise RulesError("the target is declared twice")
            classes = tuple(map(_label, content.children))
            self.target = Target(name, classes, is_number=content.data == "number_target")
        else:
            self.parts[name] = root = self._blocks(content)
            self.scope.reserve(name)
            split = self.nodes.nodes[root]
            assert isinstance(split, Split)
            self.nodes.nodes[root] = replace(split, name=name)

    def _formula(self, formula: Tree) -> int:
        """Add the nodes of a bare formula, and return the index of their root."""
        if self.gives_numbers:
            raise RulesError("a formula gives two classes, but the target is a number")
        classes = self.target.classes if self.target else (0, 1)
        if len(classes) != 2:
            raise RulesError(f"a formula gives two classes, but the target has {len(classes)}")
        false, true = (self.nodes.add(Leaf(label)) for label in classes)
        return self.nodes.add(Split(self.conditions.read(formula.children[0]), true, false))

    def _blocks(self, outermost: Tree) -> int:
        """Add the nodes of a block and those inside it, and return the index of their root.

        Tests are read from the top down, so that features are met in reading order. Nodes are built
        from the bottom up.
        """
        blocks, tests, pending = [], {}, [outermost]
        while pending:
            tree = pending.pop()
            if tree.data == "case":
                tests[id(tree)] = self.conditions.read(tree.children[0])
                pending += filter(_is_block, subtrees(tree))
            elif tree.data in ("block", "default"):
                blocks.append(tree)
                pending += reversed(subtrees(tree))
        built: dict[int, int] = {}

        def node(outcome: Syntax) -> int:
            return built[id(outcome)] if _is_block(outcome) else self._outcome(outcome)

        for block in reversed(blocks):
            cases = [case for case in subtrees(block) if case.data == "case"]
            chain = [(tests[id(case)], node(case.children[1])) for case in cases]
            built[id(block)] = self.nodes.chain(chain, node(block.children[-1]))
        return built[id(outermost)]

    def _outcome(self, outcome: Syntax) -> int:
        """Return the index of the node for a class, an amount, a range or a named part."""
        with pointing_at(outcome, self.text):
            is_name = isinstance(outcome, lark.Token) and outcome.type in ("NAME", "QUOTED_NAME")
            if is_name and name_of(outcome) in self.parts:
                return self.parts[name_of(outcome)]
            if isinstance(outcome, lark.Tree) and outcome.data == "no_answer":
                if self.gives_numbers:
                    require_outcome(None, self.target or self._implied_target())
                return self.nodes.add(Leaf(None))
            if self.gives_numbers:
                return self.nodes.add(Leaf(self._number_outcome(outcome)))
            if is_name:
                name = name_of(outcome)
                hint = suggestion(name, self.parts) or f'; a class is quoted, as in "{name}"'
                raise RulesError(f"{name!r} is not a named part{hint}")
            label = _label(outcome)
            if self.target:
                require_outcome(label, self.target)
            return self.nodes.add(Leaf(label))

    def _number_outcome(self, outcome: Syntax) -> Outcome:
        if isinstance(outcome, lark.Tree) and outcome.data == "range":
            return _range(outcome)
        if isinstance(outcome, lark.Token) and outcome.type == "STRING" and text_of(outcome) == ANY:
            return Range()
        return self.conditions.read_amount(outcome)

    def _implied_target(self) -> Target:
        """Return the target whose classes are those that the leaves give."""
        if self.gives_numbers:
            return Target.of_numbers()
        outcomes = (node.label for node in self.nodes.nodes if isinstance(node, Leaf))
        labels = {label for label in outcomes if isinstance(label, Label)}
        if labels <= {0, 1}:
            return Target()
        return Target(classes=tuple(sorted(labels, key=lambda x: (isinstance(x, str), x))))


def _is_block(syntax: Syntax) -> bool:
    return isinstance(syntax, lark.Tree) and syntax.data == "block"


def _feature(name: str, kind: Tree, *, or_missing: bool) -> Feature:
    values = tuple(map(text_of, kind.children))
    if kind.data in ("number_kind", "integer_kind"):
        ends = (read_number(values[0]), read_number(values[1])) if values else None
        return Number(name, ends, or_missing, whole=kind.data == "integer_kind")
    if kind.data == "bool_kind":
        return Boolean(name, or_missing)
    return Category(name, values or None, or_missing)


def _gives_numbers(start: Tree) -> bool:
    """Return whether the target is declared a number or, if undeclared, an outcome is no class."""
    for statement in subtrees(start):
        if statement.data == "target":
            return subtrees(statement)[-1].data == "number_target"
    ends = (t.children[-1] for t in start.iter_subtrees() if t.data in ("case", "block", "default"))
    scores = {tree.children[0] for tree in subtrees(start) if tree.data == "score"}
    return any(
        (isinstance(end, lark.Token) and end in scores)
        or not (getattr(end, "data", "") in ("block", "no_answer") or _may_be_class(end))
        for end in ends
    )


def _may_be_class(syntax: Syntax) -> bool:
    if isinstance(syntax, lark.Token):
        return syntax.type != "NUMBER" or syntax.isdigit()
    return syntax.data in ("add", "signed") and bool(_INTEGER.fullmatch(text_of(syntax)))


def _label(syntax: Syntax) -> Label:
    if isinstance(syntax, lark.Token) and syntax.type != "NUMBER":
        return text_of(syntax) if syntax.type == "STRING" else int(syntax.type == "TRUE")
    if not _may_be_class(syntax) or not _INTEGER.fullmatch(text_of(syntax)):
        found = (
            text_of(syntax)[:40]
            if not isinstance(syntax, lark.Tree) or not subtrees(syntax)
            else "a sum or a range"
        )
        raise RulesError(f"a class is an integer or quoted text, not {found}")
    return int(text_of(syntax))


def _range(tree: Tree) -> Range:
    ends = list(map(number_of, subtrees(tree)))
    if len(ends) == 2:
        return Range(*ends)
    word = str(tree.children[0]).lower().split()[-1]
    return Range(None if word == "most" else ends[0], None if word == "least" else ends[0])
