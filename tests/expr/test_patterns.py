"""`matches`, `replace`, `split`, `trim`, `log` and `exp` against Python's, in every target."""

import json
import math
import re
from functools import cache

import pytest

import rulegen
from tests.conformance import executors
from tests.dmn.test_writing import assert_drools_agrees, read_back

TEXTS = ["", " ", "banana", "Ban ana", " a,b,, c\t", "AB-1234", "ab-12", "x@y.org", "x@@y.org"]
TEXTS += ["😀a😀", "\x01\x03an\x01\x04", "12345", "12345-6789", "a\nb", "anan-an"]
PATTERNS = ["an", "^ba", "a$", "^banana$", "[a-z]{3}", r"^\d{5}(-\d{4})?$", "^(ab|AB)-[0-9]{2,3}"]
PATTERNS += [r"^[^@]+@\w+\.(org|com)$", "a.b", "^.a.$", "b.*a$", r"^\s*$", r"n?a\S+"]
REPLACEMENTS = [("a", "o"), ("(an)+", "**"), ("[aeiouy]", "[$0]"), ("[ab]", "ba"), (r"\s+", "_")]
REPLACEMENTS += [("^ba", "x"), ("a$", ""), ("a|-", ""), (r"\.", r"\$")]


def replace_matches(pattern, new):
    return lambda s: re.sub(pattern, lambda m: new.replace("$0", m[0]).replace("\\", ""), s)


ORACLES = {
    **{
        f"matches(s, {json.dumps(x)})": lambda s, x=x: bool(re.search(x, s, re.ASCII))
        for x in PATTERNS
    },
    'matches(s, "^b[a-c]N", "i")': lambda s: s.lower().startswith("ban"),
    'matches(s, "a.b", "s")': lambda s: bool(re.search("(?s)a.b", s)),
    **{
        f"replace(s, {json.dumps(old)}, {json.dumps(new)})": replace_matches(old, new)
        for old, new in REPLACEMENTS
    },
    'matches(upper case(s), "A.A")': lambda s: bool(re.search("A.A", s.upper())),
    'matches(s + "!", "^.a.!$")': lambda s: bool(re.search("^.a.$", s)),
    'split(s, ",")': lambda s: tuple(s.split(",")),
    'count(split(s, "an"))': lambda s: len(s.split("an")),
    'sum(for position in [s, s + ",x"] return count(split(position, ",")))': lambda s: (
        2 * s.count(",") + 3
    ),
    "trim(s)": lambda s: s.strip("".join(map(chr, range(33)))),
}
RECORDS = [{"s": text} for text in TEXTS]
ATTRIBUTES = {"s": {"type": "text", "normalize": False}}


@cache
def train_formulas(*formulas):
    decisions = {f"y{index}": formula for index, formula in enumerate(formulas)}
    return rulegen.train({"attributes": ATTRIBUTES, "decisions": decisions})


def assert_results(run):
    for text, answer in zip(TEXTS, run(train_formulas(*ORACLES), RECORDS), strict=True):
        expected = {formula: oracle(text) for formula, oracle in ORACLES.items()}
        results = (tuple(x) if isinstance(x, list) else x for x in answer)
        assert dict(zip(ORACLES, results, strict=False)) == expected, text


def test_classify():
    assert_results(executors.run_reference)


@pytest.mark.slow
@pytest.mark.parametrize("target", ["python", "javascript", "vectorised"])
def test_code(target, node):
    assert_results(lambda *args: getattr(executors, f"run_{target}")(*args, node))


@pytest.mark.slow
@pytest.mark.parametrize("target", ["python", "javascript"])
def test_a_long_text_is_read_once(target, node):
    """Work for each position that grew with the length would take hours."""
    formulas = 'matches(upper case(s), "[0-9]X")', 'count(split(s, ","))', "string length(trim(s))"
    records = [{"s": " " + "😀é," * 300_000 + "1x "}]
    (answer,) = getattr(executors, f"run_{target}")(train_formulas(*formulas), records, node)
    assert tuple(answer)[:3] == (True, 300_001, 900_002)


@pytest.mark.slow
def test_sql(database):
    assert_results(lambda *args: executors.run_sql(*args, database))


@pytest.mark.slow
def test_drools(drools):
    assert_drools_agrees(drools, train_formulas(*ORACLES), RECORDS)


def test_a_pattern_survives_dmn_export_and_import(tmp_path):
    model = train_formulas(r'matches(s, "^\\d+$")', 'replace(trim(s), "\\\\s", "")')
    copy = read_back(model, tmp_path)
    assert [*map(copy.classify, RECORDS)] == [*map(model.classify, RECORDS)]


def test_the_audit_tells_which_patterns_overlap():
    def train_table(*patterns):
        cells = [f'matches(?, "{pattern}")' for pattern in patterns]
        rows = [["s", "y"], [cells[0], "first"], [cells[1], "second"]]
        return rulegen.train({"attributes": ATTRIBUTES, "table": rows, "gaps": "blank"})

    assert train_table("^[0-9]+$", "[a-z]").classify({"s": "42"}) == "first"
    with pytest.raises(rulegen.RulegenError, match="q7"):
        train_table("^q[5-7]$", "[7-9]")


@pytest.mark.parametrize(
    ("formula", "construct"),
    [
        ("matches(s, s)", "a pattern that is not a constant"),
        ('matches(s, "(ab)+c")', "`+` after a group"),
        (r'matches(s, "(a)\\1")', r"`\1`"),
        ('matches(s, "(?=a)")', "`(?`"),
        ('matches(s, "a+?")', "a lazy"),
        ('matches(s, "[a-z-[aeiou]]")', "a nested"),
        ('matches(s, "a", "m")', "the flag `m`"),
        ('matches(s, "[a")', "an unfinished class"),
        ('matches(s, "(a|b){20}")', "over 64 alternatives"),
        ('replace(s, "[^a]", "")', "replacing more than plain text"),
        ('replace(s, "", "x")', "replacing more than plain text"),
        ('replace(s, "(a)", "$1")', "a replacement with `$`"),
        ('split(s, "aa")', "splitting at more than plain text"),
    ],
)
def test_any_other_pattern_is_refused_by_name(formula, construct):
    with pytest.raises(rulegen.RulegenError, match=re.escape(f"does not support {construct}")):
        train_formulas(formula)


@pytest.mark.parametrize("target", ["python", "javascript", "vectorised", "sql"])
def test_log_and_exp(target, node, sqlite):
    decisions = {"y": "log(x)", "z": "exp(min(x, 50))"}
    model = rulegen.train({"attributes": {"x": "number"}, "decisions": decisions})
    numbers = [-1, 0, 1e-200, 0.3, 0.999999, 1, 1.41, 1.42, 10, 12345.678, 1e250]
    run = getattr(executors, f"run_{target}")
    answers = run(model, [{"x": x} for x in numbers], sqlite if target == "sql" else node)
    for x, answer in zip(numbers, answers, strict=True):
        logarithm = pytest.approx(math.log(x), rel=1e-13, abs=0) if x > 0 else None
        assert answer[:2] == (logarithm, pytest.approx(math.exp(min(x, 50)), rel=1e-13)), x
