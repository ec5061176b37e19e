"""Rules test what generalises, and no output holds a value that singles out a few rows."""

import datetime as dt
import random
from pathlib import Path

import pytest

import rulegen
from tests.building import list_targets
from tests.data.reading import expect_error, list_notes, list_offered_attributes, read_columns
from tests.helpers import DATA
from tests.learn.tables import make_noisy_loans, measure_accuracy

FAULTS = DATA / "faults"


def make_tennis_rows():
    header, *rows = (line.split("\t") for line in (DATA / "tennis.tsv").read_text().splitlines())
    return [dict(zip(header, row, strict=True)) for row in rows]


def write_rows(source, directory, **keys):
    built = rulegen.build(source, directory, targets=list_targets(), **keys)
    return "".join(path.read_text("utf-8", "replace") for path in built.files)


@pytest.mark.parametrize(
    "label",
    [
        lambda i: f"D{i + 1}",
        lambda i: i,
        lambda i: 1001 + i,
        lambda i: f"{i:03}",
        lambda i: f"name {min(i, 12)}",
        lambda i: dt.date(2024, 1, 1) + dt.timedelta(i),
    ],
)
def test_a_label_of_the_rows_changes_no_rule(label):
    labelled = [{"Day": label(i)} | row for i, row in enumerate(make_tennis_rows())]
    assert rulegen.train(labelled).rules == rulegen.train(make_tennis_rows()).rules
    assert "Day" in list_offered_attributes(labelled, "--keep=Day")


@pytest.mark.parametrize("name", ["row_label", "row_counter", "names", "emails", "emails_repeated"])
def test_the_first_column_of_these_files_is_never_tested(name):
    path = FAULTS / f"{name}.csv"
    assert list_offered_attributes(path) == [*rulegen.train(path).inputs[1:]]


@pytest.mark.parametrize("kept", [1, 0.7])
def test_a_counter_that_follows_the_outcome_is_not_tested_even_with_gaps(kept):
    rows, draw = (
        sorted(make_noisy_loans(2000), key=lambda row: row["loan"]),
        random.Random(0).random,
    )
    counted = [{"rownames": i} | row for i, row in enumerate(rows) if draw() < kept]
    assert "rownames" not in list_offered_attributes(counted)


def test_measurements_that_all_differ_are_no_counter():
    draw = random.Random(0)
    columns = zip(draw.sample(range(18, 70), 20), range(0, 100, 5), strict=True)
    rows = [{"age": age, "dose": dose, "y": age > 40} for age, dose in columns]
    assert list_offered_attributes(rows) == ["age", "dose"]
    assert list_offered_attributes([{"x": x, "y": x > 70} for x in range(200)]) == ["x"]


