"""Loads Soufflé programs with their input files, and folders of `.facts` files."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from ...core.errors import FileError, listing
from ...files.fact_files import read_fact_file
from ...files.paths import FilePath
from ...files.text import read_text
from ...store.program import Facts, Program
from ...store.souffle import FactFile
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
                path, file.kinds, encoding, delimiter=file.delimiter, has_header=file.has_header
            )
            tables.append(Facts(file.predicate, columns, str(path)))
        elif read_text(path, encoding):
            tables.append(Facts(file.predicate, [], str(path)))
    return Program((), tuple(tables))


def read_undeclared(source: FilePath, encoding: str | None) -> Program:
    """Read a `.facts` file, or all in a folder, without a program that gives their types."""
    paths = sorted(Path(source).glob("*.facts")) if os.path.isdir(source) else [Path(source)]
    if not paths:
        raise FileError("this folder has no .facts files", source=os.fspath(source))
    tables = []
    for path in paths:
        if columns := read_fact_file(path, None, encoding):
            constants = [_constants([str(cell).strip() for cell in column]) for column in columns]
            tables.append(Facts(path.stem, constants, str(path)))
    return Program((), tuple(tables))


def _constants(cells: list[str]) -> list[Constant]:
    """Read plain integers as numbers, and decimals too if the column has nothing else."""
    values = {cell: name_as_constant(cell) for cell in set(cells)}
    if all(map(_DECIMAL.fullmatch, values)):
        values |= {c: canonical_number(float(c)) for c, v in values.items() if isinstance(v, str)}
    return [values[cell] for cell in cells]
