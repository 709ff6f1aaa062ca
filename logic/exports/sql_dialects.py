"""Defines the SQL that makes each engine compute what `evaluate` computes.

Engines differ in more than quoting. Several compare text without regard to letter case or trailing
spaces, read `0.1` as a decimal, or rank NaN above every number, and SQL Server has no Boolean
values. Each named dialect overrides the parts of `Dialect` that its engine would get wrong.
"""

import math
import re
from collections.abc import Collection
from itertools import groupby

from ...core.choices import SqlDialect
from ..spelling import FALSE_WORDS, TRUE_WORDS, quote, spell_number

# The digits, and letters of "inf", "true" and "false". No word for a gap has any of them.
_SIGNS_OF_A_VALUE = "[0-9Iirs]"
# The zeros that pad a decimal. Its group is to be kept.
_PADDING = "[.]0*$|([.][0-9]*[1-9])0+$"


class Dialect:
    """Writes the SQL that SQLite and DuckDB share.

    The parameters `name`, `value` and `known` hold users' data. All others hold SQL.
    """

    title = "SQL"
    # How deep indicators and negations may nest, on engines that write them with CASE.
    most_nested_cases = math.inf
    true_words: tuple[str, ...] = ("1", "1.0", *TRUE_WORDS)
    false_words: tuple[str, ...] = ("0", "0.0", *FALSE_WORDS)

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

    def requiring(self, name: str) -> list[str]:
        """Return tests that never hold, and fail without this column, if naming it would not."""
        return []

    def number(self, column: str) -> str:
        """Return a column as a float64, with NULL for NaN and for the words for a gap."""
        is_filled = f"{self.text(column)} GLOB '*{_SIGNS_OF_A_VALUE}*'"
        return f"CASE WHEN {is_filled} THEN CAST({column} AS DOUBLE) END"

    def is_no_number(self, column: str) -> str:
        """Return the test that a cell, which is no gap, holds something other than a number."""
        return f"{self.number(column)} IS NULL"

    def without_nan(self, number: str) -> str:
        """Return a float with NULL in place of NaN, on engines that have NaN."""
        return number

    def differs(self, number: str, bound: str) -> str:
        """Return the test that a number is present and not equal to the bound."""
        return f"{number} <> {bound}"

    def text(self, column: str) -> str:
        """Return a column as text."""
        return f"CAST({column} AS TEXT)"

    def comparable(self, column: str, known: Collection[str]) -> str:
        """Return a column as text that equals a `category` only character by character.

        `known` are the categories that the rules name.
        """
        text = self.text(column)
        if _has_numbers(known):
            # pandas keeps whole-number codes with gaps as floats, which both engines spell "2.0".
            kind = f"TYPEOF({column})"
            is_real = f"{kind} IN ('real', 'FLOAT', 'DOUBLE') OR {kind} GLOB 'DECIMAL*'"
            text = (
                f"CASE WHEN NOT ({is_real}) THEN {text} WHEN {text} GLOB '*nan' THEN '' "
                f"WHEN {text} GLOB '*e*' OR NOT ({text} GLOB '*.*') THEN {text} "
                f"ELSE RTRIM(RTRIM({text}, '0'), '.') END"
            )
        return f'{text} COLLATE "binary"'

    def category(self, value: str) -> str:
        """Return the literal to compare with a `comparable` text."""
        return self.string(value)

    def negation(self, test: str) -> str:
        """Return a test that holds where `test` is false or NULL."""
        return f"NOT COALESCE({test}, FALSE)"

    def indicator(self, test: str) -> str:
        """Return 1 where the test holds, and 0 where it is false or NULL."""
        return f"CAST(COALESCE({test}, FALSE) AS INTEGER)"


class _SQLite(Dialect):
    title = "SQLite"

    def identifier(self, name: str) -> str:
        # In double quotes, the name of an absent column would be read as text.
        return _doubling(name, "`")

    def is_no_number(self, column: str) -> str:
        # A cast reads "1,000" as 1 and "abc" as 0, but a comparison converts only well-formed text.
        return f"TYPEOF({column}) = 'text' AND CAST({column} AS DOUBLE) <> {self.text(column)}"


class _DuckDB(Dialect):
    title = "DuckDB"

    def number(self, column: str) -> str:
        return self.without_nan(f"TRY_CAST({column} AS DOUBLE)")

    def without_nan(self, number: str) -> str:
        return f"NULLIF({number}, 'NaN')"


class _SQLiteAndDuckDB(Dialect):
    def requiring(self, name: str) -> list[str]:
        # SQLite reads the name of an absent column as text, and only then does its case count.
        column = self.identifier(name)
        if (recased := name.encode().swapcase().decode()) != name:
            is_absent = f"{column} <> {self.identifier(recased)}"
        else:
            is_text = f"TYPEOF({column}) = 'text'"
            is_absent = f"{is_text} AND {self.text(column)} = {self.string(name)}"
        # It has no function that just fails, but it does quote a bad path in its error.
        message = self.string(f"no such column: {name}")
        return [f"JSON_EXTRACT('0', CASE WHEN {is_absent} THEN {message} END) IS NOT NULL"]

    def is_no_number(self, column: str) -> str:
        return f"({super().is_no_number(column)} OR {_SQLite().is_no_number(column)})"

    def without_nan(self, number: str) -> str:
        return _DuckDB().without_nan(number)


