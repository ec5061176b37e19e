"""What the `java` target does in ways of its own. `conformance/test_static.py` tests answers."""

import json
import re
import subprocess
from itertools import batched

import pytest
from msgspec.structs import replace

import rulegen
from rulegen.backend.static.printing.wrapping import wrap_lines
from tests.conformance.test_static import normalize_answer
from tests.conformance.toolchains import harness, java
from tests.helpers import RULES

EXAMPLES = [{"x": "a", "y": "no"}, {"x": "b", "y": "yes"}]
JIT_LIMIT = 8000
"""In bytes. HotSpot only interprets a longer method."""
CALLER = """import com.example.*;
import java.io.*;
import java.math.BigDecimal;
import java.time.*;
import java.util.*;
import java.util.stream.IntStream;

class Caller {
    static <T extends Throwable> T catchError(Class<T> type, Runnable call) {
        try {
            call.run();
        } catch (RuntimeException exception) {
            return type.cast(exception);
        }
        throw new AssertionError("nothing was thrown");
    }

    static String getInvalidPath(Loan.Input input) {
        return catchError(Loan.InputException.class, () -> Loan.decide(input))
                .errors().get(0).path();
    }

    static String getInvalidPath(Invoice.Input input) {
        return catchError(Invoice.InputException.class, () -> Invoice.decide(input))
                .errors().get(0).path();
    }

    static Object copyBySerialization(Object value) throws Exception {
        var bytes = new ByteArrayOutputStream();
        try (var output = new ObjectOutputStream(bytes)) {
            output.writeObject(value);
        }
        return new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject();
    }

    public static void main(String[] arguments) throws Exception {
        FIRST_CALL
        assert outcome == Loan.Decision.APPROVE && outcome.toString().equals("approve");
        assert IntStream.range(0, 1000).parallel()
                .allMatch(unused -> Loan.explain(input).rules().get(0).id().equals("G1"));
        assert Loan.explain(input).steps().get("decision").outcome() == outcome;
        Loan.Rule rule = Loan.findRule("decision", "G1").orElseThrow();
        assert rule.line() == 18 && Loan.findRule("decision", "none").isEmpty();
        catchError(UnsupportedOperationException.class, () -> rule.conditions().clear());
        assert Loan.Job.fromText("self-employed") == Loan.Job.SELF_EMPLOYED;
        catchError(IllegalArgumentException.class, () -> Loan.Job.fromText("student"));
        assert getInvalidPath(new Loan.Input(false, 40, null, 0, null)).equals("job");
        assert getInvalidPath(new Loan.Input(false, 40, null, Double.NaN, null)).equals("debt");

        var day = LocalDate.of(2030, 6, 1);
        var customer = new Invoice.CustomerRecord(Invoice.CustomerTerms.STANDARD, false);
        var lines = Arrays.asList(new Invoice.LinesRecord(1, 1, Invoice.LinesKind.FOOD), null);
        assert getInvalidPath(new Invoice.Input(null, customer, lines)).equals("issued");
        assert getInvalidPath(new Invoice.Input(day, null, lines)).equals("customer");
        assert getInvalidPath(new Invoice.Input(day, customer, null)).equals("lines");
        assert getInvalidPath(new Invoice.Input(day, customer, lines)).equals("lines[1]");

        var timed = Scalars.decide(new Scalars.Input(null, LocalTime.of(7, 30, 0, 5), "a"));
        assert timed.equals(new Scalars.Outcome(0, true, 1)) : timed;
        assert Scalars.decide(new Scalars.Input(List.of(0.0, -0.0), null, "")).distinct() == 1;
        assert catchError(Scalars.InputException.class,
                () -> new Scalars.Input(Arrays.asList(1.0, null), null, ""))
                .errors().get(0).path().equals("xs[1]");
        assert catchError(Scalars.InputException.class,
                () -> Scalars.decide(new Scalars.Input(null, null, null)))
                .errors().get(0).path().equals("note");

        var record = Loan.decideJson(
                Map.of("fraud", false, "age", 40, "debt", new BigDecimal("0.1"), "job", "none"));
        assert record.get("fingerprint").equals(Loan.FINGERPRINT);
        assert record.get("outcome").equals(Map.of("decision", "decline"));
        assert catchError(Loan.InputException.class, () -> Loan.decideJson(Map.of("age", "40")))
                .errors().stream().map(Loan.FieldError::path).toList()
                .equals(List.of("fraud", "age", "debt", "job"));
        assert catchError(Loan.InputException.class, () -> Loan.decideJson(null))
                .getMessage().equals("the document must be an object");
        var refusal = catchError(Loan.InputException.class, () -> Loan.decideJson(Map.of()));
        var copy = (Loan.InputException) copyBySerialization(refusal);
        assert copy.errors().size() == 4 && copy.errors().equals(refusal.errors());

        var wide = new Wide.Input();
        SETTERS
        assert catchError(Wide.InputException.class, () -> Wide.decide(wide))
                .getMessage().equals("a0 is not set");
        assert Wide.decide(wide.a0(500)).d0() == 501 && Wide.decide(wide).largest() == 500;
    }
}
"""
SCALARS = {
    "attributes": {
        "xs": {"items": "number", "optional": True},
        "at": {"type": "time", "optional": True},
        "note": "text",
    },
    "decisions": {
        "distinct": "count(distinct values(xs))",
        "is punctual": 'at = time("07:30")',
        "size": "string length(note)",
    },
    "outcome": ["distinct", "is punctual", "size"],
}


