"""Names and writes the files of a certificate, each packed with gzip if its name ends in `.gz`."""

import gzip
import os
from pathlib import Path

from ..logic.sat.cnf import Refutation
from .output import write
from .paths import FilePath, suffix_of

NOTHING_PROVED = "Nothing is proved, so no certificate is written."
_GZIP_LEVEL = 4  # higher ones take longer than many a search


def beside(certificate: FilePath, ending: str) -> str:
    """Return the certificate's path with another ending, in the place of such as `.json.gz`."""
    path = Path(certificate)
    return f"{(path.with_suffix('') if _is_packed(path) else path).with_suffix('')}{ending}"


def write_packed(path: FilePath, content: bytes) -> None:
    """Write a file whole. The same content always gives the same bytes."""
    write(path, gzip.compress(content, _GZIP_LEVEL, mtime=0) if _is_packed(path) else content)


def refutation_paths(certificate: FilePath) -> tuple[str, str]:
    """Return the paths of the clauses and of their refutation, one of which is the given one."""
    given, packed = os.fspath(certificate), ".gz" if _is_packed(certificate) else ""
    if given.lower().endswith(f".drup{packed}"):
        return beside(given, f".cnf{packed}"), given
    return given, beside(given, f".drup{packed}")


def write_refutation(certificate: FilePath, refutation: Refutation) -> str:
    """Write the clauses and their refutation, and return a sentence that says so."""
    paths = refutation_paths(certificate)
    for path, text in zip(paths, refutation, strict=True):
        write_packed(path, text.encode())
    return f"Wrote the clauses to {paths[0]} and their refutation to {paths[1]}."


def _is_packed(path: FilePath) -> bool:
    return suffix_of(Path(path)) == ".gz"
