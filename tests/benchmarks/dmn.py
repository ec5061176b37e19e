"""Scores rulegen on DMN files that others published.

    python -m tests.benchmarks.dmn tck DIRECTORY [WORD...]    the cases of the TCK's models
    python -m tests.benchmarks.dmn files DIRECTORY [WORD...]  whether each file builds

Only paths that have one of the words are tried. A case passes if the generated Python module
returns each expected result. It is refused if the build or the module raises rulegen's own error.
It is skipped if it passes a value for a decision that the module computes.
"""

import argparse
import datetime as dt
import math
import re
import tempfile
import traceback
from collections import Counter
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import rulegen
from tests.helpers import import_file

BUSINESS_MODELS = re.compile(r"00[0-4]\d|008[5-9]|0091|1159|1160|1162")
SCHEMA_INSTANCE = "{http://www.w3.org/2001/XMLSchema-instance}"
PARSERS = {
    "decimal": float,
    "double": float,
    "boolean": lambda text: text.strip() == "true",
    "date": dt.date.fromisoformat,
    "time": dt.time.fromisoformat,
    "dateTime": dt.datetime.fromisoformat,
}
DURATION = re.compile(
    r"(-?)P(?:(\d+)Y)?(?:(\d+)M)?(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?)?"
)


class Duration(str):
    """The ISO 8601 text of a duration in a test file."""


def read_value(element):
    """Return the value in an `inputNode`, an `expected`, a `component` or an `item`."""
    if components := element.findall("{*}component"):
        return {component.get("name"): read_value(component) for component in components}
    if (items := element.find("{*}list")) is not None:
        is_null = items.get(f"{SCHEMA_INSTANCE}nil") == "true"
        return None if is_null else [*map(read_value, items.findall("{*}item"))]
    value = element.find("{*}value")
    if value is None or value.get(f"{SCHEMA_INSTANCE}nil") == "true":
        return None
    type_name, text = value.get(f"{SCHEMA_INSTANCE}type", "").rpartition(":")[2], value.text or ""
    if type_name == "duration":
        return Duration(text)
    try:
        return PARSERS.get(type_name, str)(text)
    except ValueError:  # Python has no such value, as for a year before 1.
        return text


def parse_duration(text):
    """Return the months and the seconds of `text`, or None if it is no duration."""
    if not (match := DURATION.fullmatch(text)):
        return None
    years, months, days, hours, minutes, seconds = (float(x or 0) for x in match.groups()[1:])
    sign = -1 if match[1] else 1
    return sign * (years * 12 + months), sign * (
        ((days * 24 + hours) * 60 + minutes) * 60 + seconds
    )


def normalize_key(key):
    """Return `key` without what an identifier cannot have."""
    return re.sub(r"[\W_]", "", key).lower()


def is_equal(actual, expected):
    """Return whether the module's value is the expected one. Numbers have the TCK's tolerance."""
    if hasattr(actual, "_asdict"):
        actual = actual._asdict()
    if isinstance(actual, dict) and isinstance(expected, list):
        # A table that collects several outputs has a tuple for each output.
        if not all(isinstance(column, tuple) for column in actual.values()):
            return False
        actual = [dict(zip(actual, row, strict=True)) for row in zip(*actual.values(), strict=True)]
    match expected:
        case None if isinstance(actual, dict):
            return all(is_equal(member, None) for member in actual.values())
        case dict() if isinstance(actual, dict):
            members = {normalize_key(key): member for key, member in actual.items()}
            return len(members) == len(expected) and all(
                normalize_key(key) in members and is_equal(members[normalize_key(key)], member)
                for key, member in expected.items()
            )
        case list() if isinstance(actual, list | tuple):
            return len(actual) == len(expected) and all(
                map(is_equal, actual, expected, strict=True)
            )
        case float() if type(actual) in {int, float}:
            return math.isclose(actual, expected, rel_tol=1e-11, abs_tol=1e-8)
        case Duration() if isinstance(actual, str):
            return parse_duration(actual) == parse_duration(expected)
        case dt.date() | dt.time() if isinstance(actual, str):
            return actual == expected.isoformat()
    return type(actual) is type(expected) and actual == expected


@cache
def build_outcome(path, outcome):
    """Return the Model and the module of one decision or decision service, or else the error."""
    with tempfile.TemporaryDirectory() as directory:
        options = {"gaps": "blank", "unknown": "blank", "targets": ["python"], "name": "scored"}
        try:
            build = rulegen.build(path, directory, outcome=[outcome], **options)
        except rulegen.RulegenError as error:
            return error
        return build.model, import_file(Path(directory, "scored.py"))


def flatten_inputs(values, prefix=""):
    """Yield each of `values` by its name, and each field of a structure by its path."""
    for name, value in values.items():
        yield prefix + name, value
        if isinstance(value, dict):
            yield from flatten_inputs(value, f"{prefix}{name}.")


@cache
def read_prefixes(path):
    """Return the prefix of each namespace that the model at `path` imports directly."""
    imports = ElementTree.parse(path).getroot().findall("{*}import")
    return {x.get("namespace"): f"{x.get('name')}." for x in imports if x.get("name")}


def get_node_name(path, node):
    return read_prefixes(path).get(node.get("namespace"), "") + node.get("name")


