"""Writes and reads rules as JSON. Nodes stay a flat list, so that large trees load quickly."""

import hashlib
import json
from dataclasses import asdict
from typing import Any

from ...core.errors import RulesError
from ...core.garbage import collector_paused
from ..conditions import (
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
    Ratio,
    Score,
    Slope,
    Source,
    Summand,
    Term,
)
from ..features import (
    Boolean,
    Category,
    Feature,
    Number,
    Target,
    fields_of,
    is_whole,
    require_distinct,
)
from ..nodes import Leaf, Node, Split
from ..outcomes import Amount, Outcome, Range
from ..rules import Rules
from ..ruleset import FORMAT_VERSION, RuleSet, require_known_version
from ..scope import require_shallow

FORMAT = "rulescope rules"
_KINDS: dict[str, type[Feature]] = {"number": Number, "category": Category, "bool": Boolean}
_KIND_NAMES = {kind: name for name, kind in _KINDS.items()}


@collector_paused()
def to_json(
    rules: RuleSet, *, comment: str | None = None, origin: dict[str, Any] | None = None
) -> str:
    """Return the rules as JSON, with one line for each feature and node so that diffs read well.

    `from_json` ignores `comment` and `origin`. The origin gets a hash that reveals later edits.
    """
    body = _body(rules)
    head = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        **({"comment": comment} if comment else {}),
        **({"origin": {**origin, "rules_hash": short_hash(body)}} if origin else {}),
    }
    return f"{{\n{_laid_out(head)},\n{body}\n}}\n"


@collector_paused()
def json_hash(rules: RuleSet) -> str:
    """Return the hash that `to_json` gives these rules."""
    return short_hash(_body(rules))


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def _body(rules: RuleSet) -> str:
    return _laid_out(
        {
            "features": [_encode_feature(feature) for feature in rules.features],
            "target": _encode_target(rules.target),
            "only_within_ranges": rules.only_within_ranges,
            "concepts": [{"name": name, "test": _encode(test)} for name, test in rules.concepts],
            **({"scores": list(map(_encode_score, rules.scores))} if rules.scores else {}),
            "nodes": [_encode_node(node) for node in rules.nodes],
        }
    )


def _laid_out(members: dict[str, Any]) -> str:
    dumps = json.JSONEncoder(ensure_ascii=False).encode

    def layout(value: object) -> str:
        if isinstance(value, list) and value:
            return "[\n" + ",\n".join(f"    {dumps(item)}" for item in value) + "\n  ]"
        return dumps(value)

    return ",\n".join(f'  "{key}": {layout(value)}' for key, value in members.items())


@collector_paused()
def from_json(text: str) -> Rules:
    """Parse the JSON export. Raise RulesError if it is damaged or of an unknown version."""
    try:
        document = json.loads(text)
        if document.get("format") != FORMAT:
            raise RulesError(f'this JSON holds no rules: its "format" is not "{FORMAT}"')
        require_known_version(document["version"])
        reader = _Reader(_typed(document.get("scores", []), list))
        return Rules(
            tuple(map(_decode_feature, document["features"])),
            _decode_target(document["target"]),
            tuple(map(reader.node, document["nodes"])),
            tuple((entry["name"], reader.test(entry["test"])) for entry in document["concepts"]),
            _typed(document["only_within_ranges"], bool),
        )
    except json.JSONDecodeError as error:
        raise RulesError(
            f"damaged JSON: {error.msg}", line=error.lineno, column=error.colno
        ) from None
    except RecursionError:
        raise RulesError("the JSON nests deeper than any rules may") from None
    except KeyError as error:
        raise RulesError(f"damaged JSON rules: {error} is absent or unknown") from None
    except (AttributeError, OverflowError, TypeError, ValueError) as error:
        raise RulesError(f"damaged JSON rules: {error}") from None


def _encode_target(target: Target) -> dict[str, Any]:
    return {
        "name": target.name,
        **({"kind": "number"} if target.is_number else {"classes": target.classes}),
    }


def _decode_target(entry: dict[str, Any]) -> Target:
    name = _typed(entry["name"], str)
    is_number = entry.get("kind") == "number"
    return Target.of_numbers(name) if is_number else Target(name, _typed(entry["classes"], list))


def _encode_outcome(outcome: Outcome) -> dict[str, Any]:
    match outcome:
        case Amount(constant, terms):
            return {"value": constant, "plus": _encode_terms(terms)}
        case Range(low, high):
            return {"range": [low, high]}
    return {"class": outcome}


def _encode_node(node: Node) -> dict[str, Any]:
    if isinstance(node, Leaf):
        return _encode_outcome(node.label)
    named = {} if node.name is None else {"name": node.name}
    return {**named, "if": _encode(node.test), "then": node.then, "else": node.otherwise}


def _encode_score(score: Score) -> dict[str, Any]:
    lines = [
        asdict(line)
        if isinstance(line, Slope)
        else [{"if": _encode(band.test), "points": band.points} for band in line]
        for line in score.lines
    ]
    return {"name": score.name, "base": score.base, "lines": lines}


def _encode_feature(feature: Feature) -> dict[str, Any]:
    kind = "integer" if is_whole(feature) else _KIND_NAMES[type(feature)]
    return {"kind": kind, **fields_of(feature)}


