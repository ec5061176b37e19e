"""ID3 against the textbooks, and against the definitions of entropy and gain."""

import csv
import datetime as dt
from math import log, nextafter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import mutual_info_score

import rulegen
from rulegen.model import Split
from rulegen.model.rules.tree import walk
from tests.helpers import DATA
from tests.learn.tables import get_tree, list_rule_texts, make_noisy_loans, measure_accuracy

TEXTBOOK = {
    "lenses": (1.3261, [0.5488, 0.3770, 0.0395, 0.0394], "tear rate", 7),
    "tennis": (0.9403, [0.2467, 0.1518, 0.0481, 0.0292], "outlook", 5),
    "five_rows": (0.9710, [0.4200, 0.0200], "a", 3),
}


def train_on_column(values, labels, **keys):
    rows = [{"x": value, "y": label} for value, label in zip(values, labels, strict=True)]
    return rulegen.train(rows, kind="examples", method="id3", **keys)


@pytest.mark.parametrize("name", TEXTBOOK)
def test_textbook_figures(name):
    entropy, gains, root, rules = TEXTBOOK[name]
    model = rulegen.train(DATA / f"{name}.tsv")
    assert (model.origin.method, get_tree(model).attribute, len(model.rules)) == (
        "id3",
        root,
        rules,
    )
    assert (get_tree(model).gains.entropy, list(get_tree(model).gains.gains.values())) == (
        entropy,
        gains,
    )
    _, *rows = csv.reader((DATA / f"{name}.tsv").read_text().splitlines(), delimiter="\t")
    *columns, labels = zip(*rows, strict=True)
    assert round(rulegen.entropy(labels), 4) == entropy
    assert sorted(round(rulegen.information_gain(c, labels), 4) for c in columns) == gains[::-1]


def test_each_split_has_the_best_gain_that_brute_force_finds():
    rows = make_noisy_loans(80)
    model = rulegen.train(rows, method="id3")
    for node, region, *_ in walk(get_tree(model), model.domain):
        if isinstance(node, Split):
            codes = [{n: model.by_name[n].encode(row[n]) for n in region} for row in rows]
            node_rows = [
                r for r, c in zip(rows, codes, strict=True) if all(c[n] in region[n] for n in c)
            ]
            tests = [[row[name] for row in node_rows] for name in ("job", "region")]
            tests += (
                [
                    blank if row[name] is None else row[name] <= (other[name] or 0)
                    for row in node_rows
                ]
                for name in ("score", "debt", "age")
                for other in node_rows
                for blank in (False, True)
            )
            best = max(
                rulegen.information_gain(t, [row["loan"] for row in node_rows]) for t in tests
            )
            assert node.gains.gains[node.attribute] == pytest.approx(best, abs=1e-4)


@pytest.mark.slow
@given(
    st.lists(st.tuples(*[st.sampled_from([0, 1, 2, 2**32 - 1])] * 3, st.integers(1, 4)), min_size=1)
)
def test_gains_are_scikit_learns_mutual_information(rows):
    *columns, labels, weights = np.array(rows, np.uint32).T
    repeated = labels.repeat(weights).tolist()
    bits = [mutual_info_score(values.repeat(weights), repeated) / log(2) for values in columns]
    at_once = rulegen.information_gain(np.array(columns), labels.tolist(), weights)
    singly = [rulegen.information_gain(values, labels, weights) for values in columns]
    as_lists = [rulegen.information_gain(c.repeat(weights).tolist(), repeated) for c in columns]
    assert [*at_once, *singly, *as_lists] == pytest.approx(bits * 3, abs=1e-9)
    own = mutual_info_score(repeated, repeated) / log(2)
    assert rulegen.entropy(labels, weights) == pytest.approx(own, abs=1e-9)


def test_entropy_of_odd_labels():
    assert rulegen.entropy([]) == rulegen.entropy("aaa") == 0
    assert rulegen.entropy([float("nan"), float("nan"), None]) == 0
    with pytest.raises(ValueError, match="2 values but 1 labels"):
        rulegen.information_gain("ab", "a")


