"""Finds and reads the files in a folder of facts, and writes such a folder."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from ..core.errors import DataError, FileError, listing
from ..logic.dates import spell_date
from .fact_cells import value_of_cell
from .fact_files import Value, plain_number, read_fact_file
from .output import make_folder, write
from .paths import FilePath
from .reading import Reading

_DECIMAL = re.compile(r"-?(0|[1-9][0-9]{0,299})(\.[0-9]+)?(e-[0-9]+)?")


def is_fact_source(source: object) -> bool:
    """Tell whether a source is a `.facts` file or a folder."""
    if not isinstance(source, str | os.PathLike):
        return False
    return os.path.isdir(source) or (str(source).endswith(".facts") and os.path.isfile(source))


def find_input(name: str, program: str | None, given: Sequence[FilePath]) -> Path:
    """Return the file that a Soufflé program asks for, among the `given` files and folders.

    If none is given it is sought beside the program, in its folder `facts`, and here.
    """
    beside = Path(program or "").parent
    places = list(map(Path, given)) or [*dict.fromkeys([beside, beside / "facts", Path()])]
    for path in (place / name if place.is_dir() else place for place in places):
        if path.name == Path(name).name and path.is_file():
            return path
    cause = f"its input {name} is not in {listing(map(str, places))}; give its folder"
    raise FileError(cause, source=program)


def read_undeclared(
    source: FilePath, reading: Reading, of_name: Callable[[str], Value]
) -> Iterator[tuple[Path, list[list[Value]]]]:
    """Yield the columns of a `.facts` file, or of all in a folder, whose types no program gives."""
    paths = sorted(Path(source).glob("*.facts")) if os.path.isdir(source) else [Path(source)]
    if not paths:
        yield from _read_outputs(Path(source), reading)
    for path in paths:
        if columns := read_fact_file(path, None, reading.encoding):
            yield path, [_values(column, of_name) for column in columns]


def write_folder(folder: Path, texts: Mapping[Path, str]) -> None:
    """Write files below a folder, and make the folders on the way."""
    make_folder(folder)
    for path, text in texts.items():
        for inner in reversed(path.relative_to(folder).parents):
            make_folder(folder / inner)
        write(path, text)


def _read_outputs(folder: Path, reading: Reading) -> Iterator[tuple[Path, list[list[Value]]]]:
    """Read the files that `closure` wrote for our own Datalog, which other tables are not like."""
    if not (paths := sorted(folder.glob("*.csv"))):
        raise FileError("this folder has no .facts files", source=str(folder))
    if reading.header is not False:
        cause = "give --no-header if `closure -o` wrote this folder, or else name each table in it"
        raise FileError(f"there are no .facts files; {cause}", source=str(folder))
    for path in paths:
        columns = [list(map(str, each)) for each in read_fact_file(path, None, "utf-8")]
        if len(columns) == 1 and any(re.match('(?!").*[,;|]', cell) for cell in columns[0]):
            raise DataError("`closure -o` did not write this; name it by itself", source=str(path))
        if columns:
            values = [] if columns == [["()"]] else [list(map(value_of_cell, c)) for c in columns]
            yield path, values


def _values(column: list[Value], of_name: Callable[[str], Value]) -> list[Value]:
    """Read cells as names, and as decimals if the column has nothing else."""
    cells = [spell_date(str(cell).strip()) for cell in column]
    values = {cell: of_name(cell) for cell in set(cells)}
    if all(map(_DECIMAL.fullmatch, values)):
        values |= {c: plain_number(float(c)) for c, v in values.items() if isinstance(v, str)}
    return [values[cell] for cell in cells]
