"""The decisions that are made by rules, of which either the first to match counts, or all."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from rulegen.datatypes import regions
from rulegen.datatypes.attribute import Attribute, Outcome
from rulegen.datatypes.value_set import Code
from rulegen.expr.comparison import Comparison, lower_region
from rulegen.expr.interpreter import Values
from rulegen.expr.ir import IrExpression, make_constant, make_or, negate
from rulegen.expr.typed_ast import Formula, StaticType, TypedExpression
from rulegen.model import evaluator, result_types
from rulegen.model.decisions import Decision
from rulegen.model.explanation import Step, make_record_type
from rulegen.model.names import make_field_names, make_identifier, to_camel_case
from rulegen.model.quality.evidence import LearnedOrigin, Ranking, WrittenOrigin
from rulegen.model.rules.lookup import Lookup, find_lookup
from rulegen.model.rules.rule import Result, Rule
from rulegen.model.rules.table import MULTIPLE_HITS, Gaps, HitPolicy
from rulegen.model.rules.tree import Node, Split, has_gap


class RuleSet(Decision, frozen=True, kw_only=True):
    """A decision by rules, be they written or learned."""

    source: str
    """The name, without its directory, of the file that holds the examples or the table."""
    columns: tuple[str, ...]
    """Those that rules could test, in the order of their file."""
    attributes: tuple[Attribute, ...]
    """Those that the rules do test, and then their comparisons."""
    outcomes: tuple[Outcome, ...]
    origin: LearnedOrigin | WrittenOrigin
    hit_policy: HitPolicy = "first"
    gaps: Gaps = "error"

    @cached_property
    def by_name(self) -> Mapping[str, Attribute]:
        return {attribute.name: attribute for attribute in self.attributes}

    @cached_property
    def domain(self) -> regions.Region:
        """Every combination of valid values. In a policy, some may never arrive."""
        return regions.build_domain(self.attributes)

    @cached_property
    def comparisons(self) -> tuple[Comparison, ...]:
        return tuple(a for a in self.attributes if isinstance(a, Comparison))

    @cached_property
    def fields(self) -> tuple[str, ...]:
        """Those of the named tuple that rules with several outcomes give."""
        return make_field_names(outcome.name for outcome in self.outcomes)

    @cached_property
    def result_terms(self) -> Mapping[Result, tuple[IrExpression, ...]]:
        """Each distinct result of the rules, as a term for each outcome."""
        return {
            result: tuple(
                label.term if isinstance(label, Formula) else make_constant(outcome.to_value(label))
                for outcome, label in zip(self.outcomes, result.labels, strict=True)
            )
            for result in dict.fromkeys(rule.result for rule in self.rules)
        }

    @cached_property
    def row_types(self) -> tuple[StaticType, ...]:
        """The type of what one rule gives in each outcome column."""
        return tuple(result_types.infer_row_type(self, i) for i in range(len(self.outcomes)))

    @cached_property
    def formulas(self) -> Sequence[Formula]:
        labels = (*result.labels for result in self.result_terms)
        formulas = (label for label in labels if isinstance(label, Formula))
        return [*(comparison.formula for comparison in self.comparisons), *formulas]

    @cached_property
    def uses(self) -> tuple[str, ...]:
        tested = (a.name for a in self.attributes if not isinstance(a, Comparison))
        return tuple(dict.fromkeys((*tested, *(*formula.names for formula in self.formulas))))

    @property
    def ranking(self) -> Ranking | None:
        """Its metrics, if it is one of the three decisions that `risk` learns."""
        return self.origin.ranking if isinstance(self.origin, LearnedOrigin) else None

    @property
    def rejects_gaps(self) -> bool:
        """Whether some record may be in a gap, and so have no outcome."""
        return self.gaps == "allow" and self.has_gaps

    @property
    def blank_in_gaps(self) -> bool:
        return self.gaps == "blank" and self.has_gaps

    @property
    def has_gaps(self) -> bool:
        """Whether there is a gap among all combinations of values, be it one that none reaches."""
        raise NotImplementedError

    def _with_blank_gaps(self, kinds: Iterable[StaticType]) -> tuple[StaticType, ...]:
        return tuple(replace(kind, optional=kind.optional or self.blank_in_gaps) for kind in kinds)

    def iter_dependencies(self, rule: Rule) -> Iterator[str]:
        """Yield the inputs and the results that one rule needs."""
        for tested in (condition.attribute for condition in rule.conditions):
            yield from tested.formula.names if isinstance(tested, Comparison) else (tested.name,)
        yield from (n for x in rule.result.labels if isinstance(x, Formula) for n in x.names)

    def build_match_term(self, rule: Rule) -> IrExpression:
        """Return the term that is true where a rule's conditions hold."""
        return lower_region(rule.region, self.by_name)

    @cached_property
    def gap_term(self) -> IrExpression:
        """The term that is true where no rule matches."""
        return negate(make_or(*map(self.build_match_term, self.rules)))

    def pack_outcome(self, values: Sequence[Any]) -> Any:
        """Return a value for each outcome as users see it: by itself, or in a named tuple."""
        return self._record_type(*values) if len(values) > 1 else values[0]

    @cached_property
    def _record_type(self) -> Any:
        return make_record_type(to_camel_case(make_identifier(self.name)), self.fields)

    @cached_property
    def encode_values(self) -> Callable[[Values], dict[str, Code]]:
        """A function from the values that the rules use to the codes that they test."""
        return evaluator.compile_encoder(self)


