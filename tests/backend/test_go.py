"""What the `go` target does in ways of its own. `conformance/test_static.py` tests its answers."""

import json

import pytest

import rulegen
from tests.conformance.toolchains import go
from tests.helpers import RULES

EXAMPLES = [{"x": "a", "y": "no"}, {"x": "b", "y": "yes"}]
CALLER = """package main

import (
	"encoding/json"
	"errors"
	"math"
	"sync"

	"conformance/go/invoice"
	"conformance/go/loan"
)

func expect(holds bool) {
	if !holds {
		panic("an expectation failed")
	}
}

func getInvalidPath(input loan.Input) string {
	var refusal *loan.InputError
	_, err := loan.Decide(input)
	expect(errors.As(err, &refusal))
	return refusal.Errors[0].Path
}

func main() {
	input := loan.Input{Age: 40, Score: loan.Some[int64](720), Debt: 0.45, Job: loan.JobSalaried}
	var group sync.WaitGroup
	for range 8 {
		group.Add(1)
		go func() {
			defer group.Done()
			why, _ := loan.Explain(input)
			expect(why.Outcome == loan.DecisionApprove && why.Rules[0].ID == "G1")
			why.Rules[0].Conditions[0] = "changed"
		}()
	}
	group.Wait()
	rule, _ := loan.FindRule("decision", "G1")
	expect(rule.Line.Value == 18 && rule.Conditions[0] != "changed")
	outcome, _ := loan.Decide(input)
	text, _ := json.Marshal(outcome)
	expect(string(text) == `"approve"`)
	expect(input.Job.UnmarshalText([]byte("retired")) == nil && input.Job == loan.JobRetired)
	expect(input.Job.UnmarshalText([]byte("student")) != nil)
	expect(getInvalidPath(loan.Input{}) == "job")
	expect(getInvalidPath(loan.Input{Job: 5}) == "job")
	expect(getInvalidPath(loan.Input{Debt: math.NaN(), Job: loan.JobNone}) == "debt")
	_, err := invoice.Decide(invoice.Input{})
	expect(err.(*invoice.InputError).Errors[0].Path == "issued")
	_, err = loan.DecideJSON(nil)
	expect(err.Error() == "the document must be an object")
	_, err = loan.DecideJSON(map[string]any{"fraud": false, "age": 40, "debt": json.Number("0.1")})
	expect(err.Error() == "job is required, and must be salaried, self-employed, retired or none")
}
"""


@pytest.mark.slow
def test_a_caller_gets_typed_answers_and_errors(need, tmp_path):
    need(go.is_installed(), go.NAME)
    for name in ("loan", "invoice"):
        model = rulegen.load(RULES / "generated" / f"{name}.model.json")
        rulegen.build(model, tmp_path, targets=["go"])
    (tmp_path / "main.go").write_text(CALLER)
    go.run_tool(tmp_path, "go", "run", ".")


@pytest.mark.parametrize(
    ("name", "package"),
    [("credit_test", "credit_test_rules"), ("func", "func_rules"), ("年齢", "xhwt685l")],
)
def test_the_package_has_a_name_that_go_builds_and_imports(name, package, tmp_path):
    path = rulegen.build(EXAMPLES, tmp_path, name=name, targets=["go"]).files[0]
    assert path == tmp_path / "go" / package / f"{package}.go"
    assert f"\npackage {package}\n" in path.read_text("utf-8")


def test_files_in_a_subdirectory_are_listed_checked_and_protected(cli, tmp_path):
    spec, path = tmp_path / "small.yaml", tmp_path / "generated/go/small/small.go"
    spec.write_text(json.dumps({"examples": EXAMPLES, "targets": ["go"]}))
    summary = cli("build", spec).out
    assert "The Go code is tested, not proved." in summary
    assert "generated: go/small/small.go, small.model.json" in summary
    spec.write_text(json.dumps({"examples": EXAMPLES, "targets": ["go"], "title": "New"}))
    assert "small.go no longer matches the spec" in "".join(cli("check", spec)[1:])
    assert cli("build", spec).status == cli("check", spec).status == 0
    spec.write_text(json.dumps({"examples": EXAMPLES, "targets": ["text"], "title": "Newer"}))
    assert any("small.go is left from an earlier build" in x for x in rulegen.build(spec).notes)
    path.write_text("// edited")
    assert "edited after it was generated" in cli("build", spec, "--target", "go").err


def test_the_key_package_is_stored_outside_the_fingerprint(tmp_path):
    built = rulegen.build(EXAMPLES, tmp_path, targets=["text"], package="com.example")
    assert rulegen.load(built.files[-1]).package == "com.example"
    assert built.model.fingerprint == rulegen.train(EXAMPLES).fingerprint
    with pytest.raises(rulegen.RulegenError, match="`package` cannot be"):
        rulegen.train(EXAMPLES, package="com.example; import x")