@pytest.fixture
def jdk(need):
    need(java.is_installed(), java.NAME)


def make_wide_spec(count):
    """Return a policy whose input, outcome and last decision each have `count` numbers."""
    attributes = {f"a{index}": "number" for index in range(count)}
    decisions = {f"d{index}": f"a{index} + 1" for index in range(count)}
    decisions["largest"] = f"max({', '.join(attributes)})"
    return {"attributes": attributes, "decisions": decisions, "outcome": [*decisions]}


def measure_longest_method(directory):
    """Return the greatest bytecode offset in the classes of the first model."""
    classes = [*directory.glob("classes/Model0*.class")]
    listing = subprocess.check_output(["javap", "-c", "-p", *classes], text=True)
    return max(map(int, re.findall(r"(?m)^ +(\d+): [a-z]", listing)))


def assert_conformance(cases, directory):
    answers = [*harness.run_cases(java, cases, directory)]
    for model, document, actual in answers:
        expected = harness.decide_reference(model, document)
        assert normalize_answer(actual) == normalize_answer(expected)
    assert sum("result" in actual for *_, actual in answers) >= 2 * len(cases)


@pytest.mark.slow
def test_a_caller_gets_typed_answers_and_errors(jdk, tmp_path):
    models = [rulegen.load(RULES / "generated" / f"{x}.model.json") for x in ("loan", "invoice")]
    models += (
        rulegen.train(SCALARS, name="scalars"),
        rulegen.train(make_wide_spec(130), name="wide"),
    )
    for model in models:
        harness.write_files(java.emit(replace(model, package="com.example")), tmp_path)
    manual = (RULES.parent / "docs" / "code.md").read_text("utf-8")
    source = CALLER.replace("FIRST_CALL", re.search(r"(?s)```java\n(.*?)```", manual)[1])
    setters = "".join(f"wide.a{index}({index});" for index in range(1, 130))
    (tmp_path / "Caller.java").write_text(source.replace("SETTERS", setters))
    java.compile_sources(tmp_path)
    subprocess.run(java.make_command(tmp_path, "Caller"), check=True)


@pytest.mark.slow
def test_code_stays_within_the_limits_of_the_jvm(jdk, tmp_path):
    row_count, long_text = 3000, "\u5e74" * 30_000
    rows = [[f"< {index}.5", f"> {index % 97}", f"{index}.25"] for index in range(row_count)]
    table = {"table": [["x", "y", "z"], *rows, ["-", "-", "0"]], "hit_policy": "first"}
    texts = {"table": [["x", "y"], ["< 1", f'"{long_text}"'], [">= 1", '"short"']]}
    wide = make_wide_spec(300)
    cases = [
        (rulegen.train(table), [{"x": x, "y": x % 150} for x in range(0, row_count, 101)]),
        (rulegen.train(texts), [{"x": 0}, {"x": 1}]),
        (rulegen.train(wide), [{name: len(name) for name in wide["attributes"]}, {}]),
    ]
    assert_conformance(cases, tmp_path)
    assert (tmp_path / "classes" / "Model0$MoreFunctions.class").exists()
    assert measure_longest_method(tmp_path) < JIT_LIMIT


