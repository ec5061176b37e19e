"""Real engines, each started once and only if a test asks for it."""

import os
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.conformance import databases
from tests.dmn.drools import NPM_PACKAGE, run_drools


@pytest.fixture
def node(need, tmp_path):
    """A directory for Node to run modules from."""
    need(shutil.which("node"), "Node")
    return tmp_path


@pytest.fixture(scope="session")
def sqlite():
    with databases.open_sqlite() as database:
        yield database


@pytest.fixture(scope="session")
def duckdb(need):
    need(find_spec("duckdb"), "DuckDB")
    with databases.open_duckdb() as database:
        yield database


@pytest.fixture(scope="session")
def postgres(need):
    need(find_spec("psycopg"), "psycopg")
    need(databases.find_postgres_directory(), "the PostgreSQL server")
    with databases.open_postgres() as database:
        yield database


@pytest.fixture(scope="session")
def spark(need, tmp_path_factory):
    need(find_spec("pyspark"), "PySpark")
    need(shutil.which("java"), "Java")
    directory = tmp_path_factory.mktemp("spark")
    with pytest.MonkeyPatch.context() as patch, databases.open_spark(directory, patch) as database:
        yield database


@pytest.fixture(params=databases.DIALECTS)
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def find_npm_package(need):
    """Return a function that returns the directory of an npm package on the NODE_PATH."""

    def find_directory(name):
        roots = os.environ.get("NODE_PATH", "").split(os.pathsep)
        directory = next((Path(root, name) for root in roots if Path(root, name).is_dir()), None)
        need(directory, f"The npm package {name}")
        return directory

    return find_directory


@pytest.fixture(scope="session")
def drools(find_npm_package, tmp_path_factory):
    with run_drools(find_npm_package(NPM_PACKAGE), tmp_path_factory.mktemp("drools")) as client:
        yield client
