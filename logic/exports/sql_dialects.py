"""Defines the SQL that makes each engine compute what `evaluate` computes.

Engines differ in more than quoting. Several compare text without regard to letter case or trailing
spaces, read `0.1` as a decimal, or rank NaN above every number, and SQL Server has no Boolean
values. Each named dialect overrides the parts of `Portable` that its engine would get wrong.
"""

import math
import re
from collections.abc import Collection
from itertools import groupby

from ...core.choices import SqlDialect
from ..spelling import quote, spell_number


class Portable:
    """Writes the plain SQL that SQLite and DuckDB share, in which only NULL is missing.

    The parameters `name`, `value`, `known`, `letters` and `pattern` hold users' data. All others
    hold SQL.
    """

    title = "SQL"
    # How deep indicators and negations may nest, on engines that write them with CASE.
    most_nested_cases = math.inf
    # Plain SQL takes no text as missing, and leaves dates and Booleans to the engine's own casts.
    is_plain = True
    # Whether `as_stored` keeps a column's type, so that the engine casts a literal to it.
    casts_literals = True
    may_lower_only_ascii = True

    def identifier(self, name: str) -> str:
        """Return a column's name in quotes."""
        return _doubling(name, '"')

    def identity(self, name: str) -> bytes:
        """Return what is left of a name when the engine looks its column up."""
        return name.encode().lower()

    def string(self, value: str) -> str:
        """Return a text literal."""
        return _doubling(value, "'")

    def constant(self, value: bool) -> str:
        """Return a test that always has this value."""
        return "TRUE" if value else "FALSE"

    def weight(self, value: float) -> str:
        """Return a factor that makes its product a float64."""
        return float_literal(value)

    def number(self, column: str) -> str:
        """Return a numeric column as an operand of float64 arithmetic."""
        return column

    def boolean(self, column: str) -> str:
        """Return a Boolean column as 1, 0 or NULL."""
        return f"CAST({column} AS INTEGER)"

    def without_nan(self, number: str) -> str:
        """Return a float with NULL in place of NaN, on engines where NaN passes comparisons."""
        return number

    def differs(self, number: str, bound: str) -> str:
        """Return the test that a number is present and not equal to the bound."""
        return f"{number} <> {bound}"

    def number_is_missing(self, column: str) -> str:
        return f"{self.without_nan(self.number(column))} IS NULL"

    def text(self, column: str, known: Collection[str]) -> str:
        """Return a column as text. `known` are the categories that the rules name."""
        return f"CAST({column} AS TEXT)"

    def as_stored(self, column: str, known: Collection[str]) -> str:
        """Return a column for comparison with a category as it is written."""
        return column

    def lower(self, text: str, letters: str) -> str:
        """Return text in lower case. `letters` are the small ones beyond ASCII that matter."""
        return f"LOWER({text})"

    def glob(self, text: str, pattern: str, length: int) -> str:
        """Return the test that text matches a GLOB pattern of `length` characters."""
        # DuckDB 1 matches a pattern byte by byte, and would accept shorter words.
        return f"{text} GLOB {self.string(pattern)} AND LENGTH({text}) = {length}"

    def comparable(self, text: str) -> str:
        """Return text as the operand to compare with a `category`."""
        return text

    def category(self, value: str) -> str:
        """Return the literal to compare with a `comparable` text."""
        return self.string(value)

    def negation(self, test: str) -> str:
        """Return a test that holds where `test` is false or NULL."""
        return f"NOT COALESCE({test}, FALSE)"

    def indicator(self, test: str) -> str:
        """Return 1 where the test holds, and 0 where it is false or NULL."""
        return f"CAST(COALESCE({test}, FALSE) AS INTEGER)"


class _Exact(Portable):
    """Compares text character by character under any collation, and takes blanks as missing."""

    is_plain = False
    casts_literals = False
    may_lower_only_ascii = False

    def as_stored(self, column: str, known: Collection[str]) -> str:
        return self.text(column, known)


class _SQLite(_Exact):
    title = "SQLite"
    casts_literals = True
    may_lower_only_ascii = True

    def identifier(self, name: str) -> str:
        # In double quotes, the name of an absent column would be read as text.
        return _doubling(name, "`")

    def number(self, column: str) -> str:
        # A table imported from CSV holds its numbers as text, with '' in the gaps.
        return f"CAST(NULLIF({column}, '') AS REAL)"

    def text(self, column: str, known: Collection[str]) -> str:
        return f"{column} COLLATE BINARY"

    def glob(self, text: str, pattern: str, length: int) -> str:
        return f"{text} GLOB {self.string(pattern)}"


class _DuckDB(_Exact):
    title = "DuckDB"

    def number(self, column: str) -> str:
        return f"CAST({column} AS DOUBLE)"

    def without_nan(self, number: str) -> str:
        return f"NULLIF({number}, 'NaN')"

    def text(self, column: str, known: Collection[str]) -> str:
        text = f"CAST({column} AS VARCHAR)"
        if any(re.fullmatch(r"-?[0-9]+", value) for value in known):
            # pandas keeps whole-number codes with gaps as floats, which DuckDB spells "2.0".
            whole = rf"REGEXP_REPLACE({text}, '\.0$|^-*nan$', '')"
            text = f"IF(TYPEOF({column}) IN ('FLOAT', 'DOUBLE'), {whole}, {text})"
        return f"{text} COLLATE C"


