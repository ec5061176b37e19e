"""`why_not` against brute force over every record of small random models."""

import random
from itertools import product

import pytest

import rulegen

DOMAINS = {"a": range(6), "b": range(6), "c": ("red", "green", "blue")}
ATTRIBUTES = {
    "a": {"type": "integer", "min": 0, "max": 5},
    "b": {"type": "integer", "min": 0, "max": 5},
    "c": {"values": list(DOMAINS["c"])},
}
RECORDS = [dict(zip(DOMAINS, values, strict=True)) for values in product(*DOMAINS.values())]


def draw_rows(generator):
    """Return rows, each with the set of values that it accepts in each column."""
    rows = [[{0}, {5}, {"red"}, "x"], [{5}, {0}, {"blue"}, "y"]]
    for _ in range(5):
        cells = [
            set(generator.sample(list(x), generator.randint(1, len(x) - 1)))
            for x in DOMAINS.values()
        ]
        rows.append([*cells, generator.choice("xyz")])
    return rows


def build_model(rows, is_policy, is_b_changeable):
    table = [[*DOMAINS, "result"]]
    table += [[*(", ".join(map(str, sorted(x))) for x in row[:3]), row[3]] for row in rows]
    keys = {"table": table, "hit_policy": "first", "default": "w"}
    attributes = ATTRIBUTES | {"b": ATTRIBUTES["b"] | {"changeable": is_b_changeable}}
    if not is_policy:
        return rulegen.train({"attributes": attributes, **keys})
    table[0][0] = "copy"
    decisions = {"copy": "a + b - b", "result": keys}
    return rulegen.train({"attributes": attributes, "decisions": decisions})


def list_changed(record, other):
    return [name for name in record if record[name] != other[name]]


@pytest.mark.parametrize("is_policy", [False, True], ids=["regions", "solver"])
@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 6))]
)
def test_rules_and_smallest_change_equal_brute_force(seed, is_policy):
    generator = random.Random(seed)
    rows, is_b_changeable = draw_rows(generator), seed % 2 == 0
    model = build_model(rows, is_policy, is_b_changeable)
    outcomes = [(record, model.classify(record)) for record in RECORDS]
    for (case, outcome), goal in product(generator.sample(outcomes, 4), "xyw"):
        answer = rulegen.explain(model, case, why_not=goal).to_json()["why_not"]
        if outcome == goal:
            assert answer["status"] == "already"
            continue
        expected = {
            f"R{index}": sum(case[name] not in cell for name, cell in zip(case, row, strict=False))
            for index, row in enumerate(rows, 1)
            if row[3] == goal
        }
        if goal != "w":
            assert {rule["id"]: len(rule["failed"]) for rule in answer["rules"]} == expected
        for rule in answer["rules"]:
            assert rule["overridden_by"] == ([] if rule["failed"] else [model.explain(case).rule])
        reachable = [
            x for x, y in outcomes if y == goal and (is_b_changeable or x["b"] == case["b"])
        ]
        assert answer["status"] == ("found" if reachable else "impossible")
        if not reachable:
            continue
        change = answer["change"]
        assert change["is_smallest"]
        assert change["case"] == case | change["changed"]
        assert change["case"] in reachable
        names = [*change["changed"]]
        assert len(names) == min(len(list_changed(case, x)) for x in reachable)
        numeric = [name for name in names if name != "c"]
        for rival in (x for x in reachable if list_changed(case, x) == names):
            savings = [abs(change["case"][n] - case[n]) - abs(rival[n] - case[n]) for n in numeric]
            assert min(savings, default=0) < 0 or not any(savings), rival
