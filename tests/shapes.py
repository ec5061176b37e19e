"""Models that no spec compiles to: with a given tree, unnormalized text or given figures."""

from rulegen.datatypes import Attribute, Outcome, ValueSet, types
from rulegen.model import Condition, Leaf, Split
from rulegen.model.quality.evidence import Evaluation, LearnedOrigin
from rulegen.model.rules.tree import unfold
from tests import strategies
from tests.helpers import replace_decision
from tests.strategies import make_rule

LABELS = ("approve", "refer", "decline")


def build_model(attributes, rules, tree):
    inputs, outcomes = [attribute.name for attribute in attributes], [Outcome("decision", LABELS)]
    return strategies.make_tree_model(tree, rules, attributes, outcomes, inputs, "Shape", "shape")


def build_rules(attribute, sets):
    return [
        make_rule(f"R{i + 1}", (Condition(attribute, v),), LABELS[i % 3])
        for i, v in enumerate(sets)
    ]


def build_bands(count):
    """Return an integer attribute x from 0, and a rule for each value: R1 for 0, and so on."""
    x = Attribute("x", types.INTEGER, min=0, max=count - 1)
    return x, build_rules(x, [x.select("==", i) for i in range(count)])


def build_chain(count):
    x, rules = build_bands(count)
    return build_model([x], rules, Leaf(tuple(rules)))


def build_binary_tree(count, find_split):
    """Return a binary tree over the bands. `find_split` gives the index that splits a range."""
    x, rules = build_bands(count)

    def expand(band):
        if len(band) == 1:
            return Leaf((rules[band[0]],))
        index = find_split(band)
        return Split("x", (x.select("<", band[index]), x.select(">=", band[index]))), [
            band[:index],
            band[index:],
        ]

    return build_model([x], rules, unfold(range(count), expand))


def build_deep_tree(count):
    return build_binary_tree(count, lambda band: 1)


def build_balanced_tree(count):
    return build_binary_tree(count, lambda band: len(band) // 2)


def build_wide_tree(count):
    city = Attribute("city", types.CATEGORY, tuple(f"city {i}" for i in range(count)))
    sets = tuple(ValueSet.from_indexes([i]) for i in range(count))
    rules = build_rules(city, sets)
    return build_model([city], rules, Split("city", sets, tuple(Leaf((rule,)) for rule in rules)))


def build_verbatim_model(name, texts, title, outcome="y", ids=None, question=""):
    """Return a rule for each of `texts`, which is its value of `name`, its outcome and its note.

    It is also the rule's id, unless `ids` is given. A spec would trim and normalize such text.
    """
    x = Attribute(name, types.CATEGORY, tuple(texts), question=question)
    rules = [
        make_rule(rule_id, (Condition(x, ValueSet.from_indexes([i])),), text, note=text)
        for i, (rule_id, text) in enumerate(zip(ids or texts, texts, strict=True))
    ]
    return strategies.make_list_model([x], [Outcome(outcome, tuple(texts))], rules, title)


def build_learned_model(labels, confusion, rule_counts=((10, 10),), error_count=0):
    """Return a model whose cross-validation gave the matrix `confusion` over `labels`.

    `rule_counts` has each rule's counts of examples and of correct ones. The rules test nothing,
    and give `labels` in order.
    """
    rules = [make_rule(f"R{i + 1}", (), labels[i], *counts) for i, counts in enumerate(rule_counts)]
    evaluation = Evaluation("5-fold cross-validation", labels, confusion)
    origin = LearnedOrigin("compact", sum(map(sum, confusion)), error_count, {"x": 1}, evaluation)
    model = strategies.make_list_model([], [Outcome("class", labels)], rules)
    return replace_decision(model, origin=origin)