@pytest.mark.slow
def test_a_long_policy_has_no_method_that_the_jit_skips(jdk, tmp_path):
    decisions = {"d0": "x > 0"} | {f"d{i}": f"not(d{i - 1})" for i in range(1, 600)}
    model = rulegen.train({"attributes": {"x": "number"}, "decisions": decisions})
    assert_conformance([(model, [{"x": 0}, {"x": 1}])], tmp_path)
    assert measure_longest_method(tmp_path) < JIT_LIMIT


@pytest.mark.slow
def test_more_inputs_than_a_method_can_hold_are_refused():
    attributes = {f"a{index}": "boolean" for index in range(2200)}
    groups = enumerate(batched(attributes, 50, strict=True))
    decisions = {f"d{index}": f"any({', '.join(names)})" for index, names in groups}
    with pytest.raises(rulegen.RulegenError, match="has room for 2,100"):
        java.emit(rulegen.train({"attributes": attributes, "decisions": decisions}))


def test_types_keep_the_words_of_their_names_and_document_their_fields():
    fields = {"MaritalStatus": ["S", "M"], "age": {"type": "integer", "min": 18, "max": 99}}
    attributes = {"ApplicantData": {"fields": fields}, "r": {"fields": {"u": "boolean"}}}
    formula = 'ApplicantData.MaritalStatus = "S" and ApplicantData.age > 30 and r.u'
    (source,) = java.emit(
        rulegen.train({"attributes": attributes, "decisions": {"ok": formula}})
    ).values()
    assert "Input(ApplicantDataRecord applicantData, RRecord r)" in source
    assert "ApplicantDataMaritalStatus holds a value of ApplicantData.MaritalStatus." in source
    assert "age must be a whole number from 18 to 99." in source


@pytest.mark.parametrize(
    ("name", "class_name"),
    [
        ("late_fee", "LateFee"),
        ("rule", "RuleRules"),
        ("prêt", "Pret"),
        ("größe", "Grosse"),
        ("beløb_hæves", "BelobHaeves"),
        ("年", "XU5e74"),
    ],
)
def test_the_class_has_an_ascii_name_that_hides_no_other(name, class_name, tmp_path):
    path = rulegen.build(EXAMPLES, tmp_path, name=name, targets=["java"]).files[0]
    assert path == tmp_path / "java" / f"{class_name}.java"
    assert f"\npublic final class {class_name} {{\n" in path.read_text("ascii")


@pytest.mark.parametrize("package", ["com.new.rules", "java.rules"])
def test_a_reserved_package_is_refused(package, tmp_path):
    with pytest.raises(rulegen.RulegenError, match="as Java reserves"):
        rulegen.build(EXAMPLES, tmp_path, targets=["java"], package=package)
    assert not [*tmp_path.iterdir()]


def test_check_covers_the_class_and_its_self_test(cli, tmp_path):
    spec, keys = tmp_path / "small.yaml", {"examples": EXAMPLES, "targets": ["java", "tests"]}
    spec.write_text(json.dumps(keys))
    assert "The Java code is tested, not proved." in cli("build", spec).out
    assert cli("check", spec).status == 0
    spec.write_text(json.dumps({**keys, "package": "com.example"}))
    report = "".join(cli("check", spec)[1:])
    assert "Small.java" in report and "SmallTest.java" in report


def test_long_lines_break_only_outside_literals_comments_and_types():
    line = 'Map<K, V> x = f("a, b", y < z ? g(1, 2) : w); // c, d'
    assert wrap_lines(line, 36, "  ").splitlines() == [
        "Map<K, V> x = f(",
        '  "a, b",',
        "  y < z ? g(1, 2) : w); // c, d",
    ]
