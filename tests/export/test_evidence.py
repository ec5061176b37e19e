"""An exported count is kept only while all the logic that it depends on is unchanged."""

import pytest

import rulegen

SPEC = """
attributes:
  lines: {items: {fields: {price: {type: number}}}}
  amount: {places: 2}
functions:
  double: {parameters: {x: {type: number}}, formula: x * 2}
decisions:
  amount: {for_each: lines, formula: double(price)}
  total: {formula: sum(amount)}
  level: {examples: levels.csv, outcome: level}
"""


def list_note_kinds(spec):
    return [rule.note.partition(":")[0] for rule in rulegen.train(spec).rules]


@pytest.mark.parametrize(
    ("old", "new"),
    [("x * 2", "x * 3"), ("places: 2", "places: 0"), ("double(price)", "double(price + 1)")],
)
def test_an_edit_of_a_function_a_rounding_or_a_loop_makes_counts_stale(old, new, tmp_path):
    (tmp_path / "levels.csv").write_text("total,level\n1,low\n2,low\n30,high\n40,high\n")
    (tmp_path / "cart.yaml").write_text(SPEC)
    rulegen.build(tmp_path / "cart.yaml", tmp_path, targets=["table"])
    spec = tmp_path / "cart.table.yaml"
    assert list_note_kinds(spec) == ["Learned", "Learned"]
    spec.write_text(spec.read_text().replace(old, new))
    assert list_note_kinds(spec) == ["Stale", "Stale"]
