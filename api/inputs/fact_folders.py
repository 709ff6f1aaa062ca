"""Loads Soufflé programs with their input files, and folders of files of facts."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from ...core.errors import DataError, FileError, listing
from ...files.fact_cells import value_of_cell
from ...files.fact_files import read_fact_file
from ...files.paths import FilePath
from ...files.reading import Reading
from ...files.text import read_text
from ...logic.dates import spell_date
from ...store.declarations import FactFile
from ...store.program import Facts, Program
from ...store.terms import Constant, canonical_number, name_as_constant

_DECIMAL = re.compile(r"-?(0|[1-9][0-9]{0,299})(\.[0-9]+)?(e-[0-9]+)?")


def is_fact_source(source: object) -> bool:
    """Tell whether a source is a `.facts` file or a folder."""
    if not isinstance(source, str | os.PathLike):
        return False
    return os.path.isdir(source) or (str(source).endswith(".facts") and os.path.isfile(source))


def read_inputs(
    wanted: Sequence[FactFile], program: str | None, given: Sequence[FilePath], encoding: str | None
) -> Program:
    """Read the files that a Soufflé program asks for, from the `given` files and folders.

    If none is given they are sought beside the program, in its folder `facts`, and here.
    """
    beside = Path(program or "").parent
    places = list(map(Path, given)) or [*dict.fromkeys([beside, beside / "facts", Path()])]
    tables = []
    for file in wanted:
        paths = (place / file.name if place.is_dir() else place for place in places)
        path = next((p for p in paths if p.name == Path(file.name).name and p.is_file()), None)
        if path is None:
            cause = f"its input {file.name} is not in {listing(map(str, places))}; give its folder"
            raise FileError(cause, source=program)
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
            tables.append(Facts(file.predicate, columns, str(path)))
        elif read_text(path, encoding):
            tables.append(Facts(file.predicate, [], str(path)))
    return Program((), tuple(tables))


def read_undeclared(source: FilePath, reading: Reading) -> Program:
    """Read a `.facts` file, or all in a folder, without a program that gives their types."""
    paths = sorted(Path(source).glob("*.facts")) if os.path.isdir(source) else [Path(source)]
    if not paths:
        return _read_outputs(Path(source), reading)
    tables = []
    for path in paths:
        if columns := read_fact_file(path, None, reading.encoding):
            constants = [
                _constants([spell_date(str(cell).strip()) for cell in column]) for column in columns
            ]
            tables.append(Facts(path.stem, constants, str(path)))
    return Program((), tuple(tables))


def _read_outputs(folder: Path, reading: Reading) -> Program:
    """Read the files that `closure` wrote for our own Datalog, which other tables are not like."""
    if not (paths := sorted(folder.glob("*.csv"))):
        raise FileError("this folder has no .facts files", source=str(folder))
    if reading.header is not False:
        cause = "give --no-header if `closure -o` wrote this folder, or else name each table in it"
        raise FileError(f"there are no .facts files; {cause}", source=str(folder))
    tables = []
    for path in paths:
        columns = [list(map(str, each)) for each in read_fact_file(path, None, "utf-8")]
        if len(columns) == 1 and any(re.match('(?!").*[,;|]', cell) for cell in columns[0]):
            raise DataError("`closure -o` did not write this; name it by itself", source=str(path))
        if columns:
            values = [] if columns == [["()"]] else [list(map(value_of_cell, c)) for c in columns]
            tables.append(Facts(path.stem, values, str(path)))
    return Program((), tuple(tables))


def _constants(cells: list[str]) -> list[Constant]:
    """Read plain integers as numbers, and decimals too if the column has nothing else."""
    values = {cell: name_as_constant(cell) for cell in set(cells)}
    if all(map(_DECIMAL.fullmatch, values)):
        values |= {c: canonical_number(float(c)) for c, v in values.items() if isinstance(v, str)}
    return [values[cell] for cell in cells]
