"""Decodes users' text files."""

import codecs
from math import inf

import charset_normalizer

from ..core import limits
from ..core.errors import FileError, OptionError
from .paths import FilePath, opened

_USUAL_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_MOST_CHAOS = 0.2  # charset-normalizer's measure of how garbled a decoding looks


def read_text(path: FilePath, encoding: str | None = None) -> str:
    """Return a file's text, with every line ending as a line feed."""
    with opened(path, unpack=True) as file:
        content = file.read(limits.TEXT_FILE_BYTES + 1)
        if len(content) > limits.TEXT_FILE_BYTES:
            raise FileError(f"the file passes the limit of {limits.TEXT_FILE_BYTES:,} bytes")
        text = decode(content, encoding_of(content, encoding))
    return text.replace("\r\n", "\n").replace("\r", "\n")


def encoding_of(content: bytes, named: str | None) -> str:
    """Return the codec for some bytes: the `named` one, or else UTF-8, UTF-16 or Windows-1252."""
    if named is not None:
        try:
            "".encode(named)
        except LookupError:
            raise OptionError(f"{named!r} is not a known encoding") from None
        return codecs.lookup(named).name
    # By likeliness alone, a short UTF-8 table with a minus sign would be read as Windows-1252.
    matches = charset_normalizer.from_bytes(content, cp_isolation=_USUAL_ENCODINGS, threshold=inf)
    match = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
    if match is None or (match.encoding == "cp1252" and match.chaos > _MOST_CHAOS):
        raise FileError(
            "this is not text in UTF-8, UTF-16 or Windows-1252; name it with --encoding"
        )
    return codecs.lookup(match.encoding).name


def decode(content: bytes, encoding: str) -> str:
    """Return the text without its byte-order mark, or raise FileError."""
    try:
        return content.decode(encoding).removeprefix("\ufeff")
    except UnicodeError as error:
        raise undecodable(encoding) from error


def undecodable(encoding: str) -> FileError:
    """Return the error for bytes that do not fit an encoding."""
    return FileError(f"this is not all {encoding} text; name its encoding with --encoding")
