"""The Model, and the reference `classify` that every generated file must match."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from functools import cached_property, wraps
from typing import Any, Self, cast

from msgspec import Struct
from msgspec.structs import replace

from rulegen.datatypes import regions
from rulegen.datatypes.attribute import Attribute, Outcome, Value
from rulegen.datatypes.calendar import Calendar
from rulegen.datatypes.formatting import format_count
from rulegen.datatypes.shapes import (
    Column,
    ListShape,
    RecordShape,
    Shape,
    iter_columns,
    prune_shape,
    wrap_in_lists,
)
from rulegen.datatypes.types import CATEGORY, INTEGER
from rulegen.expr.comparison import Comparison
from rulegen.expr.interpreter import evaluate
from rulegen.expr.ir import Intrinsic, IrExpression
from rulegen.expr.typed_ast import POSITIVE, Formula, StaticType
from rulegen.language import SheetWarning
from rulegen.model.decisions import Decision, make_results
from rulegen.model.documents import compile_input_reader
from rulegen.model.explanation import Explanation, Step, make_record_type
from rulegen.model.fingerprint import compute_fingerprint
from rulegen.model.functions import Function
from rulegen.model.json_documents import decide_document
from rulegen.model.names import make_field_names
from rulegen.model.precondition import Precondition
from rulegen.model.quality.evidence import POINTS, LearnedOrigin, WrittenOrigin
from rulegen.model.quality.measurement import Measurement
from rulegen.model.requirement import Requirement
from rulegen.model.risk.reasons import RuleComponent, rank_reasons, split_into_components
from rulegen.model.rule_sets import RuleSet, SingleHit
from rulegen.model.rules.rule_list import RuleList


class Conventions(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """How the spec says that numbers and dates are written, which holds for later data too."""

    decimal: str | None = None
    date_format: str | None = None


type Task = Decision | Precondition
"""An entry of `Model.schedule`."""


class Model(Struct, frozen=True, kw_only=True, dict=True):
    """A policy as it was built: its inputs, and the decisions that lead to its outcome."""

    name: str
    title: str
    source: str
    """The name, without its directory, of the file that holds the rows or the decisions."""
    version: str = ""
    citation: str = ""
    """The spec's key `source`. Like `version`, it is free text outside the fingerprint."""
    package: str = ""
    """That of generated Java, and the namespace of C#. It is outside the fingerprint too."""
    inputs: tuple[str, ...]
    """Every column that a caller may pass, used or not."""
    attributes: tuple[Attribute, ...]
    """The scalars that are used of the inputs. Nothing but the name is kept of other inputs."""
    shapes: Mapping[str, RecordShape | ListShape] = {}
    """The inputs that are records or lists, with only the fields that are used."""
    functions: Mapping[str, Function] = {}
    """Those that it calls, each after those that it calls in turn."""
    preconditions: tuple[Precondition, ...] = ()
    decisions: Mapping[str, Decision]
    """By name, each after those that it uses."""
    final: tuple[str, ...]
    """The decisions, or single results of them, that `classify` gives."""
    linked: bool = False
    """Whether its spec has `decisions`. Otherwise it is presented as one table."""
    requirements: tuple[Requirement, ...] = ()
    """Each has been proved."""
    conventions: Conventions = Conventions()
    language: str = "en"
    """That of its sheets, its plots and its consultations."""
    warnings: tuple[SheetWarning, ...] = ()
    """What its build warned of, for the sheets."""
    measurement: Measurement | None = None

    # Deciding

    def classify(self, row: Mapping[str, Any]) -> Any:
        """Return a record's outcome. Raise ValueError if the record is invalid or in a gap."""
        return self.pack_outcome(self.public.run(row)[0])

    def explain(self, row: Mapping[str, Any]) -> Explanation:
        """Return a record's outcome, the rule that gave it, and what each decision gave."""
        values, steps = self.public.run(row)
        last = self.owners[self.final[0]]
        ids = () if last.iterations else steps[last.name].rules
        rule = last.by_id[ids[0]] if ids and isinstance(last, SingleHit) else None
        conditions, evidence = (rule.condition_texts, rule.evidence) if rule else ((), {})
        outcome = self.pack_outcome(values)
        explanation = Explanation(outcome, ", ".join(ids), conditions, steps=steps, **evidence)
        if table := self.points_table:
            explanation.reasons = rank_reasons(self.points_components, {*steps[table.name].rules})
        return explanation

    def decide_json(self, document: object) -> dict[str, Any]:
        """Decide a JSON `document`, and return the audit record.

        Raise a ValueError whose `errors` has a path and a message for each invalid field.
        """
        return decide_document(self, document)

    def run(self, row: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Step]]:
        """Return the value of every input and result, and each decision's step."""
        values = self.read_inputs(row)
        return values, self.run_decisions(values)

    def read_inputs(self, row: Mapping[str, Any]) -> dict[str, Any]:
        """Return the value of each of `input_types`. Raise ValueError if one is invalid."""
        values: dict[str, Any] = {}
        for name, validate in self._validators:
            try:
                value = row[name]
            except KeyError:
                raise ValueError(f"the record has no {name!r}") from None
            values[name] = validate(value)
        for read in self._readers:
            values |= read(row)
        return values

    def run_decisions(self, values: dict[str, Any]) -> dict[str, Step]:
        """Add each result to the valid inputs `values`, and return each decision's step."""
        steps = {}
        for task in self.schedule:
            if isinstance(task, Decision):
                steps[task.name] = step = task.decide(values)
                values[task.name] = step.outcome
                if task.has_fields:
                    values |= task.unpack_outcome(step.outcome)
            elif not evaluate(task.formula.term, values):
                raise ValueError(task.message)
        return steps

    @cached_property
    def required_fields(self) -> frozenset[str]:
        """The scalars of optional records that are blank only if their whole record is."""
        return frozenset(*precondition.required for precondition in self.preconditions)

    @cached_property
    def schedule(self) -> tuple[Task, ...]:
        """The order of evaluation. A decision assumes the preconditions that stand before it."""
        pending, tasks = dict(self.decisions), list[Task]()
        needs = [(self.collect_dependencies(p.formula.names), p) for p in self.preconditions]
        for needed, precondition in sorted(needs, key=lambda pair: len(pair[0] & pending.keys())):
            tasks += [pending.pop(name) for name in [*pending] if name in needed]
            tasks.append(precondition)
        return (*tasks, *pending.values())

    @cached_property
    def _validators(self) -> list[tuple[str, Callable[[object], Value]]]:
        return [(a.name, a.validate) for a in self.attributes if a.name not in self.input_columns]

    @cached_property
    def _readers(self) -> list[Callable[[Mapping[str, Any]], dict[str, Any]]]:
        return [compile_input_reader(shape, self.by_name) for shape in self.shapes.values()]

    def pack_outcome(self, values: Mapping[str, Any]) -> Any:
        """Return the outcome as `classify` gives it, from the value of each final decision."""
        outputs = [values[name] for name in self.final]
        return self._record_type(*outputs) if len(outputs) > 1 else outputs[0]

    @cached_property
    def _record_type(self) -> Any:
        return make_record_type("Outcome", self.fields)

    @cached_property
    def fields(self) -> tuple[str, ...]:
        """Those of the named tuple that a policy with several final decisions gives."""
        return make_field_names(self.final)

    # Its parts

    @cached_property
    def by_name(self) -> Mapping[str, Attribute]:
        return {attribute.name: attribute for attribute in self.attributes}

    @cached_property
    def input_shapes(self) -> Mapping[str, Shape]:
        """The inputs that are used, with each record or list as one, in their declared order."""
        names = [*(name for name in self.by_name if name not in self.input_columns), *self.shapes]
        if self.shapes:
            order = {name: index for index, name in enumerate(self.inputs)}
            names.sort(key=lambda name: order.get(name, 0))
        return {name: self.shapes.get(name, name) for name in names}

    @cached_property
    def input_columns(self) -> Mapping[str, Column]:
        """The variables of the inputs that are records or lists."""
        return {c.name: c for shape in self.shapes.values() for c in iter_columns(shape)}

    @cached_property
    def input_roots(self) -> Mapping[str, str]:
        """The key of `input_shapes` that each variable of the inputs is part of."""
        return {c.name: name for name, x in self.input_shapes.items() for c in iter_columns(x)}

    @cached_property
    def input_types(self) -> Mapping[str, StaticType]:
        """The type of each variable that comes from the inputs."""
        types = {x.name: StaticType.from_attribute(x) for x in self.attributes}
        for name, lists, is_position in self.input_columns.values():
            if is_position:
                types[name] = StaticType(INTEGER, sign=POSITIVE, bound=lists[-1].max_items)
            types[name] = replace(types[name], depth=len(lists))
        return types

    def get_shape(self, name: str) -> Shape:
        """Return the shape of the decision or the result `name`."""
        if name in self.decisions:
            return self.decisions[name].shape
        return wrap_in_lists(name, self.static_types[name].depth)

    @cached_property
    def domain(self) -> regions.Region:
        """The region of all valid records."""
        return regions.build_domain(self.attributes)

    @cached_property
    def variables(self) -> Mapping[str, Attribute]:
        """The inputs that are used, and every result."""
        results = (*decision.results for decision in self.decisions.values())
        return {**self.by_name, **{result.name: result for result in results}}

    @cached_property
    def static_types(self) -> Mapping[str, StaticType]:
        """The type of each of the variables."""
        types = dict(self.input_types)
        for decision in self.decisions.values():
            types |= zip((x.name for x in decision.results), decision.static_types, strict=True)
        return types

    @cached_property
    def owners(self) -> Mapping[str, Decision]:
        """Each decision, by its own name and by those of its results."""
        by_result = {result.name: d for d in self.decisions.values() for result in d.results}
        return {**self.decisions, **by_result}

    @cached_property
    def rulesets(self) -> tuple[RuleSet, ...]:
        """Its tables and learned rules, those under `for_each` too, but not those of functions."""
        innermost = (decision.innermost for decision in self.decisions.values())
        return tuple(decision for decision in innermost if isinstance(decision, RuleSet))

    @cached_property
    def rules(self) -> RuleList:
        return RuleList.from_decisions({ruleset.name: ruleset.rules for ruleset in self.rulesets})

    @cached_property
    def points_table(self) -> RuleSet | None:
        """The `sum` table of plain numbers that is called `points`, or else the only one."""
        tables = {
            table.name: table
            for table in self.rulesets
            if table.hit_policy == "sum"
            and not self.decisions[table.name].iterations
            and all(isinstance(result.outcome, int | float) for result in table.result_terms)
        }
        return next(iter(tables.values())) if len(tables) == 1 else tables.get(POINTS)

    @cached_property
    def points_components(self) -> tuple[RuleComponent, ...]:
        """The independent groups of the points table's rules, from which reasons are computed."""
        return split_into_components(self.points_table) if self.points_table else ()

    @cached_property
    def final_results(self) -> tuple[str, ...]:
        """The results that make up the outcome."""
        whole = (
            [self.variables[n]] if n in self.variables else self.owners[n].results
            for n in self.final
        )
        return tuple(result.name for results in whole for result in results)

    @cached_property
    def columns(self) -> Mapping[str, str]:
        """The outcome as columns of a table: what each holds, by its heading.

        Several results of one decision get a column each, unless they are collected in one list.
        """
        columns = {}
        for name in self.final:
            decision = self.decisions.get(name)
            if isinstance(decision, RuleSet) and decision.hit_policy != "collect":
                for outcome, result in zip(decision.outcomes, decision.results, strict=True):
                    columns[result.name if self.linked else outcome.name] = result.name
            else:
                columns[name] = name
        return columns

    @cached_property
    def outcomes(self) -> tuple[Outcome, ...]:
        """What is decided, with the labels that it is known to take."""
        outcomes = []
        for heading, name in self.columns.items():
            owner, result = self.owners[name], self.variables.get(name)
            if result is None:  # It is a list of records.
                outcomes.append(Outcome(heading, ()))
            elif (
                isinstance(owner, RuleSet)
                and not owner.formulas
                and owner.hit_policy not in {"sum", "count"}
            ):
                outcome = owner.outcomes[owner.results.index(result)]
                outcomes.append(replace(outcome, name=heading, label=result.label))
            else:
                outcomes.append(Outcome(heading, result.choices, result.label, result.type))
        return tuple(outcomes)

    @cached_property
    def verbatim_inputs(self) -> frozenset[str]:
        """The inputs of open text in lists or in formulas, where each text is its own value."""
        read = {*term.names for decision in self.decisions.values() for term in decision.terms}
        read |= {*precondition.formula.names for precondition in self.preconditions}
        read |= {column.name for column in self.input_columns.values() if column.lists}
        return frozenset(a.name for a in self.attributes if a.unknown == "other" and a.name in read)

    def collect_inputs(self, requirements: Iterable[Requirement]) -> dict[str, Attribute]:
        """Return the inputs that are used, and any more that `requirements` name."""
        named = (*requirement.outer_attributes for requirement in requirements)
        return {**self.by_name, **{a.name: a for a in named if a.name in self.inputs}}

    def list_owners(self, names: Iterable[str]) -> list[str]:
        """Return the names of the decisions that give any of the variables `names`."""
        return [*dict.fromkeys(self.owners[name].name for name in names if name in self.owners)]

    def collect_dependencies(self, names: Iterable[str]) -> set[str]:
        """Return the inputs and the decisions that some variables depend on, their own included."""
        names_seen, pending = set(), list(names)
        while pending:
            owner = self.owners.get(name := pending.pop())
            if (name := owner.name if owner else name) not in names_seen:
                names_seen.add(name)
                pending += owner.uses if owner else ()
        return names_seen

    def slice_to_outputs(self, final: Collection[str], extra: Collection[str] = ()) -> Self:
        """Return the part of the policy that some decisions or results need, and any others."""
        assumed = (*precondition.formula.names for precondition in self.preconditions)
        needed = self.collect_dependencies((*final, *extra, *assumed))
        decisions = {name: d for name, d in self.decisions.items() if name in needed}
        pruned = (prune_shape(shape, needed) for shape in self.shapes.values())
        tasks: list[Task] = [*self.preconditions, *decisions.values()]
        terms = (*task.terms for task in tasks)
        called = collect_called_functions(terms) if self.functions else set()
        return replace(
            self,
            attributes=tuple(a for a in self.attributes if a.name in needed),
            shapes={s.name: s for s in pruned if isinstance(s, RecordShape | ListShape)},
            functions={name: f for name, f in self.functions.items() if name in called},
            decisions=decisions,
            final=tuple(final),
        )

    def with_stub_decisions(self, results: Iterable[Attribute]) -> Self:
        """Return the inputs with a decision for each result, which has a type but no rules yet."""
        decisions = {r.name: Decision(name=r.name, results=(r,)) for r in results}
        return replace(self, decisions=decisions, final=tuple(decisions), linked=True)

    @cached_property
    def calendars(self) -> dict[str, Calendar]:
        """Those that its formulas and its requirements name. Each function has its own."""
        required = (*requirement.attributes for requirement in self.requirements)
        cells = (x.formula for x in required if isinstance(x, Comparison))
        named = (*formula.calendars for formula in (*self.formulas, *cells))
        return {calendar.name: calendar for calendar in named}

    @property
    def _tasks(self) -> list[Task]:
        return [*self.preconditions, *self.decisions.values()]

    @property
    def formulas(self) -> list[Formula]:
        """Those of its preconditions and its decisions."""
        return [*task.formulas for task in self._tasks]

    @property
    def terms(self) -> list[IrExpression]:
        """Those of its preconditions and its decisions."""
        return [*task.terms for task in self._tasks]

    @property
    def bodies(self) -> list[Model]:
        """Itself, and the model of each function that it calls."""
        return [self, *(function.model for function in self.functions.values())]

    @cached_property
    def memo(self) -> dict[Hashable, Any]:
        """What other packages compute from it: see `cache_per_model`."""
        return {}

    # The documented interface of a spec without `decisions`

    @cached_property
    def is_label_table(self) -> bool:
        """Whether it is one single-hit table of labels, which gives dates and times as text."""
        table = None if self.linked or self.preconditions else self.rulesets[0]
        return isinstance(table, SingleHit) and table.has_only_labels

    @cached_property
    def public(self) -> Self:
        """The model whose values callers get. In a label table, each date or time is a category."""
        if not self.is_label_table or not any(o.type.is_temporal for o in self.outcomes):
            return self
        (table,) = self.rulesets
        outcomes = tuple(
            replace(o, stated_type=CATEGORY) if o.type.is_temporal else o for o in table.outcomes
        )
        table = replace(table, outcomes=outcomes, results=make_results(table.name, outcomes))
        return replace(self, decisions={table.name: table})

    @property
    def origin(self) -> LearnedOrigin | WrittenOrigin | None:
        """Where the rules came from. In a policy, each decision has its own."""
        return None if self.linked else self.rulesets[0].origin

    @cached_property
    def fingerprint(self) -> str:
        """A digest of what is accepted and what is decided, which wording does not change."""
        return compute_fingerprint(self)

    def __repr__(self) -> str:
        decisions = format_count(len(self.decisions), "decision")
        rules = format_count(len(self.rules), "rule")
        return f"<Model {self.name}: {decisions}, {rules}, {self.fingerprint}>"


def cache_per_model[*Keys, T](compute: Callable[[Model, *Keys], T]) -> Callable[[Model, *Keys], T]:
    """Cache the result of `compute(model, *keys)` in `model.memo`."""

    @wraps(compute)
    def call_cached(model: Model, /, *keys: *Keys) -> T:
        if (key := (compute, *keys)) not in model.memo:
            model.memo[key] = compute(model, *keys)
        return cast(T, model.memo[key])

    return call_cached


def collect_called_functions(terms: Iterable[IrExpression]) -> set[str]:
    """Return the names of the functions that `terms` call, directly or through others."""
    nodes = (*term.walk() for term in terms)
    called = {node.value.function for node in nodes if node.operator is Intrinsic.CALL}
    return {*(function.name, *function.model.functions) for function in called}
