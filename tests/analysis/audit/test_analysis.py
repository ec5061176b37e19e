"""Tables as text, checked against a reading that tries each row on each record."""

import operator
from itertools import combinations, product
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rulegen
from rulegen.analysis.audit import auditor
from rulegen.datatypes.regions import StepLimitExceededError
from rulegen.errors import FindingsError
from tests.helpers import DATA

LOAN = DATA / "loan_faulty.tsv"
HALVES = [n / 2 for n in range(9)]
COLUMNS = {
    "n": ({"type": "number", "optional": True}, [None, *HALVES]),
    "i": ({"type": "integer", "min": 1, "max": 4}, [1, 2, 3, 4]),
    "c": ({"values": ["a", "b", "c"]}, ["a", "b", "c"]),
    "o": ({"values": ["a", "b"], "open": True}, ["a", "b", "other"]),
}
COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
COMPARE |= {"=": operator.eq, "!=": operator.ne}


def build_comparison_cell(sign, limit):
    return f"{sign} {limit}", lambda x: x is not None and COMPARE[sign](x, limit)


def build_range_cell(opening, ends, closing):
    low, high = sorted(ends)
    above, below = (
        build_comparison_cell(">=" if opening == "[" else ">", low),
        build_comparison_cell("<=" if closing == "]" else "<", high),
    )
    return f"{opening}{low}..{high}{closing}", lambda x: above[1](x) and below[1](x)


def add_blank(cell):
    return f"{cell[0]}, blank", lambda x: x is None or cell[1](x)


def build_list_cell(values, negated):
    text = ", ".join(values)
    return f"not({text})" if negated else text, lambda x: (x in values) != negated


def build_cell_strategy(name):
    """Draw the text of a cell, with a function that tests a value as the cell should."""
    if name in "co":
        values = st.lists(st.sampled_from("ab"), min_size=1, unique=True)
        cell = st.builds(build_list_cell, values, st.booleans())
    else:
        limit = st.integers(1, 3)
        cell = st.builds(build_comparison_cell, st.sampled_from(list(COMPARE)), limit) | st.builds(
            build_range_cell,
            st.sampled_from("[("),
            st.sets(limit, min_size=2, max_size=2),
            st.sampled_from("])"),
        )
        cell = cell | cell.map(add_blank) if name == "n" else cell
    return cell | st.just(("-", lambda x: True))


@st.composite
def drawn_tables(draw):
    names = draw(st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=3, unique=True))
    row = st.tuples(
        st.fixed_dictionaries({n: build_cell_strategy(n) for n in names}), st.sampled_from("xy")
    )
    return names, draw(st.lists(row, min_size=1, max_size=7))


def check(rows, **keys):
    """Return the model if there is one, the faults and the warnings."""
    try:
        with TemporaryDirectory() as directory:
            build = rulegen.build(rows, directory, kind="table", targets=["python"], **keys)
    except FindingsError as error:
        return None, error.findings, error.warnings
    return build.model, (), build.warnings


def list_lines(findings, *kinds):
    return [[place.line for place in f.places] for f in findings if f.kind in kinds]


@pytest.mark.slow
@given(drawn_tables(), st.sampled_from(["any", "unique", "first"]), st.booleans())
def test_findings_and_decisions_agree_with_a_row_by_row_reading(table, policy, default):
    names, rows = table
    written = [{**{n: row[n][0] for n in names}, "out": outcome} for row, outcome in rows]
    keys = {"attributes": {n: COLUMNS[n][0] for n in names}, "hit_policy": policy}
    keys |= {"default": "z"} if default else {}
    model, faults, warnings = check(written, **keys)

    def find_matches(record):
        return [i for i, (row, _) in enumerate(rows, 1) if all(row[n][1](record[n]) for n in names)]

    records = [dict(zip(names, v, strict=True)) for v in product(*(COLUMNS[n][1] for n in names))]
    hits = [find_matches(record) for record in records]
    outcome = {i: decided for i, (_, decided) in enumerate(rows, 1)}

    pairs = {pair for hit in hits for pair in combinations(hit, 2) if policy != "first"}
    conflicts = {(a, b) for a, b in pairs if policy == "unique" or outcome[a] != outcome[b]}
    assert sorted(map(tuple, list_lines(faults, "conflict", "overlap"))) == sorted(conflicts)

    used = {i for hit in hits for i in (hit[:1] if policy == "first" else hit)}
    assert sorted(line_numbers[0] for line_numbers in list_lines(faults, "dead")) == sorted(
        outcome.keys() - used
    )

    redundant = set()
    for i in sorted(used, reverse=True) if policy == "any" else ():
        alike = {j for j in outcome if outcome[j] == outcome[i]} - redundant - {i}
        if all(alike.intersection(hit) for hit in hits if i in hit):
            redundant.add(i)
    assert {line_numbers[0] for line_numbers in list_lines(warnings, "redundant")} - {
        None
    } == redundant

    gaps = [fault for fault in faults if fault.kind == "gap"]
    assert bool(gaps) == (not default and [] in hits)
    for fault in faults:
        if fault.example is not None:
            hit = find_matches(
                dict.fromkeys(names, None) | {n: COLUMNS[n][1][-1] for n in names} | fault.example
            )
            assert not hit if fault.kind == "gap" else fault.places[0].line in hit
    if gaps:
        patch = [{**dict.fromkeys(names, "-"), **gap.region, "out": "z"} for gap in gaps]
        only_gaps, *_ = check(patch, **keys | {"hit_policy": "unique", "default": "covered"})
        assert [only_gaps.classify(record) == "z" for record in records] == [not h for h in hits]
    if model:
        for record, hit in zip(records, hits, strict=True):
            explained = model.explain(record)
            expected = (outcome[hit[0]], hit[0]) if hit else ("z", None)
            assert (explained.outcome, explained.line) == expected


