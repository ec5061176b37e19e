"""The four SQL engines behind one call: put rows in a table `t`, and select expressions from it.

A column's type is one of the keys of `TYPES`, or else a type name in the engine's SQL.
"""

import datetime as dt
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path
from typing import ClassVar

import pytest

DIALECTS = ["duckdb", "sqlite"] + [
    pytest.param(server, marks=pytest.mark.slow) for server in ("postgres", "spark")
]
TYPES = {
    str: "text",
    float: "double precision",
    int: "bigint",
    bool: "boolean",
    dt.date: "date",
    dt.datetime: "timestamp",
}


class Database:
    """An engine that has a DB-API connection."""

    placeholder = "?"
    types = TYPES

    def __init__(self, dialect, connection, error):
        self.dialect = dialect
        self.connection = connection
        self.error = error

    def load(self, columns, rows, table="t"):
        names = ['"' + name.replace('"', '""') + '"' for name in columns]
        types = [self.types.get(kind, kind) for kind in columns.values()]
        declared = ", ".join(
            ["row_number_ integer", *map("{} {}".format, names, types, strict=True)]
        )
        self.connection.execute(f"DROP TABLE IF EXISTS {table}")
        self.connection.execute(f"CREATE TEMPORARY TABLE {table} ({declared})")
        slots = f"({', '.join([self.placeholder] * (len(columns) + 1))})"
        cells = [self.convert_cell(cell) for i, row in enumerate(rows) for cell in (i, *row)]
        self.connection.execute(
            f"INSERT INTO {table} VALUES {', '.join([slots] * len(rows))}", cells
        )

    def convert_cell(self, value):
        """Send a number as text, so that no client library rounds it or makes NULL of NaN."""
        return repr(value) if type(value) in {int, float} else value

    def select(self, expressions):
        return self.query(_build_query(expressions))

    def query(self, text):
        return self.connection.execute(text).fetchall()


class SQLite(Database):
    types: ClassVar = dict.fromkeys(TYPES, "")

    def convert_cell(self, value):
        return str(value) if isinstance(value, dt.date) else value


class PostgreSQL(Database):
    placeholder = "%s"


class Spark(Database):
    types: ClassVar = TYPES | {str: "string", float: "double", dt.datetime: "timestamp_ntz"}

    def load(self, columns, rows, table="t"):
        import pyarrow as pa

        texts = {"row_number_": pa.array(range(len(rows)))}
        casts = ["row_number_"]
        for i, kind in enumerate(columns.values()):
            cells = [None if row[i] is None else str(row[i]) for row in rows]
            texts[f"c{i}"] = pa.array(cells, pa.string())
            casts.append(f"CAST(c{i} AS {self.types.get(kind, kind)})")
        frame = self.connection.createDataFrame(pa.table(texts)).selectExpr(*casts)
        frame.toDF("row_number_", *columns).createOrReplaceTempView(table)

    def select(self, expressions):
        # Sorting here saves a Spark job.
        rows = self.query(_build_query(["row_number_", *expressions], ""))
        return [tuple(row[1:]) for row in sorted(rows, key=lambda row: row[0])]

    def query(self, text):
        return self.connection.sql(text).collect()


def _build_query(expressions, order="ORDER BY row_number_"):
    selected = ", ".join(f"{text.strip()} AS outcome_{i}" for i, text in enumerate(expressions))
    return f"SELECT {selected} FROM t {order}"


@contextmanager
def open_sqlite():
    with closing(sqlite3.connect(":memory:")) as connection:
        yield SQLite("sqlite", connection, sqlite3.Error)


@contextmanager
def open_duckdb():
    import duckdb

    with duckdb.connect(config={"threads": 1}) as connection:
        yield Database("duckdb", connection, duckdb.Error)


def find_postgres_directory():
    """Return the directory of PostgreSQL's server programs, which Debian keeps off the PATH."""
    candidates = [shutil.which("initdb"), *Path("/usr/lib/postgresql").glob("*/bin/initdb")]
    return next((Path(path).resolve().parent for path in candidates if path), None)


@contextmanager
def open_postgres():
    """Run a throw-away cluster on loopback."""
    import psycopg

    user = "postgres" if os.geteuid() == 0 else None  # The server will not run as root.
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory(prefix="rulegen-postgres-") as directory:
        secret = Path(directory, "password")
        secret.write_text(password := os.urandom(16).hex())
        if user:
            shutil.chown(directory, user)
            shutil.chown(secret, user)

        def run(program, *arguments):
            command = [find_postgres_directory() / program, "-D", "data", *arguments]
            subprocess.run(command, cwd=directory, user=user, check=True, capture_output=True)

        login = ["-U", "tests", "-A", "scram-sha-256", "--pwfile", secret]
        run("initdb", *login, "-E", "UTF8", "--no-locale", "--no-sync")
        options = f"-h 127.0.0.1 -p {port} -k '' -F"
        run("pg_ctl", "start", "-w", "-l", "log", "-o", options)
        try:
            address = f"host=127.0.0.1 port={port} user=tests password={password} dbname=postgres"
            with psycopg.connect(address, autocommit=True, prepare_threshold=None) as connection:
                yield PostgreSQL("postgres", connection, psycopg.Error)
        finally:
            run("pg_ctl", "stop", "-w", "-m", "immediate")


@contextmanager
def open_spark(directory, monkeypatch):
    """Run Spark in local mode on loopback."""
    from pyspark import SparkContext
    from pyspark.errors import PySparkException
    from pyspark.sql import SparkSession

    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    settings = {
        "spark.master": "local[1]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.driver.memory": "3g",  # The parser keeps a cache that grows with every query.
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(directory),
    }
    session = SparkSession.builder.config(map=settings).getOrCreate()
    java = SparkContext._gateway.proc
    try:
        yield Spark("spark", session, PySparkException)
    finally:
        session.stop()
        java.stdin.close()  # Which is its signal to exit.
        java.wait(60)
