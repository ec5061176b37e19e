"""Messages and summaries stay short, however large the input is."""

import json
from pathlib import Path

import pytest


def write_table(header, rows, keys=""):
    Path("t.tsv").write_text("".join("\t".join(map(str, row)) + "\n" for row in (header, *rows)))
    Path("s.yaml").write_text(f"table: t.tsv\ngaps: allow\n{keys}")


def test_an_unknown_key_does_not_list_every_key(cli):
    write_table(["x", "y"], [[1, "a"]], "hit_polcy: first")
    assert cli("check", "s.yaml").err.endswith("\n  Did you mean `hit_policy`?\n")
    write_table(["x", "y"], [[1, "a"]], "zzz: 1")
    message = cli("check", "s.yaml").err
    assert "there is no key `zzz`" in message and len(message) < 150


def test_one_bad_value_in_many_rows_is_one_error(cli):
    write_table(["x", "y"], [[0, "a"], *([x, "-"] for x in range(1, 97))])
    message = cli("check", "s.yaml").err
    assert message.count("every row needs an outcome") == 1
    assert "t.tsv:3" in message and "96 rows" in message


@pytest.mark.slow
def test_a_wide_table_has_a_short_summary(cli):
    header = [*(f"c{index}" for index in range(25)), "y"]
    write_table(header, [[*[x] * 25, x % 3] for x in range(60)])
    summary = cli("build", "s.yaml", "--target", "text").out
    assert "R1 " in summary and "56 more rules" in summary and len(summary) < 5000


def test_long_lists_of_values_are_cut_in_the_summary(cli):
    rows = [[", ".join(f"X{row}Q{n * n}Z{n}" for n in range(200)), row] for row in range(10)]
    write_table(["code", "y"], rows, "keep: [code]")
    summary = cli("build", "s.yaml", "--target", "text").out
    assert "R10 " in summary and len(summary) < 5000


def test_findings_of_one_kind_are_counted_beyond_the_first(cli):
    write_table(["x", "y"], [["-", 0], *([x, x] for x in range(96))], "hit_policy: first")
    report = cli("check", "s.yaml").out
    assert report.count("can never apply") == 10 and "86 more" in report
    assert len(json.loads(cli("check", "s.yaml", "--json").out)["findings"]) == 96