def build_row(path, model, case):
    """Return the inputs of `case` by the model's names, which have the prefixes of imports."""
    nodes = case.findall("{*}inputNode")
    values = dict(flatten_inputs({get_node_name(path, node): read_value(node) for node in nodes}))
    row = dict(values)
    for attribute in model.attributes:
        parts = attribute.name.split(".")
        for end in range(1, len(parts) + 1):
            suffixes = (".".join(parts[start:end]) for start in range(end))
            if (name := next(filter(values.__contains__, suffixes), None)) is not None:
                row.setdefault(".".join(parts[:end]), values[name])
        row.setdefault(attribute.name, None)
    return row


def assemble_result(model, result, name, expected):
    """Return the value of decision `name`, whose entries may be several outcomes of `model`."""
    names = [outcome.name for outcome in model.outcomes]
    if len(names) == 1 and not (isinstance(expected, dict) and names[0].startswith(f"{name}.")):
        return result
    paths = (path.removeprefix(f"{name}.") for path in names)
    return nest_entries(dict(zip(paths, result if names[1:] else [result], strict=True)), expected)


def nest_entries(entries, expected):
    """Group `entries`, whose keys are paths, by the keys of `expected`, which may have dots."""
    nested = dict(entries)
    for key, member in expected.items() if isinstance(expected, dict) else ():
        if paths := [
            path for path in nested if path.startswith(f"{key}.") and path not in expected
        ]:
            nested[key] = nest_entries({x[len(key) + 1 :]: nested.pop(x) for x in paths}, member)
    return nested


def run_result_node(path, case, node):
    """Return the status of one expected result, and the reason if it did not pass."""
    name, expected = get_node_name(path, node), read_value(node.find("{*}expected"))
    service = case.get("invocableName")
    built = build_outcome(path, service or name)
    if isinstance(built, Exception):
        return "refused", f"{name}: {summarize_error(built)}"
    model, module = built
    if given := {get_node_name(path, x) for x in case.findall("{*}inputNode")} & {*model.decisions}:
        return "skipped", f"{name}: the case replaces the result of the decision {min(given)}"
    try:
        result = module.classify(build_row(path, model, case))
    except ValueError as error:
        return "refused", f"{name}, at run time: {error}"
    if service and len(case.findall("{*}resultNode")) > 1:
        actual = assemble_result(model, result, service, {name: expected})[name]
    else:
        actual = assemble_result(model, result, name, expected)
    if is_equal(actual, expected):
        return "passed", ""
    return "WRONG", f"{name}: expected {expected!r}, got {actual!r}"


def run_case(path, case):
    """Return the worst status among the results of `case`, and the reasons."""
    results = []
    for node in case.findall("{*}resultNode"):
        try:
            results.append(run_result_node(path, case, node))
        except Exception as error:
            results.append(("CRASHED", f"{node.get('name')}: {summarize_crash(error)}"))
    status = max(
        (x for x, _ in results), key=["passed", "skipped", "refused", "CRASHED", "WRONG"].index
    )
    return status, [f"{x}: {reason}" for x, reason in results if reason]


def summarize_error(error):
    return re.sub(r"\S*/", "", str(error).splitlines()[0], count=1)


def summarize_crash(error):
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{error!r} at {Path(frame.filename).name}:{frame.lineno}"


def score_tck(paths):
    """Print the result of each test file in `paths`, and return the count of cases by status."""
    totals = Counter()
    for path in paths:
        root = ElementTree.parse(path).getroot()
        model_path = path.with_name(root.findtext("{*}modelName").strip())
        counts, case_ids = Counter(), {}
        for case in root.findall("{*}testCase"):
            status, reasons = run_case(model_path, case)
            counts[status] += 1
            for reason in reasons:
                case_ids.setdefault(reason, []).append(case.get("id", ""))
        print(f"{path.stem}: {format_counts(counts)}", flush=True)
        for reason, ids in case_ids.items():
            print(f"    [{' '.join(ids)}] {reason[:400]}")
        totals += counts
    return totals


def score_files(paths, directory):
    """Print whether each of `paths` builds, and return the count of files by status."""
    totals = Counter()
    for path in paths:
        status, reason = "built", ""
        try:
            with tempfile.TemporaryDirectory() as output_directory:
                rulegen.build(
                    path, output_directory, targets=["python"], import_path=[str(directory)]
                )
        except rulegen.FindingsError as error:
            status, reason = "findings", summarize_error(error)
        except rulegen.RulegenError as error:
            status, reason = "refused", summarize_error(error)
        except Exception as error:
            status, reason = "CRASHED", summarize_crash(error)
        print(f"{status:9}{path.relative_to(directory)}  {reason[:300]}", flush=True)
        totals[status] += 1
    return totals


def format_counts(counts):
    return ", ".join(f"{count} {status}" for status, count in sorted(counts.items()))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("mode", choices=["tck", "files"])
    parser.add_argument("directory", type=Path)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--business", action="store_true", help="only business-like TCK models")
    arguments = parser.parse_args()
    paths = [
        path
        for path in sorted(
            arguments.directory.rglob("*.dmn" if arguments.mode == "files" else "*-test-*.xml")
        )
        if any(
            word in str(path.relative_to(arguments.directory)) for word in arguments.words or [""]
        )
        and (not arguments.business or BUSINESS_MODELS.match(path.parent.name))
    ]
    is_tck = arguments.mode == "tck"
    totals = score_tck(paths) if is_tck else score_files(paths, arguments.directory)
    print(f"of {totals.total()}: {format_counts(totals)}")


if __name__ == "__main__":
    main()