def test_the_faulty_loan_table_gives_exactly_its_planted_faults():
    gap = {
        "age": "[25..65]",
        "score": "[600..700)",
        "debt": "(0.3..0.35]",
        "job": "self",
        "fraud": "no",
    }
    _, faults, warnings = check(LOAN)
    assert ([f.kind for f in faults], warnings) == (["conflict", "conflict", "gap"], ())
    assert list_lines(faults, "conflict", "gap") == [[16, 17], [16, 21], [12, 13]]
    assert (faults[0].region["debt"], faults[2].region) == ("0.45", gap)
    assert "integer" not in str(faults[2])

    _, faults, warnings = check(LOAN, hit_policy="first")
    assert ([f.kind for f in faults], warnings) == (["dead", "gap"], ())
    assert (list_lines(faults, "dead"), faults[1].region) == ([[21, 16]], gap)


@pytest.mark.parametrize(
    ("file", "text", "keys"),
    [
        (
            "t.tsv",
            "id\tx\tby\tc\tout\tnote\nA\t<1\tme\ta, b\tlow\t\nB\t>2\tme\tc\thigh\t\n",
            {"ignore": ["by"]},
        ),
        ("t.csv", 'x,c,out\n<1,"a, b",low\n>2,,high\n<1,c,low\n', {}),
        ("t.csv", "x;out\n<1,5;low\n>2,5;high\n", {"decimal": ","}),
        ("t.yaml", "table:\n  - [x, out]\n  - ['<1', low]\n  - ['>2', high]\n", {}),
        ("t.yaml", "table:\n  - {x: '<1', out: low}\n  - {x: '>2', out: high}\n", {}),
    ],
)
def test_the_rows_offered_for_gaps_can_be_pasted(tmp_path, file, text, keys):
    path = tmp_path / file
    path.write_text(text)
    _, faults, _ = check(path, **keys)
    offered = [fault.remedy.splitlines()[-1].replace("?", "mid") for fault in faults]
    path.write_text(text + "\n".join(offered))
    model, faults, warnings = check(path, **keys, hit_policy="unique")
    assert (faults, warnings) == ((), ())
    assert model.classify({"x": 2, "c": "a"}) == "mid"


def build_table(*cells):
    return [{"x": cell, "out": f"o{i}"} for i, cell in enumerate(cells)]


def test_declaring_integer_min_and_max_closes_the_gaps_that_say_so():
    _, (gap,), _ = check(build_table("1..5", "6..10"))
    assert gap.region == {"x": "< 1, (5..6), > 10"}
    assert "declaring it `integer` closes the part where it is (5..6)" in str(gap)
    assert "`min` and `max`" in str(gap)
    declared = {"x": {"type": "integer", "min": 1, "max": 10}}
    assert check(build_table("1..5", "6..10"), attributes=declared)[1:] == ((), ())


@pytest.mark.parametrize(
    ("cells", "keys"),
    [
        (("red", "not red"), {}),
        (("red", "green", "-"), {"hit_policy": "first"}),
        (("red", "green", "not red"), {"hit_policy": "first"}),
        (("red", "green"), {"default": "o2"}),
    ],
)
def test_a_finding_that_open_would_cure_says_so(cells, keys):
    _, faults, warnings = check(build_table(*cells), **keys)
    (finding,) = (*faults, *warnings)
    assert "open: true" in str(finding)
    model, *findings = check(build_table(*cells), **keys, attributes={"x": {"open": True}})
    assert findings == [(), ()]
    assert model.classify({"x": "blue"}) in {"o1", "o2"}


def test_allowed_gaps_raise_when_met():
    model, *_ = check(build_table("< 1", "> 2"), gaps="allow")
    assert model.classify({"x": 0}) == "o0"
    with pytest.raises(ValueError, match=r"no rule of .* covers"):
        model.classify({"x": 1})


def build_unrelated_rows(count):
    """Rows that each test two columns of their own."""
    blank = {f"c{i}": "-" for i in range(2 * count)}
    return [{**blank, f"c{2 * i}": "true", f"c{2 * i + 1}": "true", "out": i} for i in range(count)]


@pytest.mark.slow
def test_a_wide_table_is_within_the_budget():
    assert check(build_unrelated_rows(250), hit_policy="first", default=-1)[1:] == ((), ())


def test_countless_gaps_are_cut_short():
    _, faults, _ = check(build_unrelated_rows(30), hit_policy="first")
    assert len(faults) < 20
    assert "more gaps than" in faults[-1].message


def build_pigeonhole_rows(holes):
    """Rows that cover every input, since two pigeons must share a hole, but not visibly so."""
    pigeons = [f"p{i}" for i in range(holes + 1)]
    return [
        {**dict.fromkeys(pigeons, "-"), a: f"h{hole}", b: f"h{hole}", "out": "shared"}
        for hole in range(holes)
        for a, b in combinations(pigeons, 2)
    ]


@pytest.mark.slow
def test_a_table_too_hard_for_regions_goes_to_the_solver_and_is_never_passed_unchecked(monkeypatch):
    monkeypatch.setattr(auditor, "BASE_STEPS", 2_000)
    monkeypatch.setattr(auditor, "STEPS_PER_ROW", 0)
    assert check(build_pigeonhole_rows(6))[1] == ()
    assert {finding.kind for finding in check(build_pigeonhole_rows(6)[1:])[1]} == {"gap"}
    monkeypatch.setattr("rulegen.analysis.smt.solver.BUDGET", 20_000)
    with pytest.raises(StepLimitExceededError, match="20,000 steps"):
        check(build_pigeonhole_rows(9))
