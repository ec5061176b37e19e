"""`derive`, and `risk` under a policy's decisions."""

import csv
import datetime as dt
import random

import pytest

import rulegen
from tests.helpers import import_file

RATIO = {"ratio": "debt / income"}
BOUNDS = {"income": {"type": "number", "above": 0}, "debt": {"type": "number", "min": 0}}


def make_loans(count=400, noise=0.05, seed=1):
    generator, rows = random.Random(seed), []
    for _ in range(count):
        income, share = generator.randrange(10, 200) * 500, generator.random()
        is_late = (share > 0.6) != (generator.random() < noise)
        job = generator.choice(["salaried", "own", "none"])
        rows.append({"income": income, "debt": round(income * share), "job": job, "late": is_late})
    return rows


def write_csv(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, [*rows[0]])
        writer.writeheader()
        writer.writerows(rows)
    return path


@pytest.mark.parametrize("method", ["id3", "exact", "pruned", "compact"])
def test_each_method_tests_a_formula_and_drops_an_unused_one(method):
    rows = make_loans(noise=0)
    model = rulegen.train(rows, derive={**RATIO, "total": "debt + income"}, method=method)
    assert [*model.decisions] == ["ratio", "late"]
    assert [attribute.name for attribute in model.attributes] == ["income", "debt"]
    assert not any("nothing uses" in warning for warning in model.warnings)
    assert [model.classify(row) for row in rows] == [row["late"] for row in rows]


@pytest.mark.slow
def test_supports_are_those_of_the_generated_code(tmp_path):
    rows = make_loans(120, noise=0.2)
    for index, row in enumerate(rows[:30]):
        row |= [{"income": 0}, {"debt": None}, {"late": None, "job": "?", "income": None}][
            index % 3
        ]
    path = write_csv(tmp_path / "loans.csv", rows)
    path.write_text(path.read_text().replace("\n", "\n,,,\n", 1))
    derive = {"ratio": {"formula": "debt / income", "places": 2}, "step": "floor(ratio * 100) / 7"}
    keys = {"derive": derive, "ignore": ["income", "debt"], "method": "id3", "unknown": "blank"}
    build = rulegen.build(path, out=tmp_path / "out", **keys)
    module, examples = import_file(tmp_path / "out" / "loans.py"), []
    for row in rows:
        if row["late"] is not None:
            examples += module.decide_json(row)["steps"]["late"]["rules"]
    rules = build.model.decisions["late"].rules
    assert [examples.count(rule.id) for rule in rules] == [rule.support for rule in rules]
    assert len(examples) == 110


@pytest.mark.slow
def test_an_age_is_derived_from_dates_that_rules_cannot_test():
    generator, rows = random.Random(2), []
    for _ in range(300):
        applied = dt.date(2020, 1, 1) + dt.timedelta(generator.randrange(2000))
        born = applied - dt.timedelta(generator.randrange(6000, 14_000))
        age = applied.year - born.year - (applied.timetuple()[1:3] < born.timetuple()[1:3])
        rows.append({"born": born, "applied": applied, "band": "young" if age < 25 else "old"})
    derive = {"age": "years(born, applied)"}
    model = rulegen.train(rows, derive=derive, validate={"time": "applied"}, evaluate=True)
    assert [model.classify(row) for row in rows] == [row["band"] for row in rows]
    assert model.decisions["band"].origin.evaluation.accuracy == 1


def test_derived_text_is_a_category_and_its_operand_is_not_listed():
    rows = [
        {"email": f"user{i}@{host}.example", "kind": "staff" if host == "Corp" else "guest"}
        for i, host in enumerate(["Corp", "corp", "mail"] * 30)
    ]
    model = rulegen.train(rows, derive={"host": 'substring after(email, "@")'})
    assert [model.classify(row) for row in rows] == [row["kind"] for row in rows]
    assert model.classify({"email": "new@Corp.example"}) == "staff"
    assert model.by_name["email"].values == ()


@pytest.mark.parametrize(
    ("derive", "message"),
    [
        ({"x": "if late then 1 else 0"}, "`x` uses `late`, which the rules are to decide"),
        ({"x": "y + 1", "y": "if Late then 1 else 0"}, "`y` uses `late`"),
        ({"x": "y + 1", "y": "x + 1"}, "there is a cycle"),
        ({"Debt": "income * 2"}, "the examples have a column `debt`"),
        ({"x": "debt / incme"}, "income"),
        ({"x": ""}, "needs a name and a formula"),
        ({"x": "[debt, income]"}, "is not one value"),
    ],
)
def test_a_bad_formula_is_refused(derive, message):
    with pytest.raises(rulegen.RulegenError, match=message):
        rulegen.train(make_loans(60), derive=derive)


