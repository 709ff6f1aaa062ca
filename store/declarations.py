"""Defines what a Soufflé program declares beside its rules: types, and files to read and write."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

from ..core.errors import RulesError
from .functors import WORD
from .premises import Atom
from .terms import Argument, Constant, Variable


@dataclass(frozen=True)
class FactFile:
    """Holds where and how a program reads or writes a predicate.

    A kind is "symbol", "number", "unsigned" or "float". `columns` are the places in a line that
    are read, and `unsupported` is a parameter that keeps us from reading or writing the file.
    """

    predicate: str
    kinds: tuple[str, ...]
    name: str
    delimiter: str
    header: tuple[str, ...] | None
    is_quoted: bool
    columns: tuple[int, ...]
    unsupported: str | None


def fact_file(
    predicate: str, attributes: Sequence[tuple[str, str]], suffix: str, given: Mapping[str, str]
) -> FactFile:
    """Return the file that the parameters of `.input` or `.output` describe.

    `attributes` are the name and the kind of each argument.
    """
    left = dict(given)
    is_quoted, has_header = (left.pop(key, "") == "true" for key in ("rfc4180", "headers"))
    name = left.pop("filename", left.pop("name", predicate) + suffix)
    delimiter = left.pop("delimiter", "," if is_quoted else "\t")
    places = left.pop("columns", "").split(":")
    if not name or not delimiter or (is_quoted and (len(delimiter) > 1 or delimiter in '"\r\n')):
        raise RulesError(f"the file of {predicate!r} needs a name and a usable delimiter")
    if places == [""]:
        places = list(map(str, range(len(attributes))))
    if len(set(places)) != len(attributes) or not all(p.isdecimal() and len(p) < 9 for p in places):
        raise RulesError(f"columns must give one place for each argument of {predicate!r}")
    others = (f"{key}={value}" for key, value in left.items() if (key, value) != ("IO", "file"))
    return FactFile(
        predicate,
        tuple(kind for _, kind in attributes),
        name,
        delimiter,
        tuple(name for name, _ in attributes) if has_header else None,
        is_quoted,
        tuple(map(int, places)),
        next(others, None),
    )


def of_declared_kinds(
    facts: Iterable[Atom], kinds: Mapping[str, Sequence[str]], taken: Collection[Constant]
) -> list[Atom]:
    """Return facts like these whose values have the declared kinds.

    Text in the place of a number becomes a number that occurs nowhere else, nor among the `taken`.
    """
    facts = list(facts)
    used = {*taken, *(argument for fact in facts for argument in fact.arguments)}
    unused = (number for number in count(1) if number not in used)
    numbers: dict[str, int] = {}

    def fitted(value: Argument, kind: str) -> Argument:
        assert not isinstance(value, Variable)
        if kind == "symbol":
            return str(value)
        if isinstance(value, str):
            return numbers.get(value) or numbers.setdefault(value, next(unused))
        if kind == "float":
            return value
        return round(value) % WORD if kind == "unsigned" else round(value)

    return [
        Atom(fact.predicate, tuple(map(fitted, fact.arguments, kinds[fact.predicate])))
        if fact.predicate in kinds
        else fact
        for fact in facts
    ]
