"""Loads Datalog programs and facts from text, files, stores and rule sets."""

import os
import re
from collections.abc import Callable, Sequence
from typing import Any

from ...core.choices import DecimalMark
from ...core.errors import OptionError, RulesError, errors_in, suggestion
from ...files.paths import is_path, opened, suffix_of
from ...files.rdf import RDF_SUFFIXES
from ...files.reading import Reading
from ...files.sqlite import is_sqlite
from ...files.text import read_text
from ...graphs.iris import with_iris_of
from ...logic.exports.provenance import Provenance, read_provenance
from ...logic.parser import parse_rules
from ...logic.rules import Rules
from ...store.clauses import Origin
from ...store.declarations import FactFile
from ...store.from_rules import from_rules
from ...store.mined_rules import is_mined, parse_mined
from ...store.parser import parse_atom, parse_program, parse_query
from ...store.premises import Atom, Premise, atoms_of
from ...store.program import Program
from ...store.souffle import is_souffle, parse_souffle
from ...store.terms import is_verbatim
from .fact_folders import is_fact_source, read_inputs, read_undeclared
from .stores import read_store

ProgramSource = Any
"""A program or its text, rules, or the path of Datalog, rules, a store, triples or a table."""

_TABLES = (".csv", ".tsv", ".txt", ".tab", ".triples", ".xlsx", ".parquet", *RDF_SUFFIXES)
_HEAD_BYTES = 20_000


def load_program(
    *sources: ProgramSource,
    encoding: str | None = None,
    decimal: DecimalMark | None = None,
    totals: bool | None = None,
    sheet: str | None = None,
    header: bool | None = None,
    min_confidence: float | None = None,
) -> Program:
    """Load Datalog rules and facts from several sources as one program.

    Parameters
    ----------
    *sources : Program, Rules, Extraction, str or path
        Datalog as text or in a file, a Soufflé program, a folder of `.facts` files, a saved
        store, triples, or a table. Rules, a `.rules` file
        and the result of `extract` become rules for `prediction(Row, Class)`. A table gives the
        cells that such rules read, or else a fact for each row, named after its file.
    encoding, decimal : str, optional
        The files' encoding and decimal mark, where they cannot be recognised.
    totals : bool, optional
        Whether rows that look like totals are left out. By default such a row is an error.
    sheet : str, optional
        The sheet to read, in a workbook that has several.
    header : bool, optional
        Whether tables of facts or triples have a header. By default their content decides.
    min_confidence : float, optional
        Keep the triples whose confidence reaches this. With 0, further columns are passed over.

    Returns
    -------
    Program

    Raises
    ------
    RulesError
        If the Datalog is malformed or unsafe, or a predicate has two arities.
    DataError, FileError
        If a file cannot be read.
    OptionError
        If a source is of none of these types.

    Examples
    --------
    >>> import rulescope as rs
    >>> program = rs.load_program("parent(ann, bob).", "child(X, Y) :- parent(Y, X).")
    >>> print(program, end="")
    % rulescope datalog 1
    child(X, Y) :- parent(Y, X).
    parent(ann, bob).
    """
    reading = Reading(encoding, decimal, header, totals, sheet, min_confidence)
    program = load_beside(Program, sources, reading)
    return with_iris_of(program, program)


def load_beside(
    known: Callable[[], Program], sources: Sequence[ProgramSource], reading: Reading
) -> Program:
    """Load sources as one program, for use with the program that `known` returns.

    Tables are read last, since the rules decide which facts a table gives. `known` is called only
    if there is a table.
    """
    folders = list(filter(is_fact_source, sources))
    sources = [source for source in sources if not is_fact_source(source)]
    tables = [source for source in sources if _is_table(source)]
    program, has_inputs = Program(), False
    for source in (source for source in sources if not any(source is table for table in tables)):
        loaded, inputs = _load_one(source, reading.encoding)
        name = os.fspath(source) if inputs and is_path(source) else None
        program += loaded + read_inputs(inputs, name, folders, reading.encoding)
        has_inputs = has_inputs or bool(inputs)
    for folder in () if has_inputs else folders:
        program += read_undeclared(folder, reading)
    for path in tables:
        from .fact_tables import read_facts  # loads pandas

        program += read_facts(path, known() + program, reading)
    return program


