"""Reads the triples of N-Triples and Turtle files, with pyoxigraph."""

from typing import Any

from ..core.errors import DataError, FileError, errors_in
from ..logic.dates import spell_date
from .paths import FilePath, suffix_of
from .text import read_text

RDF_SUFFIXES = (".nt", ".ttl")


def read_rdf(path: FilePath) -> list[tuple[str, str, str]]:
    """Return a file's triples as names.

    An IRI is named in full, a literal by its text and any language, and a blank node by its order.
    """
    with errors_in(str(path)):
        try:
            import pyoxigraph as rdf
        except ImportError:
            raise FileError("reading RDF needs the extra `rdf`: pip install pyoxigraph") from None
        blanks: dict[str, str] = {}

        def name(term: Any) -> str:
            if isinstance(term, rdf.BlankNode):
                return blanks.setdefault(term.value, f"_:b{len(blanks) + 1}")
            if isinstance(term, rdf.Literal):
                return f"{term.value}@{term.language}" if term.language else spell_date(term.value)
            if isinstance(term, rdf.NamedNode):
                return str(term.value)
            raise DataError("a triple cannot stand inside another")

        form = rdf.RdfFormat.TURTLE if suffix_of(path) == ".ttl" else rdf.RdfFormat.N_TRIPLES
        try:
            triples = rdf.parse(read_text(path, "utf-8"), form)
            return [(name(t.subject), name(t.predicate), name(t.object)) for t in triples]
        except SyntaxError as error:
            cause = error.msg.partition(": ")[2] or error.msg
            raise DataError(cause, line=error.lineno, column=error.offset) from None