@pytest.mark.parametrize(
    ("low", "high", "limit"),
    [
        (0.31, 0.47, "at most 0.4"),
        (640, 700, "below 700"),
        (600, 610, "at most 600"),
        (17, 18, "below 18"),
        (-3, 12, "at most 0"),
        (1.0, nextafter(1.0, 2), "at most 1"),
        (-1e308, 1e308, "at most 0"),
        (dt.date(2023, 11, 20), dt.date(2024, 2, 3), "before 2024-01-01"),
        (dt.date(2023, 5, 2), dt.date(2023, 5, 3), "before 2023-05-03"),
    ],
)
def test_a_threshold_is_the_roundest_that_separates(low, high, limit):
    model = train_on_column([low, high], "ab")
    assert list_rule_texts(model)[0] == (f"x is {limit}", "a")
    assert [model.classify({"x": x}) for x in (low, high)] == ["a", "b"]


def test_integers_get_whole_limits():
    for low, high in [(2, 3), (2, 4), (11, 14), (-1, 0)]:
        model = train_on_column([low, high], "ab", attributes={"x": {"type": "integer"}})
        assert [model.classify({"x": x}) for x in (low, high)] == ["a", "b"]
        assert "." not in list_rule_texts(model)[0][0]


def test_blanks_go_where_they_gain_most():
    assert list_rule_texts(train_on_column([1, 2, 8, 9, None], "aabbb"))[1] == (
        "x is above 5, or blank",
        "b",
    )
    assert list_rule_texts(train_on_column([1, 9, None], "aab")) == [
        ("x is not blank", "a"),
        ("x is blank", "b"),
    ]


def test_blanks_that_no_example_has_go_with_most_examples():
    for values in ([1, 2, 9], "ppq"):
        assert train_on_column(values, "aab", unknown="blank").classify({"x": None}) == "a"
        assert train_on_column(values[::-1], "abb", unknown="blank").classify({"x": None}) == "b"


def test_a_value_with_no_examples_gets_its_parents_majority():
    model = train_on_column("pqqr", "abbc", attributes={"x": ["p", "q", "r", "s"]})
    assert model.classify({"x": "s"}) == "b"


def test_ties_go_to_the_first_name_and_the_commoner_outcome():
    rows = [{"b": v, "a": v, "y": y} for v, y in zip("ppqq", "mnnn", strict=True)]
    rows.append({"b": "r", "a": "r", "y": "m"})
    assert list_rule_texts(rulegen.train(rows)) == [("a is p or q", "n"), ("a is r", "m")]


def test_equal_subtrees_are_merged():
    rows = [{"a": a, "b": b, "y": (a == "r") != (b == "u")} for a in "pqr" for b in "uv"]
    assert len(rulegen.train(rows).rules) == 4


@pytest.mark.slow
def test_any_depth():
    model = train_on_column(range(1200), "ab" * 600)
    assert max(visit.depth for visit in walk(get_tree(model), model.domain)) > 1100
    assert measure_accuracy(model, [{"x": x, "y": "ab"[x % 2]} for x in range(0, 1200, 7)]) == 1


def test_contradictions_are_reported_by_line(tmp_path):
    built = rulegen.build(DATA / "five_rows.tsv", tmp_path)
    assert "lines 2 and 4 contradict each other" in built.notes[0]
    assert built.model.origin.missed == 1


def test_the_working_of_each_gain_is_the_textbook_s():
    tree = rulegen.train("rules/tennis.tsv").decisions["play"].tree
    hot, mild = (
        next(x for x in tree.gains.branches["temperature"] if x.condition.endswith(value))
        for value in ("hot", "mild")
    )
    assert (hot.counts, hot.entropy) == ({"yes": 2, "no": 2}, 1)
    assert (mild.counts, round(mild.entropy, 3)) == ({"yes": 4, "no": 2}, 0.918)
    for name, gain in tree.gains.gains.items():
        remainder = sum(sum(x.counts.values()) * x.entropy for x in tree.gains.branches[name]) / 14
        assert tree.gains.entropy - remainder == pytest.approx(gain, abs=2e-4)


def test_the_working_says_that_it_counts_costs(cli):
    rows = "sky,play\nsun,yes\nsun,yes\nrain,no\n"
    Path("days.csv").write_text(rows)
    Path("days.yaml").write_text("{examples: days.csv, costs: balanced}")
    assert "weighted by its cost" in cli("show", "days.yaml", "--gains").out
    assert "cost" not in cli("show", "days.csv", "--gains").out