@pytest.mark.slow
def test_a_trend_of_an_input_steers_the_formulas_that_use_it():
    keys = {
        "derive": RATIO,
        "risk": "true",
        "require": [{"higher": "income", "never_raises": "risk"}],
    }
    rows = make_loans(noise=0.2)
    assert "ratio" in rulegen.train(rows, attributes=BOUNDS, **keys).decisions
    assert "ratio" not in rulegen.train(rows, **keys).decisions  # A debt could be negative.


@pytest.mark.slow
def test_a_requirement_on_a_formula_becomes_a_rule():
    require = [{"when": {"ratio": "< 0.1"}, "then": {"late": "true"}}]
    model = rulegen.train(make_loans(), derive=RATIO, require=require)
    assert model.decisions["late"].rules[0].id == "Q1"


@pytest.mark.slow
@pytest.mark.parametrize("flags", [(), ("--risk", "true")])
def test_the_commands_take_derived_models(tmp_path, cli, flags):
    def run_command(*arguments):
        result = cli(*arguments)
        assert result.status == 0, result
        return result.out

    path = write_csv(tmp_path / "loans.csv", make_loans())
    run_command("init", path, "--derive", "ratio=round(debt / income, 3)", *flags)
    assert "IF   ratio" in run_command("build", "loans.yaml", "-o", "a", "--target", "table")
    assert "Kept" in run_command("build", "loans.yaml", "-o", "b", "--from", "a/loans.model.json")
    run_command("check", "loans.yaml", "-o", "b")
    run_command("diff", "a/loans.model.json", "b/loans.model.json")
    assert "400 rows" in run_command("evaluate", "a/loans.model.json", path)
    (exported,) = (tmp_path / "a").rglob("*.yaml")
    model, copy = rulegen.load("a/loans.model.json"), rulegen.train(exported)
    assert all(copy.classify(row) == model.classify(row) for row in make_loans(seed=2))


def make_policy():
    loans = make_loans(noise=0.15)
    generator = random.Random(3)
    claims = [
        {"job": row["job"], "fraud": generator.random() < (0.7 if row["job"] == "none" else 0.1)}
        for row in loans
    ]
    action = 'if fraud then "refuse" else if late risk > 0.5 then "refer" else "accept"'
    decisions = {
        "late": {"examples": loans, "risk": "true", "derive": RATIO},
        "fraud": {"examples": claims, "risk": "true", "flag": {"share": "40%"}},
        "total": "late points + fraud points",
        "action": action,
    }
    return {"attributes": BOUNDS, "decisions": decisions}


def test_two_scorecards_in_a_policy_are_those_learned_alone():
    policy = make_policy()
    model = rulegen.train(policy)
    late, fraud = (rulegen.train(policy["decisions"][name]) for name in ("late", "fraud"))
    for row in make_loans(100, seed=4):
        first, second = late.classify(row), fraud.classify(row)
        action = "refuse" if second.fraud else "refer" if first.risk > 0.5 else "accept"
        assert model.classify(row) == (first.points + second.points, action)


@pytest.mark.slow
def test_scorecards_in_a_policy_are_steered_built_and_learned_again(tmp_path):
    require = [
        {"higher": "debt", "never_lowers": "late points"},
        {"when": {"job": "own"}, "then": {"late": "false"}},
        {"when": {"job": "own"}, "then": {"action": "not refer"}},
    ]
    policy = make_policy() | {"require": require[:2]}
    first = rulegen.build(policy, out=tmp_path)
    assert first.model.decisions["late"].rules[0].id == "Q1"
    second = rulegen.build(policy, out=tmp_path, start=tmp_path / "rules.model.json")
    assert sum("Kept" in note for note in second.notes) == 2
    assert second.model.fingerprint == first.model.fingerprint
    with pytest.raises(rulegen.RulegenError, match="does not hold"):
        rulegen.train(policy | {"require": require})


def test_formulas_can_be_all_that_is_left_to_test():
    model = rulegen.train(make_loans(60), derive={"one": "1"}, ignore=["job", "debt", "income"])
    assert len(model.rules) == 1


def test_the_leak_warning_on_a_derived_value_names_derive(tmp_path):
    rows = [{"fee": i % 10, "paid": i % 7, "y": "ab"[i % 10 > i % 7]} for i in range(140)]
    derive = {"owed": "fee - paid"}
    notes = rulegen.build(rows, tmp_path, name="fees", derive=derive, method="compact").notes
    (note,) = (note for note in notes if "`owed` all but gives the outcome away" in note)
    assert "remove it from `derive`" in note