@pytest.mark.slow
@pytest.mark.parametrize("method", [None, "id3"])
def test_rare_values_count_as_one_and_reach_no_file(method, tmp_path):
    rows = [{"ticket": "group" if i < 100 else "crew", "y": i < 95} for i in range(200)]
    rows += [{"ticket": f"secret{i // 3}", "y": i // 3 % 5 > 0} for i in range(90)]
    model = rulegen.train(rows, method=method)
    assert [model.classify({"ticket": attribute}) for attribute in ("crew", "secret0", "new")] == [
        0,
        1,
        1,
    ]
    assert "secret" not in write_rows(rows, tmp_path, method=method)
    assert "secret5" in write_rows(rows, tmp_path, method="id3", keep="ticket")


def test_a_starter_spec_does_not_bring_rare_values_back(cli):
    rows = [
        f"{'ab'[i % 2] if i < 200 else f'secret{i}'},{i % 2 and i % 7 > 0:d}" for i in range(220)
    ]
    Path("past.csv").write_text("\n".join(["code,y", *rows]))
    assert cli("init", "past.csv").status == cli("build", "past.yaml", "--method=id3").status == 0
    assert not any(
        "secret" in path.read_text() for path in [Path("past.yaml"), *Path("generated").iterdir()]
    )


def test_a_short_list_of_keys_is_a_lookup_table():
    rows = [{"country": f"C{i}", "zone": "ab"[i * i % 7 % 2]} for i in range(12)]
    assert measure_accuracy(rulegen.train(rows), rows) == 1


@pytest.mark.parametrize(
    "rows",
    [
        [{"key": f"C{i}", "bloc": "EU" if i < 6 else "other", "y": i % 3} for i in range(12)],
        [{"key": i, "bloc": "EU" if i < 6 else "other", "y": i % 3} for i in range(12)],
        [{"key": f"C{i}", "y": i % 3} for i in range(200)],
        [
            {"key": f"C{i}", "size": s, "y": (i + len(s)) % 3}
            for i in range(30)
            for s in ("S", "XL")
        ],
        [
            {"key": f"C{i}", "size": size, "tier": tier, "y": i % 3 if tier != "gold" else 0}
            for i in range(50)
            for size in "ABCDEFGHIJ"
            for tier in ("gold", "tin", "zinc")
        ],
    ],
)
def test_a_close_call_is_asked_about(rows):
    error = expect_error(rulegen.train, rows)
    assert "`key` could be the key of a lookup table" in error.problem
    assert measure_accuracy(rulegen.train(rows, keep="key", method="exact"), rows) == 1


def test_dates_are_tested_only_if_declared():
    draw = random.Random(0).randrange
    rows = [
        {"day": dt.date(2013, 1, 1) + dt.timedelta(draw(90))} | row for row in make_noisy_loans(300)
    ]
    assert "day" not in list_offered_attributes(rows)
    assert "day" in read_columns(rows, attributes={"day": "date"})
    assert "day" not in list_offered_attributes(rows[:20])


def test_an_outcome_must_vary_and_repeat():
    assert "`Remarks` is `ok` in every row" in str(
        expect_error(rulegen.train, [row | {"Remarks": "ok"} for row in make_tennis_rows()])
    )
    mailed = [row | {"mail": f"p{i}@example.com"} for i, row in enumerate(make_noisy_loans(60))]
    assert "another value in nearly every row" in str(expect_error(rulegen.train, mailed))


@pytest.mark.slow
@pytest.mark.parametrize("template", ["{}", "{}.5", "${:,}", "{} EUR", "{}円"])
@pytest.mark.parametrize("amount_count", [25, 117])
def test_an_amount_is_no_outcome_however_often_it_repeats(template, amount_count):
    amounts = (template.format(30_000 + 1000 * (i % amount_count)) for i in range(1500))
    rows = [{"years": i % 7, "salary": amount} for i, amount in enumerate(amounts)]
    assert "`salary` looks continuous" in expect_error(rulegen.train, rows).problem
    outcome = rulegen.train(rows, attributes={"salary": "category"}, method="id3").outcomes[0]
    assert len(outcome.values) == amount_count


def test_an_outcome_of_many_dates_is_refused_until_it_is_declared():
    rows = [{"x": i % 7, "paid": dt.date(2024, 1, 1) + dt.timedelta(i % 40)} for i in range(400)]
    assert "`paid` looks continuous" in expect_error(rulegen.train, rows).problem
    assert len(rulegen.train(rows, attributes={"paid": "date"}).outcomes[0].values) == 40


def test_many_codes_are_outcomes():
    rows = [{"x": i % 7, "desk": f"D{i % 30}"} for i in range(300)]
    assert len(rulegen.train(rows).outcomes[0].values) == 30


@pytest.mark.slow
def test_the_summary_names_a_guessed_outcome(cli):
    said = "The outcome is `play`, the last column."
    assert said in cli("build", DATA / "tennis.tsv", "-o", "a").out
    assert said not in cli("build", DATA / "tennis.tsv", "-o", "a", "--outcome", "play").out


@pytest.mark.slow
def test_na_in_an_outcome_is_noted_until_the_spec_settles_it(tmp_path):
    rows = [*make_tennis_rows(), make_tennis_rows()[0] | {"play": "NA"}]
    assert "took `NA` for an outcome" in list_notes(rows)[0]
    assert rulegen.train(rows, attributes={"play": ["yes", "no"]}).origin.examples == 14
    keys = {"attributes": {"play": ["yes", "no", "NA"]}, "targets": "text"}
    # The reader's notes would come before this one, which is the learner's.
    assert "lines 1 and 15 contradict" in rulegen.build(rows, tmp_path, **keys).notes[0]


@pytest.mark.parametrize("header", ["in:product,in:language,out:desk", "product,language,desk"])
def test_empty_cells_that_may_mean_any_value_need_as(cli, header):
    rows = ["phone,French,d1", "phone,,d2", "laptop,German,d3", "laptop,,d4", ",,d5"]
    Path("t.csv").write_text("\n".join([header, *rows]))
    refused = cli("build", "t.csv")
    assert refused.status == 2 and "--as table" in refused.err
    declared = {"product": {"open": True}, "language": {"open": True}}
    model = rulegen.train("t.csv", kind="table", hit_policy="first", attributes=declared)
    assert model.classify({"product": "phone", "language": "German"}) == "d2"
    assert model.outcomes[0].name == "desk"


def test_a_word_near_true_is_no_slip_for_it():
    rows = [{"state": word, "y": i % 2} for i, word in enumerate(["true", "truce", "false"])]
    assert rulegen.train(rows).attributes[0].values == ("false", "truce", "true")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("instant", lambda i: min(i, 297)),
        ("customer_id", lambda i: 5000 + i // 12 * 7),
        ("contact", lambda i: f"p{i // 100}@example.com"),
        ("day", lambda i: 20230101 + i // 12),
        ("day", lambda i: f"Mon {1 + i // 20:02} Jan 2023"),
    ],
)
def test_other_columns_that_rules_could_only_memorise(name, cell):
    assert name not in list_offered_attributes(
        [{name: cell(i)} | row for i, row in enumerate(make_noisy_loans(300))]
    )
