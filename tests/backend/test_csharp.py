"""What the `csharp` target does in ways of its own. `conformance/test_static.py` tests answers."""

import json
import re

import pytest
from msgspec.structs import replace

import rulegen
from rulegen.backend.static.printing.emitter import find_words
from tests.conformance.test_static import normalize_answer
from tests.conformance.toolchains import csharp, harness
from tests.helpers import RULES

EXAMPLES = [{"x": "a", "y": "no"}, {"x": "b", "y": "yes"}]
PROJECT = """<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup>
    <OutputType>Exe</OutputType>
    <TargetFramework>net$(BundledNETCoreAppTargetFrameworkVersion)</TargetFramework>
    <ImplicitUsings>enable</ImplicitUsings>
    <Nullable>enable</Nullable>
    <TreatWarningsAsErrors>true</TreatWarningsAsErrors>
  </PropertyGroup>
</Project>
"""
CALLER = """using System.Diagnostics;
using System.Text.Json.Nodes;
using Acme.Math.System.@default;
using static System.Diagnostics.Trace;

FIRST_CALL
Assert(outcome == Loan.Decision.Approve && outcome.ToText() == "approve");
Assert(ParallelEnumerable.Range(0, 1000).All(_ => Loan.Explain(input).Rules[0].Id == "G1"));
Assert(Loan.Explain(input).Steps["decision"].Outcome is Loan.Decision.Approve);
Assert(Loan.FindRule("decision", "G1")?.Line == 18 && Loan.FindRule("decision", "") is null);
Assert(GetLoanPaths(() => Loan.Decide(input with { Job = default })) == "job");
Assert(GetLoanPaths(() => Loan.Decide(input with { Job = (Loan.Job)(-1) })) == "job");
Assert(GetLoanPaths(() => Loan.Decide(input with { Debt = double.NaN })) == "debt");
Assert(Loan.Decide(input with { Debt = double.PositiveInfinity }) == Loan.Decision.Refer);

Invoice.LinesRecord line = new(1, 1, Invoice.LinesKind.Food);
Invoice.Input invoice = new(new(2030, 6, 1), new(Invoice.CustomerTerms.Standard, false), [line]);
Assert(GetInvoicePath(invoice with { Issued = default }) == "issued");
Assert(GetInvoicePath(invoice with { Customer = null! }) == "customer");
Assert(GetInvoicePath(invoice with { Lines = null! }) == "lines");
Assert(GetInvoicePath(invoice with { Lines = [line, null!] }) == "lines[1]");

DateTime noon = new(2030, 6, 1, 12, 0, 0);
Scalars.Input scalars = new([0.0, -0.0], new(7, 30, 0, 5), noon.AddTicks(1), "a\\ud800");
Assert(Scalars.Decide(scalars) == new Scalars.Outcome(1, true, noon, 2));
Assert(Scalars.Decide(scalars with { Xs = null!, At = null }) == new Scalars.Outcome(0, null, noon, 2));
Assert(noon.ToLocalTime() != noon && Scalars.Decide(scalars with { Sent = noon.ToLocalTime() }).Received == noon);
Assert(Catch<Scalars.InputException>(() => Scalars.Decide(scalars with { Note = null! })).Errors[0].Path == "note");

JsonNode[] ages = [40, 40L, 40u, (byte)40, 40m, 40f, 40.0], debts = [0.45, 0.45m, 0.45f];
foreach (var (age, debt) in ages.SelectMany(age => debts.Select(debt => (age, debt))))
{
    JsonObject record = Loan.DecideJson(new()
    {
        ["fraud"] = false, ["age"] = age.DeepClone(), ["score"] = 720, ["debt"] = debt.DeepClone(), ["job"] = "salaried",
    });
    Assert((string?)record["fingerprint"] == Loan.Fingerprint && (string?)record["outcome"]!["decision"] == "approve");
}
JsonObject built = new() { ["xs"] = new JsonArray(1, 2.5m), ["at"] = double.NaN, ["sent"] = noon, ["note"] = 'x' };
JsonNode count = Scalars.DecideJson(built)["outcome"]!["distinct"]!;
Assert((int)count == 2 && (long)count == 2 && (double)count == 2 && (decimal)count == 2);
Assert(GetLoanPaths(() => Loan.DecideJson(new() { ["age"] = "40", ["debt"] = float.NaN })) == "fraud age debt job");
JsonObject unusual = JsonNode.Parse(\"""{"fraud": 0, "age": 1e999, "debt": 1e999, "job": "\\ud800"}\""")!.AsObject();
Assert(GetLoanPaths(() => Loan.DecideJson(unusual)) == "fraud age job");
Assert(Catch<Loan.InputException>(() => Loan.DecideJson(null!)).Message == "the document must be an object");
Console.WriteLine("every assertion held");

static string GetLoanPaths(Action call) => string.Join(" ", Catch<Loan.InputException>(call).Errors.Select(x => x.Path));

static string GetInvoicePath(Invoice.Input input) => Catch<Invoice.InputException>(() => Invoice.Decide(input)).Errors[0].Path;

static T Catch<T>(Action call) where T : ArgumentException
{
    try
    {
        call();
    }
    catch (T error)
    {
        return error;
    }
    throw new UnreachableException("nothing was thrown");
}
"""  # noqa: E501
SCALARS = {
    "attributes": {
        "xs": {"items": "number", "optional": True},
        "at": {"type": "time", "optional": True},
        "sent": "datetime",
        "note": "text",
    },
    "decisions": {
        "distinct": "count(distinct values(xs))",
        "is punctual": 'at = time("07:30")',
        "received": "sent",
        "size": "string length(note)",
    },
    "outcome": ["distinct", "is punctual", "received", "size"],
}