def _decode_feature(entry: dict[str, Any]) -> Feature:
    fields = dict(entry)
    _typed(fields["or_missing"], bool)
    _typed(fields.get("values") or [], list)
    if (kind := fields.pop("kind")) in ("number", "integer"):
        return Number(**fields, whole=kind == "integer")
    return _KINDS[kind](**fields)


def _encode(condition: Condition) -> Any:
    match condition:
        case Constant(value):
            return value
        case Flag(feature):
            return {"flag": feature}
        case Missing(feature):
            return {"missing": feature}
        case Concept(name):
            return {"concept": name}
        case Member(feature, values, excluded):
            return {"category": feature, "not in" if excluded else "in": values}
        case Compare(terms, relation, bound):
            return {"sum": _encode_terms(terms), "relation": relation, "bound": bound}
        case Ratio(dividend, divisor, relation, bound):
            sides = {"dividend": _encode_summands(dividend), "divisor": _encode_summands(divisor)}
            return {**sides, "relation": relation, "bound": bound}
        case Highest(score, _, margin):
            return {"highest": score.name, "by": margin}
        case Not(item):
            return {"not": _encode(item)}
        case And(items):
            return {"and": [_encode(item) for item in items]}
        case Or(items):
            return {"or": [_encode(item) for item in items]}
        case Count(quantifier, count, items):
            return {"quantifier": quantifier, "count": count, "of": [_encode(i) for i in items]}


def _encode_terms(terms: tuple[Term, ...]) -> list[Any]:
    return [
        [w, source if isinstance(source, str) else _encode_source(source)] for w, source in terms
    ]


def _encode_source(source: Condition | Score) -> Any:
    return {"score": source.name} if isinstance(source, Score) else _encode(source)


def _encode_summands(summands: tuple[Summand, ...]) -> list[Any]:
    return [_encode_terms((each,))[0] if isinstance(each, Term) else each for each in summands]


class _Reader:
    """Decodes nodes and tests, which may name the scores."""

    def __init__(self, scores: list[Any]) -> None:
        self._scores: dict[str, Score] = {}
        require_distinct((entry["name"] for entry in scores), "score")
        for entry in scores:
            lines = tuple(map(self._line, _typed(entry["lines"], list)))
            self._scores[entry["name"]] = Score(entry["name"], lines, entry["base"])

    def node(self, entry: dict[str, Any]) -> Node:
        if "class" in entry:
            return Leaf(entry["class"])
        if "value" in entry:
            return Leaf(Amount(entry["value"], self._terms(_typed(entry["plus"], list), 1)))
        if "range" in entry:
            low, high = entry["range"]
            return Leaf(Range(low, high))
        return Split(self.test(entry["if"]), entry["then"], entry["else"], entry.get("name"))

    def test(self, entry: Any, depth: int = 1) -> Condition:
        require_shallow(depth)
        match entry:
            case {"sum": list(pairs), "relation": relation, "bound": bound}:
                return Compare(self._terms(pairs, depth), relation, bound)
            case {
                "dividend": list(above),
                "divisor": list(below),
                "relation": sign,
                "bound": bound,
            }:
                sides = self._summands(above, depth), self._summands(below, depth)
                return Ratio(*sides, sign, bound)
            case bool(value):
                return Constant(value)
            case {"flag": str(feature)}:
                return Flag(feature)
            case {"missing": str(feature)}:
                return Missing(feature)
            case {"concept": str(name)}:
                return Concept(name)
            case {"category": str(feature), "in": list(values)}:
                return Member(feature, tuple(values))
            case {"category": str(feature), "not in": list(values)}:
                return Member(feature, tuple(values), excluded=True)
            case {"highest": str(name), "by": margin}:
                others = tuple(score for own, score in self._scores.items() if own != name)
                return Highest(self._scores[name], others, margin)
            case {"not": item}:
                return Not(self.test(item, depth + 1))
            case {"and": list(items)}:
                return And(tuple([self.test(item, depth + 1) for item in items]))
            case {"or": list(items)}:
                return Or(tuple([self.test(item, depth + 1) for item in items]))
            case {"quantifier": quantifier, "count": count, "of": list(items)}:
                return Count(quantifier, count, tuple([self.test(i, depth + 1) for i in items]))
        raise ValueError(f"{str(entry)[:60]} is not a condition")

    def _line(self, entry: Any) -> Line:
        if isinstance(entry, dict):
            return Slope(**entry)
        return tuple(Band(self.test(band["if"]), band["points"]) for band in entry)

    def _source(self, entry: Any, depth: int) -> Source:
        is_score = isinstance(entry, dict) and "score" in entry
        return self._scores[entry["score"]] if is_score else self.test(entry, depth + 1)

    def _terms(self, pairs: list[Any], depth: int) -> tuple[Term, ...]:
        return tuple(
            [Term(w, s if isinstance(s, str) else self._source(s, depth)) for w, s in pairs]
        )

    def _summands(self, entries: list[Any], depth: int) -> tuple[Summand, ...]:
        return tuple([self._terms([e], depth)[0] if isinstance(e, list) else e for e in entries])


def _typed(value: Any, kind: type) -> Any:
    """Return the value. Raise TypeError unless it is of this kind."""
    if not isinstance(value, kind):
        raise TypeError(f"expected a {kind.__name__}, found {str(value)[:60]}")
    return value
