"""`NAME.d.mts` and the module's JSDoc, as `tsc --strict` reads them."""

import re
import subprocess

import pytest

import rulegen
from tests import shapes
from tests.building import build_files
from tests.conformance import large_integers
from tests.helpers import RULES
from tests.strategies import EDGE_CASE_TEXTS

pytestmark = pytest.mark.slow

PRELUDE = """
import * as loan from "./loan.mjs";
import * as invoice from "./invoice.mjs";
const row = {fraud: false, age: 40, score: null, debt: 0.3, job: "none", id: 7} as const;
const line = {price: 1.5, quantity: 2, kind: "food"} as const;
const customer = {terms: "standard", exempt: false} as const;
const order = {issued: "2030-01-02", customer, lines: [line]};
"""
RIGHT_STATEMENTS = [
    'const outcome: "approve" | "refer" | "decline" = loan.classify(row);',
    "const rule: string = loan.explain({...row, age: 40n}).rule;",
    'loan.decideJson({fraud: false, age: 40, debt: 0.3, job: "none"});',
    "const decision: loan.Outcome = loan.decideJson(row).outcome.decision;",
    "const ids: string[] = loan.decideJson(row).steps.decision.rules;",
    "const total: number = invoice.decideJson(order).outcome.total;",
    "invoice.decideJson({...order, lines: [line] as const});",
    "invoice.classify({...order, lines: Object.freeze([line])});",
    "const itemIds: string[][] = invoice.decideJson(order).steps.rate.rules;",
    "const getPath = (error: loan.DocumentError): string => error.errors[0].path;",
    "const texts: string[] = [loan.FINGERPRINT, loan.RULES[0].rule, invoice.RULES.rate.R1.note];",
]
WRONG_STATEMENTS = [
    'loan.classify({...row, age: "40"});',
    'loan.classify({...row, job: "student"});',
    'loan.explain({fraud: false, age: 40, debt: 0.3, job: "none"});',
    "loan.explain(row).rul;",
    "const wrongOutcome: number = loan.classify(row);",
    "loan.decideJson({...row, age: null});",
    "loan.decideJson({...row, age: 40n});",
    'loan.decideJson({age: 40, debt: 0.3, job: "none"});',
    "loan.decideJson(row).outcome.verdict;",
    "loan.decideJson(row).steps.verdict;",
    "invoice.decideJson({...order, issued: new Date()});",
    "invoice.decideJson({...order, lines: [{...line, price: true}]});",
    "invoice.classify({...order, lines: line});",
]


@pytest.fixture
def find_errors(find_npm_package, tmp_path):
    """Write files, and return each error that tsc finds in them, after its file and its line."""
    compiler = find_npm_package("typescript") / "bin" / "tsc"
    options = "--strict --noEmit --checkJs --module nodenext --target es2024 --lib es2024".split()  # noqa: SIM905

    def run_compiler(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text, encoding="utf-8")
        command = ["node", compiler, *options, *files]
        process = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
        errors = re.findall(r"^(.+?)\((\d+),\d+\): error (.*)", process.stdout, re.MULTILINE)
        assert bool(errors) == bool(process.returncode), process.stdout + process.stderr
        return errors

    return run_compiler


def test_right_calls_compile_and_wrong_calls_do_not(find_errors):
    files = {**build_files(RULES / f"{name}.yaml", "javascript") for name in ("loan", "invoice")}
    lines = [*PRELUDE.splitlines(), *RIGHT_STATEMENTS, *WRONG_STATEMENTS]
    declarations = {name: text for name, text in files.items() if name.endswith(".d.mts")}
    errors = find_errors(declarations | {"main.mts": "\n".join(lines)})
    assert {name for name, *_ in errors} == {"main.mts"}
    assert [*dict.fromkeys(lines[int(line) - 1] for _, line, _ in errors)] == WRONG_STATEMENTS


def test_each_module_implements_its_declarations(find_errors):
    rows = [{"x": "< 1", "a b": 1, "__proto__": "u"}, {"x": "> 1", "a b": 2, "__proto__": "v"}]
    models = [
        *map(rulegen.train, sorted(RULES.glob("*.yaml"))),
        rulegen.train(rows, kind="table", outcome=["a b", "__proto__"], gaps="blank", name="gap"),
        shapes.build_verbatim_model("*/ x", EDGE_CASE_TEXTS, title="*/ oops()"),
        rulegen.train(large_integers.SPEC, name="ids"),
    ]
    files = {}
    for model in models:
        name = model.name
        files[f"jsdoc/{name}.mjs"], files[f"{name}.d.mts"] = build_files(
            model, "javascript"
        ).values()
        files[f"test_{name}.mts"] = f"""
            import * as declared from "./{name}.mjs";
            import * as documented from "./jsdoc/{name}.mjs";
            export const first: typeof declared = documented;
            export const second: typeof documented = declared;
        """
    errors = find_errors(files)
    assert not errors, "\n".join(map(str, errors))


def test_check_covers_the_declarations(cli, tmp_path):
    (tmp_path / "fee.yaml").write_text(
        "targets: [javascript]\nattributes: {age: integer}\ndecisions: {fee: age * 2}\n"
    )
    assert cli("build", "fee.yaml").status == cli("check", "fee.yaml").status == 0
    (tmp_path / "generated/fee.d.mts").write_text("")
    result = cli("check", "fee.yaml")
    assert result.status == 1 and "fee.d.mts" in result.out + result.err
