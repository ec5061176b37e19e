"""Each SQL engine's syntax, in a file of its own."""

from rulegen.backend.sql.dialects.base import Dialect, escape_comment, group_operands
from rulegen.backend.sql.dialects.duckdb import DuckDB
from rulegen.backend.sql.dialects.postgres import PostgreSQL
from rulegen.backend.sql.dialects.spark import Spark
from rulegen.backend.sql.dialects.sqlite import SQLite

__all__ = [
    "DIALECTS",
    "Dialect",
    "DuckDB",
    "PostgreSQL",
    "SQLite",
    "Spark",
    "escape_comment",
    "group_operands",
]

DIALECTS = {"duckdb": DuckDB(), "sqlite": SQLite(), "postgres": PostgreSQL(), "spark": Spark()}