class _PostgreSQL(Dialect):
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
        return f"CAST({float_literal(value)} AS DOUBLE PRECISION)"

    def number(self, column: str) -> str:
        is_filled = f"{self.text(column)} ~ '{_SIGNS_OF_A_VALUE}'"
        return f"CASE WHEN {is_filled} THEN CAST({column} AS DOUBLE PRECISION) END"

    def without_nan(self, number: str) -> str:
        return f"NULLIF({number}, 'NaN')"

    def text(self, column: str) -> str:
        return f'CAST({column} AS TEXT) COLLATE "C"'

    def comparable(self, column: str, known: Collection[str]) -> str:
        text = self.text(column)
        if not _has_numbers(known):
            return text
        is_real = f"CAST(PG_TYPEOF({column}) AS TEXT) IN ('numeric', 'real', 'double precision')"
        padding, kept = f"'^NaN$|{_PADDING}'", self.string(r"\1")
        return f"CASE WHEN {is_real} THEN REGEXP_REPLACE({text}, {padding}, {kept}) ELSE {text} END"


class _MySQL(Dialect):
    title = "MySQL"
    # The last of each is a BIT(1) as text.
    true_words, false_words = (*Dialect.true_words, "\1"), (*Dialect.false_words, "\0")
    _NUMBER = "'^ *[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)? *$'"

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
        return f"IF({self.text(column)} REGEXP '[0-9]', CAST({column} AS DOUBLE), NULL)"

    def is_no_number(self, column: str) -> str:
        # A cast reads "1,000" as 1 and "abc" as 0.
        return f"{self.text(column)} NOT REGEXP {self._NUMBER}"

    def text(self, column: str) -> str:
        return f"CONVERT({column} USING utf8mb4) COLLATE utf8mb4_bin"

    def comparable(self, column: str, known: Collection[str]) -> str:
        text = self.text(column)
        if _has_numbers(known):
            is_decimal = f"JSON_TYPE(JSON_EXTRACT(JSON_ARRAY({column}), '$[0]')) = 'DECIMAL'"
            text = f"IF({is_decimal}, REGEXP_REPLACE({text}, '{_PADDING}', '$1'), {text})"
        return f"CAST({text} AS BINARY)"

    def indicator(self, test: str) -> str:
        return f"IF({test}, 1, 0)"


class _BigQuery(Dialect):
    """Writes GoogleSQL, in which NaN already fails every comparison but `<>`."""

    title = "BigQuery"

    def identifier(self, name: str) -> str:
        return quote(name, "`")

    def identity(self, name: str) -> bytes:
        return name.lower().encode()

    def string(self, value: str) -> str:
        return quote(value, "'")

    def number(self, column: str) -> str:
        number = f"SAFE_CAST({column} AS FLOAT64)"
        return f"IF(IS_NAN({number}), NULL, {number})"

    def differs(self, number: str, bound: str) -> str:
        return f"ABS({number} - ({bound})) > 0"

    def text(self, column: str) -> str:
        return f"COLLATE(CAST({column} AS STRING), '')"

    def comparable(self, column: str, known: Collection[str]) -> str:
        return self.text(column)

    def indicator(self, test: str) -> str:
        return f"IF({test}, 1, 0)"


class _SQLServer(Dialect):
    """Writes Transact-SQL, in which a test is not a value until `IIF` turns it into one."""

    title = "SQL Server"
    most_nested_cases = 8  # of the ten that are allowed, the outer CASE and a value take two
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
        # A cast reads blank text as 0.
        return f"IIF({self.text(column)} = N'', NULL, TRY_CAST({column} AS FLOAT))"

    def text(self, column: str) -> str:
        return f"CAST({column} AS NVARCHAR(MAX)) COLLATE Latin1_General_100_BIN2"

    def comparable(self, column: str, known: Collection[str]) -> str:
        return f"{self.text(column)} + {self.string(self._END)}"

    def category(self, value: str) -> str:
        return self.string(value + self._END)

    def negation(self, test: str) -> str:
        return f"{self.indicator(test)} = 0"

    def indicator(self, test: str) -> str:
        return f"IIF({test}, 1, 0)"


DIALECTS: dict[SqlDialect | None, Dialect] = {
    None: _SQLiteAndDuckDB(),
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


def _has_numbers(categories: Collection[str]) -> bool:
    """Return whether a column with these categories could have a numeric type."""
    return any(re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", value) for value in categories)


def _doubling(text: str, mark: str) -> str:
    """Put text between two marks, and double each mark inside it."""
    return mark + text.replace(mark, mark * 2) + mark
