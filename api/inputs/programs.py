"""Opens Datalog programs and facts: text, files, folders, stores, tables and rule sets."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal, Unpack

from ...core.errors import FileError, OptionError, errors_in
from ...files.fact_files import read_fact_file
from ...files.fact_folders import find_input, is_fact_source, read_undeclared
from ...files.paths import FilePath, is_path, opened, suffix_of
from ...files.rdf import RDF_SUFFIXES
from ...files.reading import Reading
from ...files.sqlite import is_sqlite, transaction
from ...files.text import read_text
from ...graphs.iris import with_iris_of
from ...store.declarations import FactFile
from ...store.mined_rules import is_mined, parse_mined
from ...store.parser import parse_program
from ...store.program import Facts, Program
from ...store.souffle import is_souffle, parse_souffle
from ...store.terms import name_as_constant
from .. import options as shared
from ..declaring import command, settings

if TYPE_CHECKING:
    from ...store.saved import SavedStore

ProgramSource = Any
"""A program or its text, rules, or the path of Datalog, rules, a store, triples or a table."""

_TABLES = (".csv", ".tsv", ".txt", ".tab", ".triples", ".xlsx", ".parquet", *RDF_SUFFIXES)
_HEAD_BYTES = 20_000


@command
def load_program(*sources: shared.Sources, **options: Unpack[shared.Facts]) -> Program:
    """Load Datalog rules and facts from several sources as one program.

    Rules, a `.rules` file and the result of `extract` become rules for `prediction(Row, Class)`. A
    table gives the cells that such rules read, or else a fact for each row, named after its file.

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
    % rulescope datalog 3
    child(X, Y) :- parent(Y, X).
    parent(ann, bob).
    """
    program = load_beside(Program, sources, settings(Reading, options))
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
        program += loaded + Program(
            (), tuple(_read_inputs(inputs, name, folders, reading.encoding))
        )
        has_inputs = has_inputs or bool(inputs)
    for folder in () if has_inputs else folders:
        files = read_undeclared(folder, reading, name_as_constant)
        program += Program((), tuple(Facts(p.stem, columns, str(p)) for p, columns in files))
    for path in tables:
        from .fact_tables import read_facts  # loads pandas

        program += read_facts(path, known() + program, reading)
    return program


def load_without_inputs(source: ProgramSource, encoding: str | None) -> Program:
    """Load one source, but not the files that a Soufflé program names as its inputs."""
    if is_fact_source(source) or _is_table(source):
        return load_program(source, encoding=encoding)
    return _load_one(source, encoding)[0]


def as_sources(sources: ProgramSource | Sequence[ProgramSource]) -> list[ProgramSource]:
    """Return one source, or a list or tuple of them, as a list."""
    return list(sources) if isinstance(sources, list | tuple) else [sources]


def is_program(source: object) -> bool:
    """Tell whether a source is Datalog, as opposed to rules about the columns of a row."""
    if isinstance(source, str) and not is_path(source):
        return ":-" in re.sub(r'"[^"]*"|`[^`]*`|#.*', "", source)
    return isinstance(source, Program) or suffix_of(source) in (".dl", ".lp", ".db", ".sqlite")


@contextmanager
def open_store(path: FilePath, mode: Literal["read", "write", "create"]) -> Iterator["SavedStore"]:
    """Yield the store for one transaction. The mode "create" writes, and makes a missing store."""
    from ...store.saved import SavedStore

    if mode != "create" and not os.path.exists(path):
        raise FileError("there is no such store", source=os.fspath(path))
    with transaction(path, "store", writing=mode != "read") as database:
        yield SavedStore(database, os.fspath(path), create=mode == "create")


def read_store(path: FilePath) -> Program:
    """Return all rules and facts of a store."""
    with open_store(path, "read") as store:
        return store.read()


def _is_table(source: ProgramSource) -> bool:
    if suffix_of(source) in (".txt", ".tsv") and os.path.isfile(source):
        with opened(source) as file:
            return not is_mined(file.read(_HEAD_BYTES).decode(errors="replace"))
    return suffix_of(source) in _TABLES


def _load_one(source: ProgramSource, encoding: str | None) -> tuple[Program, list[FactFile]]:
    """Load any source but a table. Return it with the files that it asks for."""
    if isinstance(source, Program):
        return source, []
    if not isinstance(source, str | os.PathLike):
        return _of_rules(source, None), []
    if not is_path(source):
        return _parse(str(source), "the Datalog given as text")
    if is_sqlite(source):
        return read_store(source), []
    text = read_text(source, encoding)
    if suffix_of(source) not in (".rules", ".json"):
        return _parse(text, os.fspath(source))
    with errors_in(os.fspath(source)):
        return _of_rules(source, text), []


def _of_rules(source: object, text: str | None) -> Program:
    """Translate rules about a row: the `text` of a file, Rules, or the result of `extract`."""
    from ...logic.exports.provenance import read_provenance
    from ...logic.parser import parse_rules
    from ...logic.rules import Rules
    from ...store.clauses import Origin
    from ...store.from_rules import from_rules, program_of

    if text is not None:
        parsed = parse_rules(text)
        return program_of(parsed, read_provenance(text, parsed))
    if isinstance(source, Rules):
        return from_rules(source)
    if isinstance(rules := getattr(source, "rules", None), Rules):
        return from_rules(rules, Origin(**getattr(source, "origin", {})))
    raise OptionError(f"expected Datalog, rules or a path, found a {type(source).__name__}")


def _parse(text: str, name: str) -> tuple[Program, list[FactFile]]:
    if is_mined(text[:_HEAD_BYTES]):
        return parse_mined(text, name), []
    return parse_souffle(text, name) if is_souffle(text) else (parse_program(text, name), [])


def _read_inputs(
    wanted: Sequence[FactFile], program: str | None, given: Sequence[FilePath], encoding: str | None
) -> Iterator[Facts]:
    """Read the files that a Soufflé program asks for, from the `given` files and folders."""
    for file in wanted:
        path = find_input(file.name, program, given)
        if file.kinds:
            columns = read_fact_file(
                path,
                file.kinds,
                encoding,
                delimiter=file.delimiter,
                has_header=file.header is not None,
                is_quoted=file.is_quoted,
                places=file.columns,
            )
            yield Facts(file.predicate, columns, str(path))
        elif read_text(path, encoding):
            yield Facts(file.predicate, [], str(path))
