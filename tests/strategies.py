"""Hypothesis strategies for whole models, with awkward names and values.

For a model's records, see `rulegen.testing`.
"""

import datetime as dt
from unittest import mock

from hypothesis import reject
from hypothesis import strategies as st
from msgspec.structs import replace

from rulegen import Model
from rulegen.analysis.compile.compiler import compile_rules
from rulegen.datatypes import Attribute, Outcome, ValueSet, regions
from rulegen.datatypes.types import ATTRIBUTE_TYPES
from rulegen.model import Result, Rule, SingleHit
from rulegen.model.decisions import choose_decision_name, make_results
from rulegen.model.quality.evidence import WrittenOrigin
from rulegen.model.rules.rule import make_conditions
from rulegen.model.rules.tree import has_gap
from tests.internals import StepLimitExceededError
from tests.policies.drawing import policies

EDGE_CASE_TEXTS = [
    *("a", "b", "c", "A", "type", "class", "row", "str", "float", "date", "l", "None", "blank"),
    *("__debug__", "decide", "self", "2nd", "007", "1", "true", "NULL", "a b", "a_b", " a"),
    *("µ", "μ", "ß", "İ", "年齢", "収入（円）", "风险等级", "é", "e\u0301", "🙂", "-", "*", "=1+1"),
    *('5" pipe', "it's", "a, b", "a|b", "a\\", "\\n", '"""', "`x`", "${x}", "{{ x }}", "{0}", "%s"),
    *("<b>&amp;", "</script>", "<!--", "*/", "-- x", "# coding: latin-1", "type: ignore"),
    *("x\ny", "x\ry", "x\ty", "x\u2028y", "\u202eabc", "not a", "a or b"),
]
texts = st.sampled_from(EDGE_CASE_TEXTS) | st.text(
    st.characters(exclude_categories=["Cs"], exclude_characters="\0"), min_size=1, max_size=6
)
# Of every length, so that each way of wrapping a line is reached.
long_texts = texts | st.builds(str.ljust, texts, st.integers(1, 95), st.just("w"))
LIMITS = {
    "number": [-1e20, -2.5, 0, 1e-7, 0.1, 0.3, 0.30000000000000004, 1, 5, 640, 1e17],
    "integer": [-3, 0, 1, 2, 5, 18, 65, 10**12],
    "date": [dt.date(1999, 12, 31), dt.date(2000, 1, 1), dt.date(2024, 2, 29)],
}
TYPES = ["category", "ordered", "number", "integer", "boolean", "date"]
LABELS = st.one_of(
    st.lists(texts, min_size=2, max_size=4, unique=True),
    st.sampled_from([[False, True], [-1, 0, 1, 10], [0, 0.05, 2.5]]),
)


@st.composite
def attributes(draw, name, types=TYPES, text=texts, max_values=5):
    kind, optional = draw(st.sampled_from(types)), draw(st.booleans())
    if kind in {"category", "ordered"}:
        values = tuple(draw(st.lists(text, min_size=2, max_size=max_values, unique=True)))
        unknown = ["error", "error", "blank" if optional else "error"]
        if kind == "category":
            unknown.append("other")
        return Attribute(
            name,
            ATTRIBUTE_TYPES[kind],
            values,
            optional=optional,
            unknown=draw(st.sampled_from(unknown)),
        )
    if kind == "boolean":
        return Attribute(name, ATTRIBUTE_TYPES[kind], optional=optional)
    low = draw(st.sampled_from([None, None, LIMITS[kind][1]]))
    high = draw(st.sampled_from([None, None, LIMITS[kind][-1]]))
    return Attribute(name, ATTRIBUTE_TYPES[kind], min=low, max=high, optional=optional)


@st.composite
def value_sets(draw, attribute):
    """Draw a set of an attribute's valid values that is not empty."""
    if attribute.is_enumerated:
        values = ValueSet.from_indexes(
            draw(st.sets(st.sampled_from(attribute.domain.list_indexes())))
        )
    else:
        limit = st.builds(
            attribute.select,
            st.sampled_from(["<", "<=", ">", ">=", "=="]),
            st.sampled_from(LIMITS[attribute.type.name]),
        )
        one, other = draw(limit), draw(limit)
        values = draw(st.sampled_from([one, one & other, one | other, one - other, ~one]))
    return ValueSet(values.edges, draw(st.booleans())) & attribute.domain or attribute.domain