def load_without_inputs(source: ProgramSource, encoding: str | None) -> Program:
    """Load one source, but not the files that a Soufflé program names as its inputs."""
    if is_fact_source(source) or _is_table(source):
        return load_program(source, encoding=encoding)
    return _load_one(source, encoding)[0]


def _is_table(source: ProgramSource) -> bool:
    if suffix_of(source) in (".txt", ".tsv") and os.path.isfile(source):
        with opened(source) as file:
            return not is_mined(file.read(_HEAD_BYTES).decode(errors="replace"))
    return suffix_of(source) in _TABLES


def as_sources(sources: ProgramSource | Sequence[ProgramSource]) -> list[ProgramSource]:
    """Return one source, or a list or tuple of them, as a list."""
    return list(sources) if isinstance(sources, list | tuple) else [sources]


def is_program(source: object) -> bool:
    """Tell whether a source is Datalog, as opposed to rules about the columns of a row."""
    if isinstance(source, str) and not is_path(source):
        return ":-" in re.sub(r'"[^"]*"|`[^`]*`|#.*', "", source)
    return isinstance(source, Program) or suffix_of(source) in (".dl", ".lp", ".db", ".sqlite")


def as_atom(text: str, program: Program, option: str) -> Atom:
    """Parse the argument of `option`, and raise RulesError unless it fits the program."""
    with errors_in(option):
        _require_fit(atom := parse_atom(_as_spelled_in(program, text)), program)
    return atom


def as_query(text: str, program: Program) -> tuple[Premise, ...]:
    """Parse the argument of `--query`, and raise RulesError unless its atoms fit the program."""
    with errors_in("--query"):
        query = parse_query(_as_spelled_in(program, text))
        for atom in atoms_of(query):
            _require_fit(atom, program)
    return query


def _as_spelled_in(program: Program, text: str) -> str:
    """Mark the dates in a query as verbatim where the program has them in just that spelling."""

    def marked(found: re.Match[str]) -> str:
        is_held = is_verbatim(found[1]) and found[1] in program.verbatim_texts
        return f'r"{found[1]}"' if is_held else found[0]

    return re.sub(r'r?"((?:[^"\\]|\\.)*)"', marked, text)


def _require_fit(atom: Atom, program: Program) -> None:
    if (arity := program.arities.get(atom.predicate)) is None:
        hint = suggestion(atom.predicate, program.arities)
        raise RulesError(f"there is no predicate {atom.predicate!r}{hint}")
    if arity != len(atom.arguments):
        raise RulesError(f"{atom.predicate!r} has arity {arity}, not {len(atom.arguments)}")


def as_fact(text: str, program: Program) -> Atom:
    """Parse the argument of `--why`, which must be an atom of the program without variables."""
    fact = as_atom(text, program, "--why")
    if fact.variables:
        raise OptionError(f"--why takes a fact, and {fact} holds a variable; try --query")
    return fact


def _load_one(source: ProgramSource, encoding: str | None) -> tuple[Program, list[FactFile]]:
    """Load any source but a table. Return it with the files that it asks for."""
    if isinstance(source, Program):
        return source, []
    if isinstance(source, Rules):
        return from_rules(source), []
    if isinstance(rules := getattr(source, "rules", None), Rules):  # the result of `extract`
        return from_rules(rules, Origin(**getattr(source, "origin", {}))), []
    if not isinstance(source, str | os.PathLike):
        raise OptionError(f"expected Datalog, rules or a path, found a {type(source).__name__}")
    if not is_path(source):
        return _parse(str(source), "the Datalog given as text")
    if is_sqlite(source):
        return read_store(source), []
    text = read_text(source, encoding)
    if suffix_of(source) not in (".rules", ".json"):
        return _parse(text, os.fspath(source))
    with errors_in(os.fspath(source)):
        rules = parse_rules(text)
        return program_of(rules, read_provenance(text, rules)), []


def _parse(text: str, name: str) -> tuple[Program, list[FactFile]]:
    if is_mined(text[:_HEAD_BYTES]):
        return parse_mined(text, name), []
    return parse_souffle(text, name) if is_souffle(text) else (parse_program(text, name), [])


def program_of(rules: Rules, provenance: Provenance | None) -> Program:
    """Return rules as Datalog, with the part of their provenance that a store keeps."""
    if provenance is None:
        return from_rules(rules)
    return from_rules(rules, Origin(provenance.model, provenance.method, provenance.fidelity))
