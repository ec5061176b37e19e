"""Runs `decide_json` on the JSON texts of documents, in the library and in each target.

An answer is the audit record, or `{"errors": ..., "message": ...}` for a refused document.
"""

import json
import runpy
import subprocess

from tests.conformance.executors import write_target

_NODE = """
import {{readFileSync}} from "node:fs";
import {{decideJson}} from "./{module}";
const revive = (_, value) => (value === "{nan}" ? NaN : value);
const showZero = (_, value) => (Object.is(value, -0) ? "negative zero" : value);
console.log(JSON.stringify(JSON.parse(readFileSync(0, "utf8")).map((text) => {{
    try {{
        return decideJson(JSON.parse(text, revive));
    }} catch (error) {{
        if (!(error instanceof RangeError)) throw error;
        return {{errors: error.errors, message: error.message}};
    }}
}}), showZero));
"""
_NAN = "<not a number>"


def format_document(document):
    """Return `document` as JSON text, in which a date or a time is ISO text."""
    return json.dumps(document, default=lambda value: value.isoformat())


def call_decide_json(decide_json, text):
    try:
        return decide_json(json.loads(text))
    except ValueError as error:
        return {"errors": error.errors, "message": str(error)}


def run_python(model, texts, directory):
    module = runpy.run_path(str(write_target(model, "python", directory)))
    assert module["FINGERPRINT"] == model.fingerprint
    return [call_decide_json(module["decide_json"], text) for text in texts]


def run_javascript(model, texts, directory):
    module = write_target(model, "javascript", directory)
    (directory / "run.mjs").write_text(_NODE.format(module=module.name, nan=_NAN))
    texts = [text.replace("NaN", f'"{_NAN}"').replace("Infinity", "1e999") for text in texts]
    printed = subprocess.check_output(
        ["node", directory / "run.mjs"], input=json.dumps(texts).encode()
    )
    return json.loads(printed, parse_int=lambda text: float(text) if len(text) > 15 else int(text))


def assert_targets_agree(model, texts, directory):
    """Assert that each module answers `texts` as `model` does, and return those answers."""
    expected = [call_decide_json(model.decide_json, text) for text in texts]
    # As text, 1 differs from 1.0 and from true.
    formatted = [json.dumps(answer, allow_nan=False) for answer in expected]
    assert [*map(json.dumps, run_python(model, texts, directory))] == formatted
    assert run_javascript(model, texts, directory) == expected
    return expected
