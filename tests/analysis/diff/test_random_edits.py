"""The report on random edits, checked against both specs run row by row."""

import json
from pathlib import Path
from random import Random

import pytest

import rulegen
from rulegen.errors import RulegenError
from tests.analysis.diff.edited_specs import GAP, RECORDS, REFUSED, Formula, draw_spec, edit_spec


def train_spec(spec):
    """Return None if the audit refuses `spec`, or if it does not use all inputs."""
    try:
        model = rulegen.train(spec.make_keys())
    except RulegenError:
        return None
    is_whole = len(model.attributes) == 3 and model.decisions.keys() == spec.decisions.keys()
    return model if is_whole else None


def draw_valid(draw):
    for _ in range(200):
        if model := train_spec(spec := draw()):
            return spec, model
    pytest.fail("no valid spec in 200 draws")


def list_rows(table):
    return [*(row.id for row in table.rows), "default"]


def list_expected_edits(old, new):
    """Yield the kind, the decision or input, and the rule id of every edit."""
    if old.title != new.title:
        yield "model", None, None
    if (old.maximum, old.label) != (new.maximum, new.label):
        yield "input", "a", None
    for name, after in new.decisions.items():
        before = old.decisions[name]
        if isinstance(after, Formula):
            if before != after:
                yield "formula", name, None
            continue
        for row_id in {*list_rows(before), *list_rows(after)}:
            if before.get_row(row_id) != after.get_row(row_id):
                yield "rule", name, row_id
        old_order = [row.id for row in before.rows if after.get_row(row.id)]
        new_order = [row.id for row in after.rows if before.get_row(row.id)]
        if before.hit_policy != after.hit_policy or old_order != new_order:
            yield "settings", name, None


def get_edit_key(edit):
    return edit.kind, edit.decision or edit.subject or None, (edit.new or edit.old).rule


def is_treated_differently(before, after, row_id, values):
    if row_id not in before.list_hits(values) and row_id not in after.list_hits(values):
        return False
    rows = before.get_row(row_id), after.get_row(row_id)
    return not all(row and row.matches(values) for row in rows) or rows[0].value != rows[1].value


def list_changed_values(table, other, values):
    """Return the values of the rules that match in `table`, but not with that value in `other`."""
    ids = list_rows(table) if table.hit_policy == "first" else [row.id for row in table.rows]
    pairs = [(table.get_row(row_id), other.get_row(row_id)) for row_id in ids]
    return [
        row.value
        for row, counterpart in pairs
        if row and row.matches(values)
        if not (counterpart and counterpart.matches(values) and counterpart.value == row.value)
    ]


def is_offset(before, after, row_id, values):
    removed = list_changed_values(before, after, values)
    added = list_changed_values(after, before, values)
    hits = [table.list_hits(values) for table in (before, after)]
    is_counted = after.hit_policy in {"sum", "collect"}
    return all(
        value in removed
        and value in added
        and (not is_counted or removed.count(value) == added.count(value))
        for value in (side_hits[row_id] for side_hits in hits if row_id in side_hits)
    )


def list_matches(table, values):
    rows = filter(None, map(table.get_row, list_rows(table)))
    return {row.id for row in rows if row.matches(values)}


def is_propagated(old, new, name, record):
    old_values, new_values = old.run(record), new.run(record)
    if old_values[name] == new_values[name]:
        return False
    if name in new.outcome:
        return True
    for dependent, after in new.decisions.items():
        before = old.decisions[dependent]
        if isinstance(after, Formula):
            is_read = name in after.text
        else:
            is_read = any(name in row.cells for row in (*before.rows, *after.rows)) and (
                list_matches(before, old_values) != list_matches(after, new_values)
            )
        if is_read and is_propagated(old, new, dependent, record):
            return True
    return False


def is_affected(old, new, key, record):
    """Return whether the edit `key` affects `record`, as docs/diff.md defines it."""
    kind, name, row_id = key
    if old.decide(record) == new.decide(record):
        return False
    before, after = old.decisions[name], new.decisions[name]
    if GAP not in (old.decide(record), new.decide(record)):
        if not is_propagated(old, new, name, record):
            return False
        if kind == "rule" and after.hit_policy != "first" and row_id != "default":
            rows = before.get_row(row_id), after.get_row(row_id)
            is_kept = all(rows) and rows[0].value == rows[1].value
            if is_kept and rows[0].matches(old.run(record)) and rows[1].matches(new.run(record)):
                return False
    for one, other in ((old, old.substitute(name, new)), (new.substitute(name, old), new)):
        if one.decide(record) == other.decide(record):
            continue
        if kind == "formula":
            return True
        values = one.run(record)
        ids = {*list_rows(before), *list_rows(after)}
        treated = {
            other_id for other_id in ids if is_treated_differently(before, after, other_id, values)
        }
        causes = {
            other_id for other_id in treated if not is_offset(before, after, other_id, values)
        }
        if causes or ("settings", name, None) in list_expected_edits(old, new):
            treated = causes
        if row_id in treated or (kind == "settings" and not treated):
            return True
    return False


