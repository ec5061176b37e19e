"""Passes over the program IR, and the pipeline that takes a Model through them."""

from collections.abc import Iterator, Sequence
from itertools import count, groupby

from msgspec.structs import replace

from rulegen.backend import ir
from rulegen.backend.ir import Operation
from rulegen.backend.ir.builders import has_operator
from rulegen.backend.lowering.json_output import lower_audit_record, lower_json_step
from rulegen.backend.lowering.module import lower_model
from rulegen.backend.target import TargetOptions
from rulegen.datatypes.types import TEXT, DataType
from rulegen.expr.ir import Intrinsic
from rulegen.model import Model

_MIN_LOOKUP_SIZE = 12
_MAX_KEYS_PER_RULE = 2

type Block = Sequence[ir.Statement]
type Entries = dict[str, ir.Expression]


def compile_module(model: Model, options: TargetOptions) -> ir.Module:
    module = lower_model(model, options)
    if model.is_label_table:  # Its `RULES` are documented to be explanations.
        module = inline_lone_decision(module, model.public)
    module = replace_switches(module, options.has_immutable_structs)
    module = create_lookups(module, options.has_immutable_structs)
    return split_large_functions(module, options.max_function_size)


def inline_lone_decision(module: ir.Module, model: Model) -> ir.Module:
    """Move the only decision, whose rules each give a constant, into the core function.

    That then returns the pair of the outcome and the rule's id, and records no steps.
    """
    (decision,) = module.decisions
    core = replace(
        module.core,
        parameters=module.core.parameters[:-2],
        return_type=decision.return_type,
        doc=["Check the inputs, and return the outcome and the rule that gives it."],
        body=[*decision.preamble, *decision.body],
    )

    def call_core(entry_point: ir.Function) -> ir.Expression:
        values = (getattr(statement, "value", None) for statement in entry_point.body)
        call = next(value for value in values if isinstance(value, ir.Call))
        return ir.Call(core.return_type, core.name, call.arguments[:-2])

    def return_outcome(entry_point: ir.Function) -> ir.Function:
        outcome = ir.Apply(module.outcome_type, Operation.GET_FIRST, [call_core(entry_point)])
        return replace(entry_point, body=[ir.Return(outcome)])

    rule = ir.Variable(TEXT, "rule")
    body = [
        ir.Declare([None, rule], call_core(module.classify)),
        ir.Return(ir.Apply(ir.EXPLANATION, Operation.GET_EXPLANATION, [rule])),
    ]
    outcome = ir.Variable(module.outcome_type, "outcome")
    step = lower_json_step(model, module.main_decision, outcome, rule)
    steps = ir.MakeObject(ir.JSON, [module.main_decision], [step])
    json_body = [
        *module.key_check,
        ir.Declare([outcome, rule], call_core(module.decide_json)),
        ir.Return(lower_audit_record(model, outcome, steps)),
    ]
    doc = "Return the first rule on the sheet that matches a record."
    return replace(
        module,
        decide=return_outcome(module.decide),
        classify=return_outcome(module.classify),
        explain=replace(module.explain, doc=[doc], body=body),
        decide_json=replace(module.decide_json, body=json_body),
        core=core,
        decisions=(),
        is_inlined=True,
    )


def replace_switches(module: ir.Module, shares_structs: bool) -> ir.Module:
    """Replace each `Switch`, which only starts a function's body, by a search of a constant map."""
    names, lookups = _generate_names(module, "_LOOKUP"), dict(module.lookups)

    def rewrite_function(function: ir.Function) -> ir.Function:
        switch, type = function.body[0], function.return_type
        if not isinstance(switch, ir.Switch):
            return function
        lookup = ir.Variable(ir.GroupsType(type, ir.ANY), next(names))
        key_types = [ir.strip_nullable(subject.type) for subject in switch.subjects]
        lookups[lookup] = {
            _make_key([*map(ir.Literal, key_types, values, strict=True)]): answer
            for values, answer in switch.cases.items()
        }
        key = _make_key(switch.subjects)
        answer = ir.Apply(type, Operation.GET_VALUE, [key, lookup])
        if not shares_structs and _has_struct(next(iter(switch.cases.values()))):
            answer = ir.Apply(type, Operation.COPY_ANSWER, [answer])
        search = ir.If(ir.make_test(Operation.HAS_KEY, key, lookup), [ir.Return(answer)])
        return replace(function, body=[search, *function.body[1:]])

    core, *decisions = map(rewrite_function, (module.core, *module.decisions))
    return replace(module, core=core, decisions=decisions, lookups=lookups)


def _make_key(values: Sequence[ir.Expression]) -> ir.Expression:
    return ir.Apply(ir.ANY, Operation.MAKE_KEY, values) if len(values) > 1 else values[0]


def _has_struct(answer: ir.Expression) -> bool:
    outcome = answer.operands[0] if isinstance(answer, ir.Apply) else answer
    return isinstance(outcome, ir.MakeStruct)


def create_lookups(module: ir.Module, shares_structs: bool) -> ir.Module:
    """Replace many `if`s that each return a constant for a text or two by one search of a map."""
    creator = _LookupCreator(_generate_names(module, "_LOOKUP"), shares_structs)
    core, *decisions = (
        replace(function, body=creator.rewrite_block(function.body, function.return_type))
        for function in (module.core, *module.decisions)
    )
    return replace(
        module, core=core, decisions=decisions, lookups={**module.lookups, **creator.lookups}
    )


