"""A `count` table's cells may hold anything, and its export still gives a number."""

import pytest

import rulegen


@pytest.mark.parametrize("cells", [("large", "huge"), (True, False), ("2030-01-01",) * 2, (1, 2.5)])
@pytest.mark.parametrize("exported", ["counted.table.yaml", "counted.rules.xlsx"])
@pytest.mark.parametrize("linked", [True, False])
def test_an_exported_count_builds_again(cells, exported, linked, tmp_path):
    flags = {"hit_policy": "count", "table": [["x", "flags"], ["> 5", cells[0]], ["> 9", cells[1]]]}
    action = {"table": [["flags", "action"], ["0", "pass"], [">= 1", "review"]]}
    spec = {"decisions": {"flags": flags, "action": action}} if linked else flags
    model = rulegen.build(spec, tmp_path, name="counted", targets=["table", "xlsx"]).model
    rebuilt = rulegen.train(tmp_path / exported)
    expected = ["pass", "review", "review"] if linked else [0, 1, 2]
    assert [rebuilt.classify({"x": x}) for x in (0, 6, 10)] == expected
    assert rebuilt.fingerprint == model.fingerprint
