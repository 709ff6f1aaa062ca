"""Names and writes the files of a certificate, each packed with gzip if its name ends in `.gz`."""

import gzip
import os
from pathlib import Path

from ..core.errors import FileError
from ..logic.sat.cnf import Refutation
from ..logic.verdict import Status
from .output import require_writable, write
from .paths import FilePath, is_packed, reason

_GZIP_LEVEL = 4  # higher ones take longer than many a search


def beside(certificate: FilePath, ending: str) -> str:
    """Return the certificate's path with another ending, in the place of such as `.json.gz`."""
    path = Path(certificate)
    return f"{(path.with_suffix('') if is_packed(path) else path).with_suffix('')}{ending}"


def write_packed(path: FilePath, content: bytes) -> None:
    """Write a file whole. The same content always gives the same bytes."""
    write(path, gzip.compress(content, _GZIP_LEVEL, mtime=0) if is_packed(path) else content)


def refutation_paths(certificate: FilePath) -> tuple[str, str]:
    """Return the paths of the clauses and of their refutation, one of which is the given one."""
    given, packed = os.fspath(certificate), ".gz" if is_packed(certificate) else ""
    if given.lower().endswith(f".drup{packed}"):
        return beside(given, f".cnf{packed}"), given
    return given, beside(given, f".drup{packed}")


def write_refutation(certificate: FilePath, refutation: Refutation) -> str:
    """Write the clauses and their refutation, and return a sentence that says so."""
    paths = refutation_paths(certificate)
    for path, text in zip(paths, refutation, strict=True):
        write_packed(path, text.encode())
    return f"Wrote the clauses to {paths[0]} and their refutation to {paths[1]}."


def without_certificate(status: Status, *paths: FilePath) -> list[str]:
    """Return the notes for a run that has no certificate to write to these paths.

    An earlier file there would pass for this run's, so it is removed if the claim is refuted.
    """
    notes = ["No certificate is written, since nothing was proved by bounds or by a solver."]
    if status != "proved":
        notes = ["Nothing is proved, so no certificate is written."]
    for path in [os.fspath(each) for each in paths if os.path.isfile(each)]:
        if status != "refuted":
            notes.append(f"The file {path} is from an earlier run.")
            continue
        require_writable(path)  # which no input is
        try:
            os.remove(path)
        except OSError as error:
            raise FileError(f"cannot remove it: {reason(error)}", source=path) from error
        notes.append(f"Removed the earlier {path}.")
    return notes
