"""Reads and writes Espresso's PLA format."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from ..core import limits
from ..core.effort import Effort
from ..core.errors import OptionError, RulesError, listing
from ..core.figures import counted
from .conditions import Condition, Flag, Not, all_of, any_of, negation
from .features import Boolean, Target, default_names
from .rules import Rules

_LOOKS_LIKE_PLA = re.compile(r"^\s*\.(i|o|mv)\s+\d", re.MULTILINE | re.IGNORECASE)
_INPUTS = "01-2"
# The set that each output character puts a cube in: on (f), off (r), don't-care (d) or none.
_OUTPUTS = {"1": "f", "4": "f", "0": "r", "-": "d", "2": "d", "~": "", "3": ""}
_TYPES = ("f", "r", "fd", "fr", "dr", "fdr")
_UNSUPPORTED = ("mv", "kiss", "symbolic", "symbolic-output", "pair", "label")


@dataclass(frozen=True)
class PartialRules:
    """Holds rules and the inputs on which their answer matters.

    `care` gives 0 on a PLA's don't-cares, and is None if there are none.
    """

    rules: Rules
    care: Rules | None


def is_pla(text: str) -> bool:
    """Return whether the text has a line that only a PLA would have."""
    return _LOOKS_LIKE_PLA.search(text) is not None


def parse_pla(text: str, output_index: int | None = None, *, lenient: bool = False) -> PartialRules:
    """Parse the output at `output_index` of a PLA.

    If `lenient`, a PLA with one output gives that one whatever the index.
    """
    if len(text) > limits.PLA_CHARACTERS:
        raise RulesError(f"the PLA passes the limit of {limits.PLA_CHARACTERS:,} characters")
    reader = _Reader()
    for number, line in enumerate(text.splitlines(), 1):
        try:
            if not reader.read(line.partition("#")[0].strip()):
                break
        except RulesError as error:
            error.line = number
            raise
    return reader.finish(output_index, lenient)


class _Reader:
    """Collects the keywords and cubes of a PLA, line by line."""

    def __init__(self) -> None:
        self.sizes: dict[str, int] = {}
        self.labels: dict[str, list[str]] = {}
        self.kind = "fd"
        self.cubes: list[str] = []
        self.pending = ""  # a cube may run over several lines

    def read(self, line: str) -> bool:
        """Read a line without its comment. Return False at the end mark."""
        if line.startswith("."):
            self._require_whole_cubes()
            keyword, *words = line[1:].split() or [""]
            if keyword.lower() in ("e", "end"):
                return False
            self._keyword(keyword.lower(), words)
        elif line and (self.sizes or re.fullmatch(r"[01\-~|\s]+", line)):  # else it is a title
            self._cube(re.sub(r"[\s|]", "", line))
        return True

    def finish(self, index: int | None, lenient: bool) -> PartialRules:
        """Return the rules of one output from the cubes that were read."""
        self._require_whole_cubes()
        inputs, outputs = self._size("i"), self._size("o")
        if index is None and outputs > 1:
            raise OptionError(f"this PLA has {outputs} outputs; pick one with --output-index")
        if index is None or (outputs == 1 and lenient):
            index = 0
        if not 0 <= index < outputs:
            raise OptionError(f"--output-index counts from 0 to {outputs - 1} here, not {index}")
        features = tuple(map(Boolean, self.labels.get("ilb") or default_names(inputs)))
        tests: list[dict[str, Condition]] = [
            {"0": Not(Flag(f.name)), "1": Flag(f.name)} for f in features
        ]
        sets: defaultdict[str, list[Condition]] = defaultdict(list)
        for cube in self.cubes:
            if (meaning := _OUTPUTS[cube[inputs + index]]) and meaning in self.kind:
                fixed = [
                    test[char] for test, char in zip(tests, cube, strict=False) if char in test
                ]
                sets[meaning].append(all_of(fixed))
        on, off, dont_care = (any_of(sets[meaning]) for meaning in "frd")
        cared = [negation(dont_care)] if sets["d"] else []
        if "f" in self.kind and "r" in self.kind:
            _require_disjoint(Rules.from_formula(features, all_of([on, off])))
            cared.append(any_of([*sets["f"], *sets["r"]]))
        target = Target(self.labels["ob"][index]) if "ob" in self.labels else Target()
        formula = on if "f" in self.kind else negation(off)
        rules = Rules.from_list(features, target, [(formula, 1)], 0)
        return PartialRules(rules, Rules.from_formula(features, all_of(cared)) if cared else None)

    def _keyword(self, keyword: str, words: list[str]) -> None:
        if keyword in ("i", "o"):
            size = int(words[0]) if words and re.fullmatch(r"[0-9]{1,9}", words[0]) else -1
            least = 1 if keyword == "o" else 0
            if not least <= size <= limits.COLUMNS or keyword in self.sizes:
                most = f"{limits.COLUMNS:,}"
                raise RulesError(f".{keyword} stands once, with a number up to the limit of {most}")
            self.sizes[keyword] = size
        elif keyword in ("ilb", "ob"):
            if len(words) != (size := self._size(keyword[0])):
                raise RulesError(f".{keyword} has {len(words)} names, but .{keyword[0]} is {size}")
            self.labels[keyword] = words
        elif keyword == "type":
            self.kind = "".join(words).lower()
            if self.kind not in _TYPES:
                raise RulesError(f"the type {self.kind!r} is not one of {listing(_TYPES)}")
        elif keyword in _UNSUPPORTED or (keyword == "phase" and "0" in "".join(words)):
            raise RulesError(f".{keyword} is not supported: only plain Boolean PLAs are read")

    def _cube(self, characters: str) -> None:
        inputs, outputs = self._size("i"), self._size("o")
        for position, char in enumerate(characters, len(self.pending)):
            if position >= inputs + outputs:
                raise RulesError(
                    f"a cube has {counted(inputs, 'input')} and {counted(outputs, 'output')}, "
                    "and this has more"
                )
            if char not in (allowed := _INPUTS if position < inputs else _OUTPUTS):
                raise RulesError(f"expected one of {' '.join(allowed)}, found {char!r}")
        self.pending += characters
        if len(self.pending) == inputs + outputs:
            self.cubes.append(self.pending)
            self.pending = ""

    def _size(self, keyword: str) -> int:
        if keyword not in self.sizes:
            raise RulesError(f"the PLA lacks its .{keyword} line, which must come first")
        return self.sizes[keyword]

    def _require_whole_cubes(self) -> None:
        if self.pending:
            raise RulesError(f"the last cube, {self.pending[:60]}, is cut short")


def _require_disjoint(overlap: Rules) -> None:
    """Raise RulesError if an input satisfies `overlap`, the on-set and the off-set at once."""
    from .sat.encoder import RuleEncoder
    from .sat.inputs import inputs_where

    encoder = RuleEncoder(overlap.features, Effort())
    for values in inputs_where(encoder, [encoder.holds(overlap)]):
        point = "".join("1" if value else "0" for value in values.values())
        raise RulesError(f"the input {point} is in both the on-set and the off-set")


def require_pla_form(rules: Rules) -> None:
    """Raise RulesError unless the rules have two classes and Boolean inputs with no gaps."""
    rules.true_class("a PLA")
    for feature in rules.features:
        if not isinstance(feature, Boolean) or feature.or_missing:
            raise RulesError(
                f"a PLA has plain Boolean inputs only, and {feature.name!r} is not one"
            )


def to_pla(rules: Rules) -> str:
    """Write the rules as a PLA that lists the on-set, with every feature as an input."""
    require_pla_form(rules)
    names = [re.sub(r"[\s#]", "_", name) for name in (*rules.feature_by_name, rules.target.name)]
    if len(set(names[:-1])) < len(rules.features):
        raise RulesError("two features would share a name in a PLA, whose names hold no spaces")
    cubes = [f"{cube} 1" for cube in _on_set(rules)]
    head = [
        f".i {len(rules.features)}",
        ".o 1",
        " ".join([".ilb", *names[:-1]]),
        f".ob {names[-1]}",
    ]
    return "\n".join([*head, f".p {len(cubes)}", *cubes, ".e"]) + "\n"


def _on_set(rules: Rules) -> Iterator[str]:
    """Yield the input part of each cube of the true class."""
    from .covers.cubes import literals_of
    from .covers.of_rules import RuleSpace

    space, label = RuleSpace(rules, (), Effort()), rules.true_class("a PLA")
    if (cubes := space.terms_as_written(label)) is None:
        with space.function(label) as function:
            cubes = function.quick_cover()
    for cube in cubes:
        fixed = {space.tests[at]: "01"[value] for at, value in literals_of(cube)}
        yield "".join(fixed.get(Flag(feature.name), "-") for feature in rules.features)