class _PostgreSQL(_Exact):
    title = "PostgreSQL"
    _NAME_BYTES = 63

    def identity(self, name: str) -> bytes:
        return name.encode()[: self._NAME_BYTES].decode(errors="ignore").encode()

    def string(self, value: str) -> str:
        # An E string means the same whatever `standard_conforming_strings` is set to.
        plain = super().string(value)
        return "E" + plain.replace("\\", "\\\\") if "\\" in value else plain

    def weight(self, value: float) -> str:
        # Even with an exponent a literal is a decimal, and so is its product with an integer.
        return self.number(float_literal(value))

    def number(self, column: str) -> str:
        return f"CAST({column} AS DOUBLE PRECISION)"

    def without_nan(self, number: str) -> str:
        return f"NULLIF({number}, 'NaN')"

    def text(self, column: str, known: Collection[str]) -> str:
        return f'CAST({column} AS TEXT) COLLATE "C"'

    def lower(self, text: str, letters: str) -> str:
        # Under the collation "C", which every server has, LOWER changes only ASCII.
        if not letters:
            return f"LOWER({text})"
        return f"TRANSLATE(LOWER({text}), {self.string(letters.upper())}, {self.string(letters)})"


class _MySQL(_Exact):
    title = "MySQL"

    def identifier(self, name: str) -> str:
        return _doubling(name, "`")

    def identity(self, name: str) -> bytes:
        return name.lower().encode()

    def string(self, value: str) -> str:
        # What a backslash means depends on the SQL mode, and hexadecimal avoids the question.
        if "\\" in value or not value.isprintable():
            return f"_utf8mb4 X'{value.encode().hex()}'"
        return f"_utf8mb4{super().string(value)}"

    def number(self, column: str) -> str:
        return f"CAST({column} AS DOUBLE)"

    def boolean(self, column: str) -> str:
        return f"CAST({column} AS SIGNED)"

    def text(self, column: str, known: Collection[str]) -> str:
        return f"CONVERT({column} USING utf8mb4)"

    def comparable(self, text: str) -> str:
        return f"CAST({text} AS BINARY)"

    def indicator(self, test: str) -> str:
        return f"IF({test}, 1, 0)"


class _BigQuery(_Exact):
    """Writes GoogleSQL, in which NaN already fails every comparison but `<>`."""

    title = "BigQuery"

    def identifier(self, name: str) -> str:
        return quote(name, "`")

    def identity(self, name: str) -> bytes:
        return name.lower().encode()

    def string(self, value: str) -> str:
        return quote(value, "'")

    def number(self, column: str) -> str:
        return f"CAST({column} AS FLOAT64)"

    def boolean(self, column: str) -> str:
        return f"CAST({column} AS INT64)"

    def differs(self, number: str, bound: str) -> str:
        return f"ABS({number} - ({bound})) > 0"

    def number_is_missing(self, column: str) -> str:
        return f"COALESCE(IS_NAN({self.number(column)}), TRUE)"

    def text(self, column: str, known: Collection[str]) -> str:
        return f"COLLATE(CAST({column} AS STRING), '')"

    def indicator(self, test: str) -> str:
        return f"IF({test}, 1, 0)"


class _SQLServer(_Exact):
    """Writes Transact-SQL, in which a test is not a value until `IIF` turns it into one."""

    title = "SQL Server"
    most_nested_cases = 9  # ten levels are allowed, and the outer CASE is one
    # Every collation ignores trailing spaces, so both sides of a comparison end in this mark.
    _END = "|"

    def identifier(self, name: str) -> str:
        return "[" + name.replace("]", "]]") + "]"

    def identity(self, name: str) -> bytes:
        return name.rstrip(" ").lower().encode()

    def string(self, value: str) -> str:
        # A backslash before a line break would be dropped, and a line "GO" would end the batch.
        pieces: list[str] = []
        for is_control, run in groupby(value, key=lambda char: char < " "):
            if is_control:
                pieces += [f"NCHAR({ord(char)})" for char in run]
            else:
                pieces.append("N" + _doubling("".join(run), "'"))
        return " + ".join(pieces) or "N''"

    def constant(self, value: bool) -> str:
        return "1 = 1" if value else "1 = 0"

    def number(self, column: str) -> str:
        return f"CAST({column} AS FLOAT)"

    def text(self, column: str, known: Collection[str]) -> str:
        return f"CAST({column} AS NVARCHAR(MAX)) COLLATE Latin1_General_100_BIN2"

    def comparable(self, text: str) -> str:
        return f"{text} + {self.string(self._END)}"

    def category(self, value: str) -> str:
        return self.string(value + self._END)

    def negation(self, test: str) -> str:
        return f"{self.indicator(test)} = 0"

    def indicator(self, test: str) -> str:
        return f"IIF({test}, 1, 0)"


DIALECTS: dict[SqlDialect | None, Portable] = {
    None: Portable(),
    "sqlite": _SQLite(),
    "duckdb": _DuckDB(),
    "postgresql": _PostgreSQL(),
    "mysql": _MySQL(),
    "bigquery": _BigQuery(),
    "sqlserver": _SQLServer(),
}


def float_literal(value: float) -> str:
    """Return a number with an exponent, since most engines read a bare 0.1 as a decimal."""
    text = spell_number(value)
    return text if "e" in text else f"{text}e0"


def _doubling(text: str, mark: str) -> str:
    """Put text between two marks, and double each mark inside it."""
    return mark + text.replace(mark, mark * 2) + mark