@st.composite
def rule_lists(draw, columns, decisions, gaps=True):
    by_name = {attribute.name: attribute for attribute in columns}
    rules = []
    for number in range(1, draw(st.integers(1, 7)) + 1):
        tested = draw(st.lists(st.sampled_from(columns), min_size=1, max_size=3, unique=True))
        region = {attribute.name: draw(value_sets(attribute)) for attribute in tested}
        rules.append(
            make_rule(f"R{number}", make_conditions(region, by_name), draw(decisions), line=number)
        )
    if not gaps or draw(st.integers(0, 3)) < 3:
        rules.append(make_rule("default", (), draw(decisions)))
    return rules


@st.composite
def models(draw, **options):
    """Draw a policy one time in four, and otherwise `tree_models(**options)`."""
    if draw(st.integers(0, 3)) == 1:
        return draw(policy_models(options.get("text", texts)))
    return draw(tree_models(**options))


@st.composite
def policy_models(draw, titles=texts):
    """Draw formulas and tables of every hit policy that use each other, built to a Model."""
    drawn = draw(policies(max_decisions=3, depth=2, records=3))
    try:
        with mock.patch("rulegen.analysis.smt.solver.BUDGET", 300_000):
            model = drawn.train(name="drawn")
    except StepLimitExceededError:
        reject()
    return replace(model, title=draw(titles))


@st.composite
def tree_models(
    draw, types=TYPES, text=texts, names=None, gaps=True, several_outcomes=True, max_values=5
):
    """Draw a first-match rule list over attributes of every type, compiled to a Model."""
    decided = 2 if several_outcomes and draw(st.integers(0, 4)) == 4 else 1
    names = text if names is None else names
    titles = draw(st.lists(names, min_size=decided + 1, max_size=decided + 4, unique=True))
    outcomes = tuple(Outcome(name, tuple(draw(LABELS))) for name in titles[:decided])
    columns = [draw(attributes(name, types, text, max_values)) for name in titles[decided:]]
    labels = [st.sampled_from(outcome.values) for outcome in outcomes]
    rules = draw(rule_lists(columns, st.tuples(*labels) if decided > 1 else labels[0], gaps))
    return make_list_model(columns, outcomes, rules, title=draw(text))


def make_rule(name, tests, outcome, *evidence, **details):
    """Return a rule whose outcome is given as users see it: a label, or a tuple of several."""
    labels = outcome if isinstance(outcome, tuple) else (outcome,)
    return Rule(name, tests, Result.from_labels(*labels), *evidence, **details)


def make_list_model(columns, outcomes, rules, title="Drawn"):
    """Return the Model of a first-match rule list."""
    tested = tuple(a for a in columns if any(a.name in rule.region for rule in rules))
    tree = compile_rules(rules, regions.build_domain(tested))
    return make_tree_model(tree, rules, tested, outcomes, [item.name for item in columns], title)


def make_tree_model(tree, rules, tested, outcomes, inputs, title, name="drawn", origin=None):
    """Return the Model of one tree."""
    decision = choose_decision_name([item.name for item in outcomes], inputs)
    ruleset = SingleHit(
        name=decision,
        results=make_results(decision, outcomes),
        source=f"{name}.tsv",
        columns=tuple(inputs),
        attributes=tuple(tested),
        outcomes=tuple(outcomes),
        rules=tuple(rules),
        tree=tree,
        gaps="allow" if has_gap(tree) else "error",
        origin=origin or WrittenOrigin(len(rules)),
    )
    return Model(
        name=name,
        title=title,
        source=ruleset.source,
        inputs=ruleset.columns,
        attributes=ruleset.attributes,
        decisions={decision: ruleset},
        final=(decision,),
    )
