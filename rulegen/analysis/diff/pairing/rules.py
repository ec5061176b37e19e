"""Pairs the rules of two versions of a decision, by what their cells say."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from rulegen.analysis import alignment
from rulegen.analysis.notation import get_condition_cells, get_source_layout, parse_cells
from rulegen.data.cells.scalars import parse_number
from rulegen.datatypes import Attribute, ValueSet
from rulegen.datatypes.cell_syntax import Word, format_cell, is_any
from rulegen.expr.comparison import Comparison
from rulegen.expr.typed_ast import Formula
from rulegen.model import Condition, Rule, RuleSet
from rulegen.model.quality.evidence_notes import remove_evidence


class RuleKey(NamedTuple):
    """What a rule states, whatever its position, its spacing and the labels of its columns."""

    conditions: Hashable
    results: Hashable
    """Its values in the outcome columns that both versions have."""
    wording: Hashable
    """Its note, an id that its author wrote, and its values in any other outcome column."""


type _KeyedRule = tuple[Rule, RuleKey]


class RulePair(NamedTuple):
    """One rule in both versions. It is None in a version that lacks it."""

    old: Rule | None
    new: Rule | None
    is_edited: bool = True
    is_logic: bool = True
    """Whether its conditions or its results were edited."""


class ConditionKeys:
    """Makes keys by which the conditions of two versions can be compared."""

    def __init__(self, old: Mapping[str, Attribute], new: Mapping[str, Attribute]) -> None:
        self._shared: dict[str, Attribute] = {}
        for name, after in new.items():
            if name in old and alignment.is_comparable(old[name], after):
                # Whether spelling matters is an edit of the input, not of each rule that tests it.
                before = alignment.copy_text_options(after, old[name])
                self._shared[name] = alignment.pair_attribute(before, after).intersection
        self._cache: dict[Hashable, Hashable] = {}
        # By id, as both hashing an attribute and making its recoder take time in its value count.
        self._recoders: dict[int, tuple[Attribute, Callable[[ValueSet], ValueSet]]] = {}

    def get_shared_key(self, condition: Condition) -> Hashable:
        """Return a key for the values of `condition` that both versions accept."""
        attribute = condition.attribute
        if isinstance(attribute, Comparison):
            return attribute.formula.canonical_form, condition.values
        if (shared := self._shared.get(attribute.name)) is None:
            return attribute.name, format_cell(attribute, condition.values)
        if id(attribute) not in self._recoders:
            recode = alignment.make_recoder(attribute, shared, any_spelling=True)
            self._recoders[id(attribute)] = attribute, recode
        return attribute.name, self._recoders[id(attribute)][1](condition.values)

    def get_rule_key(self, ruleset: RuleSet, rule: Rule, as_written: bool) -> Hashable:
        """Return a key for the conditions of `rule`: by its cells if `as_written`."""
        if rule.is_default:
            return "default"
        cells = get_condition_cells(ruleset, rule) if as_written else {}
        conditions = {getattr(c.attribute, "column", c.attribute.name): c for c in rule.conditions}
        keys = []
        for name in {**cells, **conditions}:
            condition = conditions.get(name)
            tested = condition and (condition.attribute.name, condition.values)
            if (index := (id(ruleset), name, cells.get(name), tested)) not in self._cache:
                self._cache[index] = self._make_key(ruleset, name, cells.get(name), condition)
            keys.append(self._cache[index])
        return frozenset(filter(None, keys))

    def _make_key(
        self, ruleset: RuleSet, name: str, cells: Sequence[str] | None, condition: Condition | None
    ) -> Hashable:
        if condition and isinstance(condition.attribute, Comparison):
            return self.get_shared_key(condition)
        if cells is None:
            assert condition
            cells = (format_cell(condition.attribute, condition.values),)
        if all(map(is_any, cells)):
            return None
        if (attribute := ruleset.by_name.get(name)) is None:
            return name, _normalize_cells(cells, is_text=True), False
        if name in list_threshold_columns(ruleset):  # Its other end is another rule's cell.
            return name, _normalize_cells(cells, is_text=attribute.is_enumerated), False
        # The same cell can stand for other values: a workbook rounds the numbers that it shows,
        # and `<= m` depends on the order of the declared values.
        values = condition.values if condition else attribute.domain
        shared = name in self._shared and self.get_shared_key(Condition(attribute, values))
        return name, _normalize_cells(cells, is_text=attribute.is_enumerated), shared


def list_threshold_columns(ruleset: RuleSet) -> list[str]:
    """Return the ranges that have one end."""
    layout = get_source_layout(ruleset)
    headings = layout.headings if layout else ()
    counts = Counter(heading.name for heading in headings for _ in heading.ends)
    return [name for name, count in counts.items() if count == 1]


def _have_same_notation(old: RuleSet, new: RuleSet) -> bool:
    """Whether both have cells, and the same thresholds and long form, so that cells compare."""
    notations = []
    for ruleset in (old, new):
        if (layout := get_source_layout(ruleset)) is None:
            return False
        is_long_form = not {*ruleset.columns} <= {heading.name for heading in layout.headings}
        notations.append((is_long_form, list_threshold_columns(ruleset)))
    return notations[0] == notations[1]


def _normalize_cells(cells: Sequence[str], is_text: bool) -> Hashable:
    def normalize(word: Word) -> Hashable:
        return word.text if is_text or (number := parse_number(word.text)) is None else number

    if (syntax := parse_cells(cells)) is None:
        return tuple(cells)
    terms = (tuple((sign, normalize(word)) for sign, word in term) for term in syntax.items)
    return frozenset(terms), syntax.negated, syntax.blank


def has_written_ids(ruleset: RuleSet) -> bool:
    layout = get_source_layout(ruleset)
    return layout is not None and any(heading.role == "id" for heading in layout.headings)


def pair_rules(old: RuleSet, new: RuleSet, columns: Sequence[tuple[int, int]]) -> list[RulePair]:
    """Return every rule beside its other version, in the new order and then those that are gone.

    `columns` has the old and the new index of each outcome column that both have.
    """
    with_ids = has_written_ids(old) and has_written_ids(new)
    condition_keys = ConditionKeys(old.by_name, new.by_name)
    as_written = _have_same_notation(old, new)

    def list_keyed_rules(ruleset: RuleSet, shared: Sequence[int]) -> Iterator[_KeyedRule]:
        for rule in ruleset.rules:
            conditions = condition_keys.get_rule_key(ruleset, rule, as_written)
            labels = [get_label_key(label) for label in rule.result.labels]
            results = tuple(labels[index] for index in shared)
            others = tuple(label for index, label in enumerate(labels) if index not in shared)
            note = remove_evidence(rule.note)
            yield rule, RuleKey(conditions, results, (note, with_ids and rule.id, others))

    old_rules = [*list_keyed_rules(old, [index for index, other in columns])]
    new_rules = [*list_keyed_rules(new, [index for other, index in columns])]
    matching = _Matching(old_rules, new_rules)
    matching.pair_by(lambda rule, key: key)
    # An inserted row renumbers those below it, so a generated id says less than the cells do.
    matching.pair_by(lambda rule, key: (key.conditions, key.results))
    if with_ids:
        matching.pair_by(lambda rule, key: rule.id)
    matching.pair_by(lambda rule, key: key.conditions)
    matching.pair_by(lambda rule, key: (rule.id, rule.is_default, key.results, key.wording))
    matching.pair_by(lambda rule, key: (frozenset(rule.region), rule.is_default, key.results))
    matching.pair_by_position()
    pairs = []
    for index, (rule, after) in enumerate(new_rules):
        if (old_index := matching.old_by_new.get(index)) is None:
            pairs.append(RulePair(None, rule))
        else:
            old_rule, before = old_rules[old_index]
            is_logic = (before.conditions, before.results) != (after.conditions, after.results)
            pairs.append(RulePair(old_rule, rule, before != after, is_logic))
    return pairs + [RulePair(old.rules[index], None) for index in matching.unpaired_old]


def get_label_key(label: object) -> Hashable:
    """Return a key for what a rule gives in one column. It tells true from 1."""
    if isinstance(label, Formula):
        return "formula", label.canonical_form[0]
    return isinstance(label, bool), label


class _Matching:
    """The indexes of the old and new rules that have been paired so far."""

    def __init__(self, old: Sequence[_KeyedRule], new: Sequence[_KeyedRule]) -> None:
        self._old, self._new = old, new
        self.unpaired_old = dict.fromkeys(range(len(old)))
        self.unpaired_new = dict.fromkeys(range(len(new)))
        self.old_by_new: dict[int, int] = {}

    def pair_by(self, get_key: Callable[[Rule, RuleKey], Hashable]) -> None:
        self._pair(
            {index: get_key(*self._old[index]) for index in self.unpaired_old},
            {index: get_key(*self._new[index]) for index in self.unpaired_new},
        )

    def pair_by_position(self) -> None:
        """Pair rules that have as many paired rules above them."""
        keys: list[dict[int, Hashable]] = []
        for rules, unpaired in (self._old, self.unpaired_old), (self._new, self.unpaired_new):
            above = [*accumulate(int(index not in unpaired) for index in range(len(rules)))]
            keys.append({index: (above[index], rules[index][0].is_default) for index in unpaired})
        self._pair(*keys)

    def _pair(self, old_keys: Mapping[int, Hashable], new_keys: Mapping[int, Hashable]) -> None:
        candidates: dict[Hashable, deque[int]] = defaultdict(deque)
        for index, key in old_keys.items():
            candidates[key].append(index)
        for index, key in new_keys.items():
            if candidates[key]:
                self.old_by_new[index] = candidates[key].popleft()
                del self.unpaired_old[self.old_by_new[index]], self.unpaired_new[index]