@pytest.fixture
def sdk(need):
    need(csharp.is_installed(), csharp.NAME)


def load_example(name):
    return rulegen.load(RULES / "generated" / f"{name}.model.json")


def assert_conformance(cases, directory):
    answers = [*harness.run_cases(csharp, cases, directory)]
    for model, document, actual in answers:
        expected = harness.decide_reference(model, document)
        assert normalize_answer(actual) == normalize_answer(expected)
    assert sum("result" in actual for *_, actual in answers) >= 2 * len(cases)


@pytest.mark.slow
def test_a_project_that_includes_the_directory_gets_typed_answers(sdk, tmp_path, monkeypatch):
    models = [*map(load_example, ("loan", "invoice")), rulegen.train(SCALARS, name="scalars")]
    for model in (replace(x, package="Acme.Math.System.default") for x in models):
        harness.write_files(csharp.emit(model) | csharp.emit_tests(model), tmp_path)
    manual = (RULES.parent / "docs" / "code.md").read_text("utf-8")
    source = CALLER.replace("FIRST_CALL", re.search(r"(?s)```csharp\n(.*?)```", manual)[1])
    harness.write_files({"Program.cs": source, "caller.csproj": PROJECT}, tmp_path)
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    process = csharp.run_dotnet(tmp_path, "run", "--disable-build-servers")
    assert process.stdout == "every assertion held\n", process
    assert csharp.run_self_tests(models[2:], tmp_path)


@pytest.mark.slow
def test_no_name_hides_one_that_the_code_uses(sdk, tmp_path):
    """Each capitalized word of the code names a field, an enum and one of its values."""
    files = csharp.emit(load_example("invoice")) | csharp.emit(rulegen.train(SCALARS))
    words = {x.lower(): x for x in sorted(find_words("".join(files.values()))) if x[0].isupper()}
    names = [*(x for x in words.values() if x[1:].strip("0123456789")), "Main", "Clone", "Finalize"]
    decisions = {f"has {index}": f'`{name}` = "{name}"' for index, name in enumerate(names)}
    spec = {
        "attributes": {name: [name, "other"] for name in names} | SCALARS["attributes"],
        "decisions": decisions | SCALARS["decisions"],
        "outcome": [*decisions, *SCALARS["outcome"]],
        "title": "</summary> & \u2028 \x85 #error",
    }
    record = {name: name for name in names}
    record |= {"xs": [], "sent": "2030-01-01T00:00", "note": "\u2028\x85"}
    assert_conformance([(rulegen.train(spec), [record])], tmp_path)


@pytest.mark.slow
def test_formulas_that_the_compiler_could_misread(sdk, tmp_path):
    decisions = {
        "generic": "[x < y, y > i]",
        "same": "x = x",
        "constant": "every z in xs satisfies true",
        "wide": "count(xs) < 10000000000",
        "product": "(if x > 0 then 100000 else 2) * 100000 + day.year * 10000000",
        "quotient": "min(i, 7) / max(count(xs), 2)",
    }
    attributes = {"x": "number", "y": "number", "i": "integer", "day": "date"}
    spec = {"attributes": attributes | {"xs": {"items": "number"}}, "decisions": decisions}
    model = rulegen.train({**spec, "outcome": [*decisions]})
    records = [{"x": 1, "y": 2, "i": 3, "day": "2030-01-01", "xs": [1]}]
    assert_conformance([(model, records)], tmp_path)


@pytest.mark.parametrize(
    ("name", "class_name"),
    [("late_fee", "LateFee"), ("step", "StepRules"), ("flatten", "FlattenRules"), ("年", "年")],
)
def test_the_class_hides_no_name_that_it_uses(name, class_name, tmp_path):
    path = rulegen.build(EXAMPLES, tmp_path, name=name, targets=["csharp"]).files[0]
    assert path == tmp_path / "csharp" / f"{class_name}.cs"
    assert f"\npublic static class {class_name}\n" in path.read_text("utf-8")


def test_check_covers_the_class_and_its_self_test(cli, tmp_path):
    spec, keys = tmp_path / "small.yaml", {"examples": EXAMPLES, "targets": ["csharp", "tests"]}
    spec.write_text(json.dumps(keys))
    assert "The C# code is tested, not proved." in cli("build", spec).out
    assert cli("check", spec).status == 0
    spec.write_text(json.dumps({**keys, "package": "Acme"}))
    report = "".join(cli("check", spec)[1:])
    assert "Small.cs" in report and "Small.Tests.csx" in report
