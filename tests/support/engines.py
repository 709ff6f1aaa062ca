"""Runs the SQL export on each engine. Text columns have a collation that ignores letter case.

PostgreSQL and MySQL need a server, whose URL stands in RULESCOPE_POSTGRESQL or RULESCOPE_MYSQL.
For BigQuery and SQL Server, sqlglot parses the SQL and DuckDB runs its translation.
"""

import os
import sqlite3
from urllib.parse import parse_qsl, unquote, urlsplit

import duckdb
import pytest
import sqlglot
from sqlglot import exp

import rulescope as rs
from rulescope.logic.features import Boolean, Category, Number


class Engine:
    """Holds a connection, and the engine's names for the types of column."""

    placeholder, quote = "?", '"'

    def __init__(self, dialect, connection, *, text, double="DOUBLE", single="FLOAT"):
        self.dialect, self.connection = dialect, connection
        self.types = {Number: double, Category: text, Boolean: "BOOLEAN", "float32": single}

    def run(self, rules, rows, types=None):
        """Return the export's answers. `types` gives some columns another type."""
        kinds = {f.name: type(f) for f in rules.features} | (types or {})
        columns = [f"{self.name(n)} {self.types.get(kind, kind)}" for n, kind in kinds.items()]
        marks = "(" + ", ".join([self.placeholder] * (1 + len(kinds))) + ")"
        cells = [cell for at, row in enumerate(rows) for cell in (at, *map(row.get, kinds))]
        cursor = self.connection.cursor()
        cursor.execute(f"CREATE TEMPORARY TABLE exported (row_id INTEGER, {', '.join(columns)})")
        try:
            cursor.execute(f"INSERT INTO exported VALUES {', '.join([marks] * len(rows))}", cells)
            cursor.execute(f"SELECT {self.sql(rules)} AS prediction FROM exported ORDER BY row_id")
            return [label for (label,) in cursor.fetchall()]
        finally:
            cursor.execute("DROP TABLE exported")

    def name(self, text):
        return self.quote + text.replace(self.quote, self.quote * 2) + self.quote

    def sql(self, rules):
        return rs.export(rules, "sql", dialect=self.dialect)


class Translated(Engine):
    """Checks a dialect's syntax, quoting and logic, but not how its own engine compares."""

    def __init__(self, dialect, sqlglot_name):
        super().__init__(dialect, duckdb.connect(), text="TEXT")
        self.sqlglot_name = sqlglot_name

    def sql(self, rules):
        (query,) = sqlglot.parse(f"SELECT {super().sql(rules)}", self.sqlglot_name)
        (tree,) = query.expressions
        for node in list(tree.find_all(exp.Collate, exp.National))[::-1]:
            is_collate = isinstance(node, exp.Collate)
            node.replace(node.this if is_collate else exp.Literal.string(node.name))
        for node in list(tree.find_all(exp.Column)):  # sqlglot splits BigQuery's `a.b`
            node.replace(exp.column(".".join(part.name for part in node.parts), quoted=True))
        if self.dialect == "sqlserver":
            for node in list(tree.find_all(exp.Anonymous)):
                assert node.name == "NCHAR"
                node.replace(exp.Literal.string(chr(int(node.expressions[0].name))))
            for node in list(tree.find_all(exp.Add))[::-1]:
                if node.right.is_string:
                    node.replace(exp.DPipe(this=node.left, expression=node.right))
            for node in tree.find_all(exp.DataType):
                if node.is_type("float"):  # which has 64 bits in SQL Server
                    node.set("this", exp.DataType.Type.DOUBLE)
        return tree.sql("duckdb")


def server_url(variable):
    if not os.environ.get(variable):
        pytest.skip(f"{variable} is not set")
    return os.environ[variable]


def postgresql(**settings):
    url = server_url("RULESCOPE_POSTGRESQL")
    import psycopg

    connection = psycopg.connect(url, autocommit=True, prepare_threshold=None)
    for name, value in settings.items():
        connection.execute(f"SET {name} = {value}")
    connection.execute(
        "CREATE COLLATION pg_temp.caseless "
        "(provider = icu, locale = 'und-u-ks-level1', deterministic = false)"
    )
    text = "TEXT COLLATE pg_temp.caseless"
    engine = Engine("postgresql", connection, text=text, double="DOUBLE PRECISION", single="REAL")
    engine.placeholder = "%s"
    return engine


def mysql(sql_mode=None):
    url = urlsplit(server_url("RULESCOPE_MYSQL"))
    import pymysql

    connection = pymysql.connect(
        host=url.hostname,
        port=url.port or 3306,
        user=unquote(url.username),
        password=unquote(url.password or ""),
        database=url.path.lstrip("/"),
        sql_mode=sql_mode,
        **dict(parse_qsl(url.query)),
    )
    connection.ping()  # the driver learns the SQL mode from a reply
    engine = Engine("mysql", connection, text="TEXT COLLATE utf8mb4_general_ci")
    engine.placeholder, engine.quote = "%s", "`"
    return engine


ENGINES = {
    "plain on sqlite": lambda: Engine(
        None, sqlite3.connect(":memory:"), text="TEXT COLLATE NOCASE"
    ),
    "plain on duckdb": lambda: Engine(None, duckdb.connect(), text="TEXT COLLATE NOCASE"),
    "sqlite": lambda: Engine("sqlite", sqlite3.connect(":memory:"), text="TEXT COLLATE NOCASE"),
    "duckdb": lambda: Engine("duckdb", duckdb.connect(), text="TEXT COLLATE NOCASE"),
    "postgresql": postgresql,
    "postgresql with backslash escapes": lambda: postgresql(standard_conforming_strings="off"),
    "mysql": mysql,
    "mysql in ANSI mode": lambda: mysql("ANSI,NO_BACKSLASH_ESCAPES,HIGH_NOT_PRECEDENCE"),
    "bigquery translated": lambda: Translated("bigquery", "bigquery"),
    "sqlserver translated": lambda: Translated("sqlserver", "tsql"),
}
