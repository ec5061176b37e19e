import json
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import rulegen
from tests.helpers import RULES


@pytest.fixture
def edited(cli):
    """Return a function that copies the loan policy with some of its text replaced."""

    def edit(*changes):
        for name in ("loan.yaml", "loan.tsv"):
            text = (RULES / name).read_text().split("expect:")[0]
            for before, after in changes:
                text = text.replace(before, after)
            Path(name).write_text(text)
        return RULES / "loan.yaml", "loan.yaml"

    return edit


def test_a_model_and_its_spec_do_not_differ(cli):
    assert cli("build", RULES / "loan.yaml", "-o", ".", "--target", "text").status == 0
    result = cli("diff", "loan.model.json", RULES / "loan.yaml")
    assert result == (0, "No difference: both models decide every input alike.\n", "")


def test_a_moved_limit_is_said_in_one_line_with_an_example(cli, edited):
    result = cli("diff", *edited(("0.45", "0.5")))
    assert result.status == 1
    assert result.out.splitlines()[2:5] == [
        "fraud flag is false and age is at least 18 and credit score is at least 700 and debt to "
        "income is above 0.45 and at most 0.5 and job is salaried or self-employed: "
        "refer → approve",
        "  for example fraud=false age=100 score=800 debt=0.5 job=salaried",
        "",
    ]


def test_rows_are_counted_largest_first(cli, edited):
    Path("past.csv").write_text(
        "fraud,age,score,debt,job\n"
        "false,40,650,0.33,salaried\n"
        "false,40,750,0.48,salaried\n"
        "false,50,710,0.5,self-employed\n"
        "false,40,750,0.1,salaried\n"
        "false,110,750,0.1,salaried\n"
        "false,old,750,0.1,salaried\n"
    )
    models = edited(("0.45", "0.5"), ("0.35", "0.3"), ("max: 120", "max: 99"))
    result = cli("diff", *models, "--data", "past.csv", "--json")
    report = json.loads(result.out)
    assert (result.status, report["ok"]) == (1, False)
    changes = [(c["region"]["debt"], c["new"], c["rows"]) for c in report["changes"]]
    assert changes == [("(0.45..0.5]", "approve", 2), ("(0.3..0.35]", "refer", 1)]
    assert report["data"] == {
        "file": "past.csv",
        "rows": 6,
        "changed": 3,
        "skipped": 2,
        "newly_refused": 1,
        "newly_accepted": 0,
        "unattributed": 0,
        "totals": {},
    }
    text = cli("diff", *models, "--data", "past.csv").out
    assert "Decided differently: 3 of 6 rows in past.csv (50.0%)." in text
    assert "age no longer accepts numbers above 99 and at most 120 (1 row)" in text


def test_accepting_more_is_a_difference_by_itself(cli, edited):
    result = cli("diff", *edited(("min: 300", "min: 250")))
    assert result.status == 1
    assert "No decision differs" in result.out
    assert "score now also accepts numbers from 250 to below 300" in result.out


def test_markdown_keeps_awkward_text_as_text(cli):
    Path("a.csv").write_text("*x*,out\na|<b>,`one`\nc,two\n")
    Path("b.csv").write_text("*x*,out\na|<b>,two\nc,two\n")
    result = cli("diff", "a.csv", "b.csv", "--as", "table", "--markdown")
    html = MarkdownIt().enable("table").render(result.out)
    assert "<td>*x* is a|&lt;b&gt;</td>\n<td>`one`</td>\n<td>two</td>" in html


def test_a_long_list_is_cut_unless_all_is_asked_for(cli):
    for name, shift in (("a.csv", 0), ("b.csv", 1)):
        Path(name).write_text("x,out\n" + "".join(f"v{i},{i + shift}\n" for i in range(120)))
    command = ("diff", "a.csv", "b.csv", "--as", "table")
    assert cli(*command).out.count("and 20 more") == 2
    changes, edits = cli(*command, "--all").out.split("What was edited:")
    assert changes.count("→") == edits.count("This changes the outcome") == 120


def test_the_library_compares_rows_in_memory():
    old, new = ([{"x": f"< {n}", "out": "a"}] for n in (5, 7))
    (change,) = rulegen.diff(old, new, kind="table", default="b").changes
    assert (str(*change.conditions), change.old, change.new) == ("x is from 5 to below 7", "b", "a")


def test_an_or_between_limits_is_set_apart_from_the_other_conditions(cli):
    for name, outcome in (("old", "a"), ("new", "b")):
        Path(f"{name}.tsv").write_text(f"x\ty\tout\n< 1, > 5\t< 3\t{outcome}\n")
    output = cli("diff", "old.tsv", "new.tsv", "--as", "table", "--default", "c").out
    assert "(x is below 1, or above 5) and y is below 3: a → b" in output
