"""Bytes to text."""

import codecs

import charset_normalizer

from ..logic import limits
from ..logic.errors import FileError, OptionError
from .paths import FilePath, opened

_USUAL_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_text(path: FilePath, encoding: str | None = None) -> str:
    with opened(path) as file:
        content = file.read(limits.TEXT_FILE_BYTES + 1)
        if len(content) > limits.TEXT_FILE_BYTES:
            raise FileError(f"the file passes the limit of {limits.TEXT_FILE_BYTES:,} bytes")
        text = decode(content, encoding_of(content, encoding))
    return text.replace("\r\n", "\n").replace("\r", "\n")


def encoding_of(content: bytes, named: str | None) -> str:
    if named is not None:
        try:
            "".encode(named)
        except LookupError:
            raise OptionError(f"{named!r} is not a known encoding") from None
        return codecs.lookup(named).name
    match = charset_normalizer.from_bytes(content, cp_isolation=_USUAL_ENCODINGS).best()
    if match is None:
        raise FileError(
            "this is not text in UTF-8, UTF-16 or Windows-1252; name it with --encoding"
        )
    return codecs.lookup(match.encoding).name


def decode(content: bytes, encoding: str) -> str:
    try:
        return content.decode(encoding).removeprefix("\ufeff")
    except UnicodeError as error:
        raise undecodable(encoding) from error


def undecodable(encoding: str) -> FileError:
    return FileError(f"this is not all {encoding} text; name its encoding with --encoding")