class SingleHit(RuleSet, frozen=True, kw_only=True):
    """Rules of which the first to match decides, and a tree that finds it.

    Under `any` and `unique`, an audit has shown that their order does not matter. Under
    `priority`, they stand in the order of their outcomes.
    """

    tree: Node

    @cached_property
    def has_gaps(self) -> bool:
        return has_gap(self.tree)

    @cached_property
    def has_only_labels(self) -> bool:
        """Whether it has no formula and never gives blank, so that its tree alone decides it."""
        has_blanks = any(None in result.labels for result in self.result_terms)
        return not (self.formulas or has_blanks or self.blank_in_gaps)

    @cached_property
    def lookup(self) -> Lookup | None:
        """The rules by their keys, if they are a long written table of plain keys."""
        return find_lookup(self) if isinstance(self.origin, WrittenOrigin) else None

    @property
    def inferred_types(self) -> tuple[StaticType, ...]:
        return self._with_blank_gaps(self.row_types)

    def find_first_match(self, codes: Mapping[str, Code]) -> Rule | None:
        node = self.tree
        if lookup := self.lookup:
            key: Any = tuple([codes[name] for name in self.by_name])
            if rule := lookup.rules.get(key):
                return rule
            node = lookup.fallback
        while isinstance(node, Split):
            node = node.children[node.find_branch(codes[node.attribute])]
        for rule in node.rules:
            if (rule is node.rules[-1] and not node.gap) or rule.matches(codes):
                return rule
        return None

    @cached_property
    def decide(self) -> Callable[[Values], Step]:
        return evaluator.compile_single_hit(self)


class MultiHit(RuleSet, frozen=True, kw_only=True):
    """Rules of which all that match count. What they give is listed, or else made one value."""

    @cached_property
    def default(self) -> Rule | None:
        """The last rule, if it is to apply only where no other does."""
        return self.rules[-1] if self.rules[-1].is_default else None

    @cached_property
    def rows(self) -> Sequence[Rule]:
        return self.rules[:-1] if self.default else self.rules

    @property
    def has_gaps(self) -> bool:
        return self.hit_policy in {"min", "max"} and not self.default

    @cached_property
    def aggregates(self) -> tuple[TypedExpression, ...]:
        """How each column's list is made one value. The list goes by its result's name."""
        if self.hit_policy == "collect":
            return ()
        return tuple(result_types.lower_aggregate(self, i) for i in range(len(self.results)))

    @property
    def code_terms(self) -> Sequence[IrExpression]:
        return [*self.terms, *(total.nullable_value for total in self.aggregates)]

    @property
    def inferred_types(self) -> tuple[StaticType, ...]:
        if self.hit_policy == "collect":
            return tuple(replace(kind, depth=1) for kind in self.row_types)
        return self._with_blank_gaps(total.result_type for total in self.aggregates)

    @cached_property
    def decide(self) -> Callable[[Values], Step]:
        return evaluator.compile_multi_hit(self)


def get_row_places(hit_policy: HitPolicy, places: int | None) -> int | None:
    """Return the places to round a row's formula to. Of a sum or the like, the total is rounded."""
    return None if hit_policy in MULTIPLE_HITS and hit_policy != "collect" else places
