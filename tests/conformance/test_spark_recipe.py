"""The recipe in docs/sql.md, run as it is printed."""

import re

import pytest

import rulegen
from tests.helpers import ROOT

pytestmark = pytest.mark.slow


def test_counting_on_spark_learns_what_the_rows_would(spark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    customers = spark.connection.sql("""
        SELECT plan, months, late, (months < 3 AND plan = 'basic') OR coalesce(late > 1, false)
            AS churned
        FROM (
            SELECT elt(int(id % 2) + 1, 'basic', 'plus') AS plan, id % 5 + 1 AS months,
                nullif(id % 7 % 4, 3) AS late
            FROM range(2000)
        )
    """)
    customers.createOrReplaceTempView("customers")
    page, recipe = (ROOT / "docs" / "sql.md").read_text("utf-8"), {}
    exec(re.search(r'title="recipe.py"\n(.*?)```', page, re.DOTALL)[1], recipe)

    scored = [row.asDict() for row in recipe["learn_and_score"](spark.connection).collect()]
    model = rulegen.load("generated/churn.model.json")
    assert len(scored) == model.origin.examples == 2000
    assert all(row.pop("decided") == model.classify(row) == row["churned"] for row in scored)
    assert model.fingerprint == rulegen.train(scored, outcome="churned").fingerprint
