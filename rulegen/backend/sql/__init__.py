"""The SQL targets: a model's files for one dialect, and a query that tests them.

`answers` compiles a model to a graph of expressions, unless `folding` reduces it to a flat CASE.
`steps` schedules the graph, and `queries` writes it as a query on `cases` or as an expression.
"""

from collections.abc import Iterator, Sequence

from rulegen.backend.sql.answers import ModelCompiler
from rulegen.backend.sql.dialects import DIALECTS, Dialect, escape_comment
from rulegen.backend.sql.graph import Answers
from rulegen.backend.sql.inputs import list_fields, list_input_names
from rulegen.backend.sql.queries import write_expression, write_query
from rulegen.backend.sql.self_test import write_self_test
from rulegen.datatypes.formatting import format_list, format_value
from rulegen.model import Model, MultiHit
from rulegen.model.expectation import Expectation
from rulegen.model.quality.provenance import describe_provenance, summarize_model
from rulegen.templating import render

_OR_NULL = ", or NULL for an invalid row"
_REASON = "why a row has no outcome, or NULL"

type _File = tuple[str, str, str]
"""The suffix of a file's name, a description of its answers, and its SQL."""


def emit(model: Model, dialect_name: str) -> dict[str, str]:
    """Return the files for the outcome, for the rule ids, and for why a row has no outcome."""
    dialect = DIALECTS[dialect_name]
    write = _write_queries if model.linked else _write_expressions
    heading = _build_heading(model, dialect)
    return {
        f"{model.name}.{dialect_name}.{suffix}": render(
            "case.sql.j2", description=escape_comment(description), sql=sql, **heading
        )
        for suffix, description, sql in write(model.public, dialect)
    }


def _write_queries(model: Model, dialect: Dialect) -> Iterator[_File]:
    """Yield queries that each add their answers to the columns of `cases`."""
    answers = _compile_model(model, dialect, dialect.qualifier)
    inputs = list_input_names(model)
    names = [f"{ruleset.name} rules" for ruleset in model.rulesets]
    *rule_headings, error_heading = dialect.make_distinct([*names, "invalid"], inputs)
    dialect.check_distinct(answers.outcomes, [*inputs, *answers.outcomes])
    dialect.check_distinct(rule_headings, rule_headings)
    rule_ids = dict(zip(rule_headings, answers.rule_ids, strict=True))
    outcome_names = format_list([*map(format_value, answers.outcomes)], "and")
    prefix = "One query on a table or view called `cases`. It gives its columns, and then"
    for suffix, description, columns in (
        ("sql", outcome_names + _OR_NULL, answers.outcomes),
        ("rule-id.sql", f"the ids of the rules that applied{_OR_NULL}", rule_ids),
        ("why-invalid.sql", _REASON, {error_heading: answers.error}),
    ):
        if columns:
            yield suffix, f"{prefix} {description}", write_query(columns, dialect, inputs)


def _write_expressions(model: Model, dialect: Dialect) -> Iterator[_File]:
    """Yield an expression for each answer of the only decision of `model`."""
    answers = _compile_model(model, dialect)
    (ruleset,), (rule_ids,) = model.rulesets, answers.rule_ids
    outcomes = [(format_value(name) + _OR_NULL, node) for name, node in answers.outcomes.items()]
    rules = "the id of the deciding rule"
    if isinstance(ruleset, MultiHit):
        rules = "the ids of the rules that applied"
    files = {
        "sql": outcomes[0],
        "rule-id.sql": (rules + _OR_NULL, rule_ids),
        "why-invalid.sql": (_REASON, answers.error),
    }
    if len(outcomes) > 1:
        files.update(zip((f"{field}.sql" for field in ruleset.fields), outcomes, strict=True))
    for suffix, (description, node) in files.items():
        sql = write_expression(node, dialect, list_input_names(model))
        yield suffix, f"One expression, which gives {description}", sql


def emit_tests(
    model: Model, dialect_name: str, expect: Sequence[Expectation] = ()
) -> dict[str, str]:
    """Return a query that checks the rule ids and the outcomes on `expect` and generated cases."""
    dialect = DIALECTS[dialect_name]
    text = write_self_test(model, expect, dialect, _build_heading(model, dialect))
    return {f"{model.name}.{dialect_name}.self-test.sql": text}


def _compile_model(model: Model, dialect: Dialect, qualifier: str = "") -> Answers:
    """Compile `model`, whose inputs are columns of `qualifier`."""
    references = {name: qualifier + dialect.quote_name(name) for name in list_fields(model)}
    return ModelCompiler(model, references, dialect).build_answers()


def _build_heading(model: Model, dialect: Dialect) -> dict[str, object]:
    """Return the template variables for the comment at the top of each file."""
    return {
        "title": escape_comment(model.title),
        "summary": escape_comment(summarize_model(model)),
        "provenance": [*map(escape_comment, describe_provenance(model))],
        "dialect": dialect.title,
        "fingerprint": model.fingerprint,
    }
