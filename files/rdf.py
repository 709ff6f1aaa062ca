"""Reads the triples of N-Triples and Turtle files, with pyoxigraph."""

import hashlib
import math
import re
from typing import Any

from ..core.errors import DataError, FileError, errors_in
from ..logic.dates import spell_date
from .fact_files import Value, plain_number
from .paths import FilePath, suffix_of
from .text import read_text

RDF_SUFFIXES = (".nt", ".ttl")

_XSD = "http://www.w3.org/2001/XMLSchema#"
_NUMBER_TYPES = re.compile(
    r"decimal|double|float|(unsignedL|l)ong|(unsignedI|i)nt|(unsignedS|s)hort|(unsignedB|b)yte"
    r"|((non(Negative|Positive)|negative|positive)I|i)nteger"
)
_WHOLE = re.compile(r"([+-]?[0-9]{1,300})(\.0*)?")
_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")


def read_rdf(path: FilePath) -> list[tuple[Value, str, Value]]:
    """Return a file's triples.

    An IRI is named in full, a numeric literal is its number, and any other its text and language.
    A blank node is named by its order and a hash of the graph. So no other graph has it, and a
    store finds it again when it is given the same file.
    """
    with errors_in(str(path)):
        rdf, blanks = _pyoxigraph(), dict[str, int]()

        def value(term: Any) -> Any:
            if isinstance(term, rdf.BlankNode):
                return (blanks.setdefault(term.value, len(blanks) + 1),)
            return _value(term, rdf)

        form = rdf.RdfFormat.TURTLE if suffix_of(path) == ".ttl" else rdf.RdfFormat.N_TRIPLES
        try:
            parsed = rdf.parse(read_text(path, "utf-8"), form)
            triples = [(value(t.subject), t.predicate.value, value(t.object)) for t in parsed]
        except SyntaxError as error:
            cause = error.msg.partition(": ")[2] or error.msg
            raise DataError(cause, line=error.lineno, column=error.offset) from None
    if not blanks:
        return triples
    graph = hashlib.sha256(ascii(triples).encode()).hexdigest()[:12]
    names = {(number,): f"_:b{number}_{graph}" for number in blanks.values()}
    return [(names.get(one, one), link, names.get(other, other)) for one, link, other in triples]


def value_of_term(text: str) -> Value:
    """Return an IRI or a literal, written as in N-Triples, as `read_rdf` gives it."""
    if text[:1] == "<" and text[-1:] == ">":
        return text[1:-1]
    if text[:1] != '"':
        return text
    rdf = _pyoxigraph()
    try:
        (triple,) = rdf.parse(f"<a:a> <a:a> {text} .", rdf.RdfFormat.N_TRIPLES)
    except (SyntaxError, ValueError):
        raise DataError(f"{text[:60]} is no RDF literal") from None
    return _value(triple.object, rdf)


def _value(term: Any, rdf: Any) -> Value:
    if isinstance(term, rdf.NamedNode):
        return str(term.value)
    if not isinstance(term, rdf.Literal):
        raise DataError("a triple cannot stand inside another")
    if term.language:
        return f"{term.value}@{term.language}"
    kind, text = term.datatype.value.removeprefix(_XSD), term.value.strip()
    if kind == "boolean":
        return {"1": "true", "0": "false"}.get(text) or str(text)
    if kind != "string" and _NUMBER_TYPES.fullmatch(kind):
        if whole := _WHOLE.fullmatch(text):
            return int(whole[1])
        if _NUMBER.fullmatch(text) and math.isfinite(number := float(text)):
            return plain_number(number)
    return spell_date(term.value)


def _pyoxigraph() -> Any:
    try:
        import pyoxigraph
    except ImportError:
        raise FileError("reading RDF needs the extra `rdf`: pip install pyoxigraph") from None
    return pyoxigraph
