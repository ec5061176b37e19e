"""A consultation, which works backward from the outcome to the next input that can change it."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, Self

from msgspec import Struct
from msgspec.structs import replace

from rulegen.analysis.cases.trace import run_until_refused
from rulegen.analysis.compile.flattening import make_outcome_flattener
from rulegen.analysis.consult.answers import ScalarParser, resolve_path, split_value
from rulegen.analysis.consult.region_search import RegionSearch
from rulegen.analysis.consult.results import Conclusions, list_answered_decisions
from rulegen.analysis.consult.unrolling import (
    Slot,
    Unrolling,
    get_presence_key,
    get_record_key,
    get_record_path,
)
from rulegen.analysis.documents import build_default_row, select_records
from rulegen.analysis.overlaps import find_reachable_rules
from rulegen.analysis.reachability import list_refusing_decisions
from rulegen.datatypes import Attribute, Value
from rulegen.datatypes.regions import Budget
from rulegen.datatypes.shapes import iter_columns
from rulegen.datatypes.types import BOOLEAN
from rulegen.language import _
from rulegen.model import Decision, Model, Rule, SingleHit, Split, cache_per_model
from rulegen.model.rules.tree import FlatTable, walk
lazy from rulegen.analysis.consult.solver_search import SolverSearch
lazy from rulegen.analysis.verbalizer import describe_path, get_item_noun


class Consultation(Struct, frozen=True, dict=True):
    """The inputs that were asked for in one case, in order, and the answers."""

    original: Model
    asked: tuple[str, ...] = ()
    answers: Mapping[str, Value] = {}
    """By path, as in `lines[0].price`, or by the key of a question on whether something exists.
    An input that was asked for and is not here got "don't know"."""
    previous: Self | None = None
    """The case before the last answer."""

    @cached_property
    def unrolling(self) -> Unrolling:
        return Unrolling(self.original, self.answers)

    @property
    def model(self) -> Model:
        """`original`, with each field of each known item as an input."""
        return self.unrolling.model

    @cached_property
    def scalar_answers(self) -> dict[str, Value]:
        """The answers that are inputs of `model`."""
        return {name: value for name, value in self.answers.items() if name in self.model.by_name}

    def with_answer(self, name: str, value: Value) -> Self:
        """Answer the question `name`. Raise ValueError unless `value` is valid for it."""
        if name in self.model.by_name:
            self.model.by_name[name].encode(value)
        elif not value and (path := get_record_path(name)):
            return self.with_values({path: None})
        answers = {**self.answers, name: value}
        return replace(self, asked=(*self.asked, name), answers=answers, previous=self)

    def with_values(
        self, values: Mapping[str, Any], parse: ScalarParser = lambda attribute, value: value
    ) -> Self:
        """Answer with a scalar, a record or a list for each path in `values`.

        Each replaces the earlier answers within its path. Raise ValueError if one is invalid.
        """
        answers = dict(self.answers)
        for path, value in values.items():
            shape, implied = resolve_path(self.original, path)
            if not isinstance(shape, str):
                inner = f"{path}.", f"{path}["
                answers = {key: x for key, x in answers.items() if not key.startswith(inner)}
            answers |= implied | dict(split_value(self.original, shape, path, value, parse))
        return replace(self, answers=answers, previous=self)

    def skip_question(self, name: str) -> Self:
        return replace(self, asked=(*self.asked, name), previous=self)

    def undo_answer(self) -> Self:
        return self.previous or self

    @cached_property
    def _search(self) -> RegionSearch | SolverSearch:
        model = self.model
        answers = {name: model.by_name[name].validate(x) for name, x in self.scalar_answers.items()}
        if table := _get_flat_outcome(model):
            return RegionSearch(model, table, answers)
        return SolverSearch(model, answers, self.unrolling.item_paths)

    def find_next_question(self) -> Attribute | None:
        """Return the next input to ask for, or None if no other can change the outcome."""
        model, unrolling = self.model, self.unrolling
        assumed = (*precondition.formula.names for precondition in model.preconditions)
        refusing = (decision.name for decision in list_refusing_decisions(model))
        seen, stack = set(), [iter((*model.final, *assumed, *refusing))]
        while stack and not self._search.is_settled:
            if (name := next(stack[-1], None)) is None:
                stack.pop()
                continue
            root, owner = self.original.input_roots.get(name), model.owners.get(name)
            if (name := root or (owner.name if owner else name)) in seen:
                continue
            seen.add(name)
            if root:
                questions = map(self._make_question, unrolling.slots[root])
                if question := next(filter(None, questions), None):
                    return question
            elif owner:
                stack.append(self._list_arguments(owner))
        return None

    def _make_question(self, slot: Slot) -> Attribute | None:
        """Return the question that `slot` needs next, unless it is known or cannot matter."""
        key = get_presence_key(slot.next_item) if slot.next_item else slot.path
        if key in self.answers or key in self.asked:
            return None
        records = [path for path in slot.records if get_record_key(path) not in self.answers]
        if any(get_record_key(path) in self.asked for path in records):
            return None
        if self._search.find_deciding_pair(slot.path) is None:
            return None
        if records:
            question = _("Is {name} given?", name=describe_path(self.original, records[0]))
            key = get_record_key(records[0])
            return Attribute(key, BOOLEAN, label=records[0], question=question)
        if isinstance(slot.shape, str):
            attribute = self.model.by_name[slot.path]
            is_required = slot.shape in self.original.required_fields
            return replace(attribute, optional=False) if is_required else attribute
        template = _("Is there another {item}? ({path})")
        if slot.next_item.endswith("[0]"):
            template = _("Is there any {item}? ({path})")
        item = get_item_noun(self.original, slot.shape.name)
        question = template.format(item=item, path=describe_path(self.original, slot.next_item))
        return Attribute(key, BOOLEAN, label=slot.path, question=question)

    def find_slot(self, question: str) -> tuple[str, Slot]:
        """Return the input of `original` that `question` is about, and the part that may matter."""
        slots = ((root, x) for root, slots in self.unrolling.slots.items() for x in slots)
        return next(
            (root, slot)
            for root, slot in slots
            if question
            in (slot.path, get_presence_key(slot.next_item), *map(get_record_key, slot.records))
        )

    def _list_arguments(self, decision: Decision) -> Iterator[str]:
        """Yield the names that `decision` uses: if it tests only inputs, as its tree does."""
        if not (table := self._as_input_table(decision)):
            yield from decision.uses
            return
        answered = select_records(self.model, self.scalar_answers)
        for node, region, *_rest in walk(table.tree, answered):
            if isinstance(node, Split):
                yield node.attribute
            else:
                yield from (*branch.tests for branch in node.list_branches(region))
        yield from (*formula.names for formula in table.formulas)

    def _as_input_table(self, decision: Decision) -> SingleHit | None:
        if isinstance(decision, SingleHit) and decision.by_name.keys() <= self.model.by_name.keys():
            return decision
        return None

    def list_open_rules(self, decision: Decision, name: str) -> Iterator[Rule]:
        """Yield the rules that test the input `name` and can still decide, if regions can tell."""
        if table := self._as_input_table(decision):
            ids: set[str | None] = {rule.id for rule in table.rules if name in rule.region}
            region = select_records(self.model, self.scalar_answers)
            reachable = find_reachable_rules(table.tree, region, ids, Budget())
            yield from (rule for rule, _region in reachable if rule)

    def find_path(self, name: str) -> list[Decision]:
        """Return decisions that lead from the input `name` to the outcome, and that it changes."""
        model, changing = self.model, {*self.model.decisions}
        if pair := self._search.find_deciding_pair(name):
            before, after = (run_until_refused(model, record).steps for record in pair)
            changing = {key for key in changing if before.get(key) != after.get(key)}
        columns = iter_columns(model.shapes.get(name, name))
        paths: dict[str, list[Decision]] = {column.name: [] for column in columns}
        for decision in model.decisions.values():
            prefixes = [paths[used] for used in decision.uses if used in paths]
            if prefixes and decision.name in changing:
                path = [*min(prefixes, key=len), decision]
                paths |= {result.name: path for result in decision.results}
        return next((paths[n] for n in model.final_results if n in paths), [*paths.values()][-1])

    @cached_property
    def answered_decisions(self) -> set[str]:
        """Those for which every input that they depend on has an answer."""
        return list_answered_decisions(self.model, self.scalar_answers)

    def conclude(self) -> Conclusions:
        """Return what the answers settle, and the smallest change that decides otherwise."""
        run = run_until_refused(self.model, build_default_row(self.model, self.scalar_answers))
        steps = {name: x for name, x in run.steps.items() if name in self.answered_decisions}
        return self._search.conclude(steps)


@cache_per_model
def _get_flat_outcome(model: Model) -> FlatTable | None:
    return make_outcome_flattener(model, model.columns).source_table