def is_inside(change, record):
    return all(c.attribute.encode(record[c.attribute.name]) in c.values for c in change.conditions)


def is_described(change, record, old_outcome, new_outcome):
    """Return whether all that `change` states is true of `record`."""
    gap = "old" if old_outcome == GAP else "new" if new_outcome == GAP else None
    if not is_inside(change, record) or change.gap != gap:
        return False
    if "with the same band" in (change.kind or ""):
        return old_outcome["band"] == new_outcome["band"]
    for stated, outcome in ((change.old, old_outcome), (change.new, new_outcome)):
        if outcome == GAP:
            assert stated is None
            continue
        values = stated if isinstance(stated, dict) else dict.fromkeys(outcome, stated)
        assert change.kind or values.keys() == outcome.keys()
        if not values.items() <= outcome.items():
            return False
    return True


def check_report(seed, shape):
    random = Random(seed)
    old, old_model = draw_valid(lambda: draw_spec(random, shape))
    new, new_model = draw_valid(lambda: edit_spec(random, old))
    diff = rulegen.diff(old_model, new_model, RECORDS)

    results = [(record, old.classify(record), new.classify(record)) for record in RECORDS]
    changed = [result for result in results if REFUSED not in result and result[1] != result[2]]
    refused = sum(after == REFUSED and before not in (REFUSED, GAP) for _, before, after in results)
    accepted = sum(
        before == REFUSED and after not in (REFUSED, GAP) for _, before, after in results
    )
    assert diff.data.changed == sum(change.rows for change in diff.changes) == len(changed)
    assert (diff.data.newly_refused, diff.data.newly_accepted) == (refused, accepted)
    assert sum(change.rows for change in diff.inputs) == refused + accepted
    shared = [result for result in results if REFUSED not in result]
    regions = [change for change in diff.changes if change.is_exact]
    for change in regions:
        inside = [result for result in shared if is_inside(change, result[0])]
        assert inside and all(result in changed for result in inside)
        assert change.rows == len(inside)
    assert shape in {"price", "policy"} or all(change.kind is None for change in diff.changes)
    elsewhere = [result for result in changed if not any(is_inside(c, result[0]) for c in regions)]
    for change in diff.changes:
        candidates = changed if change.is_exact else elsewhere
        assert change.rows == sum(is_described(change, *result) for result in candidates)

    assert sorted(map(get_edit_key, diff.edits), key=str) == sorted(
        list_expected_edits(old, new), key=str
    )
    attributed = set()
    # With data, an effect also follows from the count, so the search is checked without data.
    for edit, searched in zip(diff.edits, rulegen.diff(old_model, new_model).edits, strict=True):
        if edit.is_logic:
            key = get_edit_key(edit)
            rows = {i for i, result in enumerate(changed) if is_affected(old, new, key, result[0])}
            attributed |= rows
            assert edit.rows == len(rows), key
            assert (searched.effect == "matters") == bool(rows), key
            assert not rows or is_affected(old, new, key, searched.example)
    assert diff.data.unattributed == len(changed) - len(attributed)
    return diff, old, new


def list_cases(shape, quick_count, count):
    slow = (pytest.param(seed, shape, marks=pytest.mark.slow) for seed in range(quick_count, count))
    return [*((seed, shape) for seed in range(quick_count)), *slow]


@pytest.mark.parametrize(
    ("seed", "shape"),
    [
        *list_cases("table", 6, 30),
        *list_cases("tables", 2, 60),
        *list_cases("price", 2, 60),
        *list_cases("policy", 1, 60),
    ],
)
def test_the_report_agrees_with_both_specs(seed, shape):
    check_report(seed, shape)


@pytest.mark.slow
@pytest.mark.parametrize("shape", ["table", "policy"])
def test_every_format_has_every_edit_and_its_count(cli, shape):
    diff, *specs = check_report(1, shape)
    for name, spec in zip(("old.yaml", "new.yaml"), specs, strict=True):
        Path(name).write_text(json.dumps(spec.make_keys()))
    Path("rows.csv").write_text("a,b,c\n" + "".join("{a},{b},{c}\n".format(**r) for r in RECORDS))
    arguments = "diff", "old.yaml", "new.yaml", "--data", "rows.csv"
    counts = [edit.rows for edit in diff.edits if edit.rows]
    assert counts
    for flags in ([], ["--markdown"], ["--html"]):
        output = cli(*arguments, *flags).out
        assert output.count("This changes the outcome of") >= len(counts)
        assert all(f"This changes the outcome of {count} rows" in output for count in counts)
    report = json.loads(cli(*arguments, "--json").out)
    assert len(report["decisions"]) + len(report["declarations"]) == len(diff.edits)
    assert [edit["rows"] for edit in report["decisions"] if edit["rows"]] == counts
