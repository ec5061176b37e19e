"""Small random tables, and the brute-force reading of them that the logic is tested against."""

from itertools import product

from hypothesis import strategies as st

from rulegen.datatypes import Attribute, ValueSet, regions, types
from rulegen.model.rules.rule import make_conditions
from tests.strategies import make_rule

LIMITS = (1, 2, 3)


@st.composite
def attribute(draw, name):
    kind = draw(st.sampled_from(["category", "ordered", "number", "integer", "boolean"]))
    keys = {"optional": draw(st.booleans())}
    if kind in {"category", "ordered"}:
        keys["values"] = ("a", "b", "c", "d")[: draw(st.integers(2, 4))]
    if kind == "category":
        keys["unknown"] = draw(st.sampled_from(["error", "error", "other"]))
    if kind in {"number", "integer"}:
        keys["min"] = draw(st.sampled_from([None, 0, 1]))
        keys["max"] = draw(st.sampled_from([None, 3]))
    return Attribute(name, types.ATTRIBUTE_TYPES[kind], **keys)


def build_attributes_strategy(max_count=3):
    return st.integers(1, max_count).flatmap(lambda n: st.tuples(*map(attribute, "xyzw"[:n])))


@st.composite
def value_set(draw, attribute):
    if attribute.is_enumerated:
        codes = st.sampled_from(attribute.domain.list_indexes())
        values = ValueSet.from_indexes(draw(st.sets(codes, min_size=1)))
    else:
        limit = st.tuples(st.sampled_from(["<", "<=", ">", ">=", "=="]), st.sampled_from(LIMITS))
        one, other = (attribute.select(*draw(limit)) for _ in range(2))
        values = draw(st.sampled_from([one, one & other, one | other]))
    return ValueSet(values.edges, attribute.optional and draw(st.booleans())) or attribute.domain


@st.composite
def rule_list(draw, attributes, max_count=8):
    by_name = {column.name: column for column in attributes}
    rules = []
    for i in range(draw(st.integers(1, max_count))):
        region = {a.name: draw(value_set(a)) for a in attributes if draw(st.integers(0, 3))}
        outcome = draw(st.sampled_from(["yes", "no", "maybe"]))
        rules.append(make_rule(f"R{i + 1}", make_conditions(region, by_name), outcome, line=i + 2))
    return rules


@st.composite
def tables(draw, max_count=8):
    """Attributes, and a list of rules over them."""
    columns = draw(build_attributes_strategy())
    return columns, draw(rule_list(columns, max_count))


def list_candidates(attribute):
    """A value on each side of every limit, and on it, whether valid or not."""
    if attribute.is_enumerated:
        return [None, *attribute.choices, "something else"]
    return [None, *(n / 2 for n in range(-2, 9))]


def is_valid(attribute, value):
    try:
        attribute.encode(value)
    except ValueError:
        return False
    return True


def list_points(attributes):
    """The codes of a record from every part of the domain that a rule could tell apart."""
    axes = [{a.encode(v): None for v in list_candidates(a) if is_valid(a, v)} for a in attributes]
    return [
        dict(zip(regions.build_domain(attributes), codes, strict=True)) for codes in product(*axes)
    ]


def contains_point(region, point):
    return all(point[name] in values for name, values in region.items())


def find_first_match(rules, point):
    return next((rule for rule in rules if rule.matches(point)), None)
