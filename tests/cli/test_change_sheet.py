"""`rulegen diff --html`."""

import re
from pathlib import Path

import rulegen
from tests.helpers import RULES
from tests.render.sheets.test_html import ParsedHtml

OLD = "weight,zone,price\n<= 1,home,3.50\n> 1,home,8.60\n-,a&abroad,20.00\n"


def extract_cell_pairs(page):
    """Return the text of the two cells of each row that is set side by side."""
    rows = re.findall(r"<tr>\n<td [^>]*>\n(.*?)</td>\n<td [^>]*>\n(.*?)</td>", page, re.DOTALL)
    return [tuple(" ".join(ParsedHtml(cell).text.split()) for cell in row) for row in rows]


def test_the_sheet_has_both_fingerprints_the_rows_who_is_affected_and_lines_to_sign(cli):
    Path("old.csv").write_text(OLD)
    Path("new.csv").write_text(
        "weight,zone,price\n<= 0.1,home,1.00\n(0.1..1],home,3.50\n> 1,home,8.90\n-,a&abroad,20.00\n"
    )
    Path("sent.csv").write_text("weight,zone\n2,home\n3,home\n1,home\n")
    arguments = "diff", "old.csv", "new.csv", "--as", "table", "--data", "sent.csv", "--html"
    assert cli(*arguments, "-o", "change.html").status == 1
    page = Path("change.html").read_text()
    assert page == cli(*arguments).out
    text = ParsedHtml(page).text
    for name in ("old.csv", "new.csv"):
        assert rulegen.train(name, kind="table").fingerprint in text
    assert extract_cell_pairs(page)[-1] == (
        "R2 · line 3 weight: > 1 zone: home → price: 8.60",
        "R3 · line 4 weight: > 1 zone: home → price: 8.90",
    )
    assert len(extract_cell_pairs(page)) == 3 and "<mark>→ price: 8.90</mark>" in page
    assert "2 of 3 rows in sent.csv" in text and "weight is above 1 and zone is home" in text
    assert "Signature" in text and "script" not in ParsedHtml(page).tags


def test_a_policy_shows_its_formulas_and_no_change_says_so(cli):
    spec = (RULES / "late_fee.yaml").read_text()
    Path("same.yaml").write_text(spec)
    same = cli("diff", RULES / "late_fee.yaml", "same.yaml", "--html")
    assert same.status == 0 and "No rule or formula was changed." in same.out
    policy = "attributes: {a: number}\ndecisions: {b: a * 2}\n"
    Path("old.yaml").write_text(policy)
    Path("new.yaml").write_text(policy.replace("2", "3"))
    assert extract_cell_pairs(cli("diff", "old.yaml", "new.yaml", "--html").out) == [
        ("a * 2", "a * 3")
    ]


def test_it_replaces_no_input_and_no_rule_sheet(cli):
    Path("t.csv").write_text(OLD)
    cli("build", "t.csv", "--as", "table")
    for out in ("t.csv", "generated/t.rules.html"):
        before = Path(out).read_bytes()
        assert cli("diff", "t.csv", "t.csv", "--as", "table", "--html", "-o", out).status == 2
        assert Path(out).read_bytes() == before


def test_a_dropped_requirement_and_a_narrower_input_cannot_be_missed(cli):
    policy = "attributes: {a: {min: 0}}\ndecisions: {b: a * 2}\n"
    Path("old.yaml").write_text(policy + "require: [{higher: a, never_lowers: b}]\n")
    Path("new.yaml").write_text(policy.replace("0", "1"))
    page = cli("diff", "old.yaml", "new.yaml", "--html").out
    assert "a no longer accepts" in page[: page.index("<main>")]
    assert extract_cell_pairs(page) == [
        ("a a number that is at least 0", "a a number that is at least 1"),
        ("With all else the same, raising a never lowers b.", "(not there)"),
    ]


def test_a_list_of_several_columns_is_one_outcome(cli):
    spec = (
        "hit_policy: collect\noutcome: [a, b]\ntable: [[n, a, b], ['< 5', x, 1], ['> 2', y, 2]]\n"
    )
    Path("old.yaml").write_text(spec)
    Path("new.yaml").write_text(spec.replace("y, 2", "y, 3"))
    Path("cases.csv").write_text("n\n1\n3\n")
    assert cli("diff", "old.yaml", "old.yaml").status == 0
    changed = cli("diff", "old.yaml", "new.yaml", "--data", "cases.csv", "--html")
    assert changed.status == 1 and "1 of 2 rows" in changed.out