class _LookupCreator:
    def __init__(self, names: Iterator[str], shares_structs: bool) -> None:
        self.names, self.shares_structs = names, shares_structs
        self.lookups: dict[ir.Variable, dict[ir.Expression, ir.Expression]] = {}

    def rewrite_block(self, block: Block, type: DataType) -> Block:
        statements: list[ir.Statement] = []
        for subject, group in groupby(block, lambda statement: _find_text_test(statement)[0]):
            run = [*group]
            statements += self._rewrite_run(subject, run, type) if subject else run
        return [
            replace(statement, body=self.rewrite_block(statement.body, type))
            if isinstance(statement, ir.If) and len(statement.body) > 1
            else statement
            for statement in statements
        ]

    def _rewrite_run(self, subject: ir.Variable, run: Block, type: DataType) -> Block:
        """Return `run`, whose `if`s all test `subject`, with a lookup first if that pays."""
        if sum(len(_find_text_test(statement)[1]) for statement in run) < _MIN_LOOKUP_SIZE:
            return run
        entries: Entries = {}
        remaining, tested = [], set[str]()
        for statement in run:
            _, keys = _find_text_test(statement)
            match statement:
                case ir.If(ir.InSet(), body) if (
                    len(keys) <= _MAX_KEYS_PER_RULE * len(body)
                    and tested.isdisjoint(keys)
                    and (values := self._tabulate(body, subject, {*keys}))
                ):
                    entries |= {key: values[key] for key in keys if key not in entries}
                case _:
                    remaining.append(statement)
                    tested.update(keys)
        if len(entries) < _MIN_LOOKUP_SIZE:
            return run
        lookup = ir.Variable(ir.MapType(type), next(self.names))
        self.lookups[lookup] = {ir.Literal(TEXT, key): value for key, value in entries.items()}
        answer = ir.Return(ir.Apply(type, Operation.GET_VALUE, [subject, lookup]))
        return [ir.If(ir.make_test(Operation.HAS_KEY, subject, lookup), [answer]), *remaining]

    def _tabulate(self, block: Block, subject: ir.Variable, keys: set[str]) -> Entries:
        """Return the constant that `block` gives for each of `keys`, if only `subject` matters."""
        entries: Entries = {}
        for statement in block:
            match statement:
                case ir.If(ir.InSet() as test, [ir.Return(value)]) if (
                    test.subject is subject and self._is_constant(value)
                ):
                    passing = keys - {*test.members} if test.is_negated else keys & {*test.members}
                    entries |= dict.fromkeys(passing, value)
                    keys -= passing
                case ir.Return(value) if self._is_constant(value):
                    return entries | dict.fromkeys(keys, value)
                case _:
                    break
        return {}

    def _is_constant(self, value: ir.Expression) -> bool:
        if has_operator(value, Operation.MAKE_TUPLE):
            return all(map(self._is_constant, value.operands))
        if isinstance(value, ir.MakeStruct):
            return self.shares_structs and all(map(self._is_constant, value.values))
        return isinstance(value, ir.Literal)


def _find_text_test(statement: ir.Statement) -> tuple[ir.Variable | None, Sequence[str]]:
    """Return the variable that an `if` first tests to be one of some texts, and those texts."""
    test = statement.condition if isinstance(statement, ir.If) else None
    if has_operator(test, Intrinsic.AND):
        test = test.operands[0]
    if isinstance(test, ir.InSet) and not test.is_negated and isinstance(test.members[0], str):
        return test.subject, test.members
    return None, ()


def split_large_functions(module: ir.Module, max_size: int) -> ir.Module:
    """Move the ends of long blocks into functions of their own, which get all the variables.

    Some compilers refuse a large function, and a parser needs memory in proportion to one.
    """
    names, functions = _generate_names(module, "_part"), (module.core, *module.decisions)
    core, *decisions = [*_Splitter(function, names, max_size).split() for function in functions]
    return replace(module, core=core, decisions=decisions)


class _Splitter:
    def __init__(self, function: ir.Function, names: Iterator[str], max_size: int) -> None:
        self.function, self.names, self.max_size = function, names, max_size
        declared = [*s.variables for s in function.preamble if isinstance(s, ir.Declare)]
        self.scope = [*function.parameters, *filter(None, declared)]
        self.parts: list[ir.Function] = []

    def split(self) -> list[ir.Function]:
        if _has_declaration(self.function.body):  # A part would not get its variable.
            return [self.function]
        body, _ = self._shorten(self.function.body)
        return [replace(self.function, body=body), *self.parts]

    def _shorten(self, block: Block) -> tuple[Block, int]:
        """Return a block that does the same as `block`, and its size."""
        tail, size = list[ir.Statement](), 0
        for statement in reversed(block):
            body_size, is_chained = 0, False
            if isinstance(statement, ir.If):
                body_size, is_chained = 1, statement.is_chained
                size += len(getattr(statement.condition, "operands", ()))
                if len(statement.body) > 1:
                    body, body_size = self._shorten(statement.body)
                    statement = replace(statement, body=body)
            tail.append(statement)
            size += 1 + body_size
            if size > self.max_size // 2 and not is_chained:
                tail, size = [self._move_to_function(tail[::-1])], 1
        return tail[::-1], size

    def _move_to_function(self, block: Block) -> ir.Statement:
        name, type = next(self.names), self.function.return_type
        doc = [f"Go on with the rules of `{self.function.name}`."]
        narrowed = frozenset(variable.name for variable in self.scope)
        self.parts.append(ir.Function(name, self.scope, type, doc, block, (), narrowed))
        return ir.Return(ir.Call(type, name, self.scope))


def _has_declaration(block: Block) -> bool:
    return any(
        _has_declaration(statement.body)
        if isinstance(statement, ir.If)
        else isinstance(statement, ir.Declare)
        for statement in block
    )


def _generate_names(module: ir.Module, stem: str) -> Iterator[str]:
    taken = {variable.name for variable in (*module.value_sets, *module.lookups)}
    return (name for number in count(1) if (name := f"{stem}_{number}") not in taken)
