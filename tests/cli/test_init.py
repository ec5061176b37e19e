"""`rulegen init` writes a spec that reads just as its bare file does."""

import json
import shutil

import jsonschema
import pytest
import yaml

import rulegen
from tests.data.reading import read_attributes, read_columns, write_file
from tests.helpers import DATA

SPECIAL_CHARACTERS_CSV = (
    "id;é: #x;n;day;yes\n"
    '1;"a, ""b"" \\";1,5;01/02/2024;no\n'
    '2;"two\nlines\u2028😀";;02/02/2024;yes\n'
    "3;null;7;03/02/2024;no\n"
    "4;007;8;03/02/2024;no\n"
)


def test_the_starter_keeps_what_was_inferred_and_the_flags(cli, tmp_path):
    data = write_file(tmp_path, SPECIAL_CHARACTERS_CSV, "my data.csv")
    (tmp_path / "specs").mkdir()
    result = cli("init", data.name, "--date-format", "%d/%m/%Y", "-o", "specs/s.yaml")
    assert result.status == 0
    assert "Left out `id`" in result.out
    bare, starter = rulegen.train(data, date_format="%d/%m/%Y"), rulegen.train("specs/s.yaml")
    for field in ("name", "inputs", "attributes", "outcomes"):
        assert getattr(starter, field) == getattr(bare, field)
    for read in (read_attributes, read_columns):
        assert read("specs/s.yaml") == read(data, date_format="%d/%m/%Y")
    written = yaml.safe_load((tmp_path / "specs/s.yaml").read_text(encoding="utf-8"))
    jsonschema.validate(written, json.loads(cli("init", "--schema").out))


def test_a_table(cli):
    shutil.copy(DATA / "loan_faulty.tsv", "loan.tsv")
    assert "--as table" in cli("init", "loan.tsv").err
    assert cli("init", "loan.tsv", "--as", "table").status == 0
    # The rows conflict, so they compile only under a hit policy that lets several match.
    starter = rulegen.train("loan.yaml", hit_policy="collect")
    assert starter.rules == rulegen.train("loan.tsv", kind="table", hit_policy="collect").rules


def test_nothing_is_written_over(cli, tmp_path):
    shutil.copy(DATA / "tennis.tsv", "tennis.tsv")
    existing = write_file(tmp_path, "mine", "tennis.yaml")
    assert "--force" in cli("init", "tennis.tsv").err
    assert cli("init", "tennis.tsv", "-o", "tennis.tsv", "--force").status == 2
    assert "outcome: play" in cli("init", "tennis.tsv", "-o", "-").out
    assert existing.read_text() == "mine"
    assert json.loads(cli("init", "tennis.tsv", "--force", "--json").out)["file"] == "tennis.yaml"
    assert rulegen.train(existing).origin.examples == 14


@pytest.mark.parametrize("data", ["-", "s.yaml"])
def test_only_a_file_of_rows_will_do(cli, tmp_path, data):
    write_file(tmp_path, "examples: x.tsv", "s.yaml")
    assert "file of rows" in cli("init", data).err
