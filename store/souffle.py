"""Translates a Soufflé program to our Datalog, and names any construct that we do not have."""

import re
from collections.abc import Mapping
from functools import cache
from itertools import islice, product

import lark

from ..core import limits
from ..core.errors import RulesError, errors_in, suggestion
from ..logic.syntax import Syntax, parse_tree, pointing_at
from .builder import Tree, subtrees
from .clauses import Clause
from .declarations import FactFile, fact_file
from .parser import TERMINALS, parse_program, program_from, require_short
from .program import Facts, Program
from .souffle_clauses import SouffleBuilder, alternatives, symbol_of
from .terms import spell

_PRIMITIVES = ("symbol", "number", "unsigned", "float")
_TEXT_AND_COMMENTS = re.compile(r'"(?:[^"\\\n]|\\.)*"|//[^\n]*|/\*.*?\*/', re.S)
_FUNCTORS = "cat|ord|strlen|substr|match|contains|to_\\w+|as|range|autoinc|itof|ftoi|itou|utoi"
_MISSING = {
    r"^[ \t]*#\w+|\.(include|once)\b": "preprocessor",
    r"\.(comp|init|override)\b(?!\s*\()": "components",
    r"\.functor\b|@\w+": "user-defined functors",
    r"\.(limitsize|lattice)\b": "directive",
    r"\[|\bnil\b": "records",
    r"\$\w*|\.type[^\n]*\{": "algebraic data types and counters",
    r"\bchoice-domain\b": "choice",
    r"\)\s*<=\s*\w+\s*\([^()]*\)\s*:-": "subsumption",
    r"\bmean\b": "aggregate",
    r"\^|\b(b(and|or|xor|not|shl|shru?)|l(and|or|xor|not))\b": "operator",
    rf"\b(?=({_FUNCTORS})\s*\()(?P<functor>\w+)|\b(min|max)(?=\s*\([^()]*,)": "functor",
    r"\b0[xb][0-9a-fA-F]+\b": "form of number",
}
_EQUIVALENCE = "{0}(X, X) :- {0}(X, _). {0}(Y, X) :- {0}(X, Y). {0}(X, Z) :- {0}(X, Y), {0}(Y, Z)."


def is_souffle(text: str) -> bool:
    """Tell Soufflé's Datalog from ours, by a line that declares a relation."""
    return ".decl" in text and bool(re.search(r"^[ \t]*\.decl\s+\w", text, re.M))


def parse_souffle(text: str, source: str | None) -> tuple[Program, list[FactFile]]:
    """Return a Soufflé program's rules and facts, and the files that it asks for."""
    with errors_in(source):
        require_short(text)
        _refuse_missing_constructs(text)
        statements = parse_tree(_grammar(), text, {**TERMINALS, "NAME": "a name"}, "program")
        reader = _Reader(text, source)
        steps = (reader.type, reader.declaration, reader.directive, reader.clause)
        for step in steps:
            for tree in (tree for tree in subtrees(statements) if tree.data == step.__name__):
                with pointing_at(tree, text):
                    step(tree)
        # A relation that has no rules and no facts is still there to be counted and written.
        empty = [Facts(name, [()] * len(kinds)) for name, kinds in reader.kinds.items() if kinds]
        program = program_from(reader.clauses, empty)
        declared = Program(
            outputs=tuple(file.predicate for file in reader.outputs),
            inputs=tuple(file.predicate for file in reader.inputs),
            output_files=tuple(reader.outputs),
            kinds=tuple(reader.kinds.items()),
        )
        return program + declared, reader.inputs


@cache
def _grammar() -> lark.Lark:
    options = {"parser": "lalr", "propagate_positions": True, "start": ["program"]}
    return lark.Lark.open("souffle.lark", rel_to=__file__, **options)


def _refuse_missing_constructs(text: str) -> None:
    code = _TEXT_AND_COMMENTS.sub(lambda found: re.sub(".", " ", found[0]), text)
    declared = set(re.findall(r"\.decl\s+(\w+)", code))
    for pattern, construct in _MISSING.items():
        for found in re.finditer(pattern, code, re.M):
            if found.groupdict().get("functor") not in declared:
                with pointing_at(lark.Token("", "", found.start()), text):
                    shown = found[0].strip()[:30]
                    raise RulesError(f"rulescope does not run Soufflé's {construct}: {shown}")


class _Reader:
    """Collects what the statements of a program say. Each method reads one kind of statement."""

    def __init__(self, text: str, source: str | None) -> None:
        self.text, self.source = text, source
        self.parents: dict[str, str] = {}
        self.kinds: dict[str, tuple[str, ...]] = {}
        self.attributes: dict[str, list[tuple[str, str]]] = {}
        self.inputs: list[FactFile] = []
        self.outputs: list[FactFile] = []
        self.clauses: list[Clause] = []

    def type(self, tree: Tree) -> None:
        first, *others = map(str, tree.children)
        if first.startswith("."):
            self.parents[others[0]] = first[1:].removesuffix("_type")
        else:
            self.parents[first] = others[0] if others else "symbol"

    def declaration(self, tree: Tree) -> None:
        names, *attributes = subtrees(tree)
        kinds = tuple(self._kind_of(attribute.children[1]) for attribute in attributes)
        for name in map(str, names.children):
            if name in self.kinds:
                raise RulesError(f"{name!r} is declared twice")
            self.kinds[name] = kinds
            labels = (str(attribute.children[0]) for attribute in attributes)
            self.attributes[name] = list(zip(labels, kinds, strict=True))
            for qualifier in tree.children:
                if qualifier in ("input", "output"):
                    self._add_file(f".{qualifier}", name, {})
            if "eqrel" in tree.children:
                self.clauses += parse_program(_EQUIVALENCE.format(spell(name)), self.source).clauses

    def directive(self, tree: Tree) -> None:
        names, *parameters = subtrees(tree)
        pairs = (map(str, parameter.children) for parameter in parameters)
        given = {key: symbol_of(value) if value[0] == '"' else value for key, value in pairs}
        for name in map(self._declared, names.children):
            self._add_file(str(tree.children[0]), name, given)

    def clause(self, tree: Tree) -> None:
        heads, *condition = subtrees(tree)
        for atom in tree.find_data("atom"):
            self._declared(atom.children[0])
        bodies = (
            list(islice(alternatives(condition[0]), limits.PREMISES + 1)) if condition else [[]]
        )
        if len(bodies) > limits.PREMISES:
            raise RulesError(f"the rule passes the limit of {limits.PREMISES:,} alternatives")
        for head, body in product(subtrees(heads), bodies):
            builder = SouffleBuilder(tree, self.text, self.kinds)
            self.clauses.append(builder.clause(head, body, self.source))

    def _add_file(self, directive: str, name: str, given: Mapping[str, str]) -> None:
        if directive == ".output":
            self.outputs.append(fact_file(name, self.attributes[name], ".csv", given))
        elif directive == ".input":
            self.inputs.append(file := fact_file(name, self.attributes[name], ".facts", given))
            if file.unsupported:
                raise RulesError(f"rulescope does not run Soufflé's input with {file.unsupported}")

    def _declared(self, name: Syntax) -> str:
        if str(name) not in self.kinds:
            with pointing_at(name, self.text):
                raise RulesError(f"{str(name)!r} is not declared{suggestion(name, self.kinds)}")
        return str(name)

    def _kind_of(self, name: Syntax) -> str:
        base = str(name)
        for _ in self.parents:
            base = self.parents.get(base, base)
        if base not in _PRIMITIVES:
            with pointing_at(name, self.text):
                raise RulesError(f"the type {str(name)!r} is not declared")
        return base
