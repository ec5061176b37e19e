"""Prints the program IR. A backend subclasses `Emitter` with its own tables and syntax."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any, ClassVar, NamedTuple

from rulegen.backend import ir
from rulegen.backend.ir import Operation
from rulegen.backend.pretty_printer import (
    INDENT,
    BracketDoc,
    Doc,
    InfixDoc,
    add_suffix,
    format_operand,
    join_operands,
)
from rulegen.datatypes import text_matching
from rulegen.datatypes.types import DataType, ListType
from rulegen.expr import arithmetic
from rulegen.expr.ir import COMPARISONS, Intrinsic, SortedList
from rulegen.model import json_documents
from rulegen.model.names import make_identifier
from rulegen.templating import render

LOWERED_INTRINSICS = frozenset(
    Intrinsic[name] for name in ("NAME", "CONSTANT", "LOCAL", "LET", "FOR", "CALL", "SUM_DECIMALS")
)
"""Those that the lowering replaces by other nodes of the program IR."""
_DEPENDENCIES: Mapping[ir.Operator, Sequence[ir.Operator]] = {
    Operation.SUM_ON_GRID: (Operation.SNAP_TO_GRID, Intrinsic.SNAP, Intrinsic.SUM)
}
"""The operators whose helpers the helper of another calls."""
_COMPARISON = 1
_PRECEDENCE: Mapping[object, int] = {
    **dict.fromkeys((*COMPARISONS, Intrinsic.IN, Intrinsic.IS_BLANK, Intrinsic.NOT), _COMPARISON),
    **dict.fromkeys((Operation.HAS_KEY, Operation.HAS_COLUMN), _COMPARISON),
    **dict.fromkeys((Operation.IS_WHOLE, Operation.IS_ON_GRID), _COMPARISON),
    **dict.fromkeys((Intrinsic.ADD, Intrinsic.SUBTRACT), 2),
    **dict.fromkeys((Intrinsic.MULTIPLY, Intrinsic.DIVIDE), 3),
}
"""Any other infix operator is put in parentheses wherever it is an operand."""


class Infix(NamedTuple):
    """One symbol between all operands, or a symbol for each gap."""

    symbols: str | tuple[str, ...]
    order: tuple[int, ...] = ()
    """The indexes of the operands, if the language puts them in another order."""


class Enclosed(NamedTuple):
    """The operands between brackets, with commas, as in a call."""

    opening: str
    closing: str = ")"
    lone_suffix: str = ""
    """What follows an operand that is the only one."""


class Postfix(NamedTuple):
    """What follows the one operand, which can still be broken over lines."""

    suffix: str


class Compound(NamedTuple):
    """A pattern whose result needs parentheses as an operand."""

    pattern: str


type Form = Infix | Enclosed | Postfix | Compound | str
"""How an operator is written. In a pattern, `{0}` stands for the first operand."""


class Emitter(ABC):
    forms: ClassVar[Mapping[ir.Operator, Form]]
    """Every operator but `LOWERED_INTRINSICS`."""
    typed_forms: ClassVar[Mapping[ir.Operator, Mapping[type[DataType], Form]]] = {}
    """What replaces a form where the last operand has some class of type."""
    negated_forms: ClassVar[Mapping[ir.Operator, Form]] = {}
    """The operators whose `NOT` has a form of its own."""
    type_names: ClassVar[Mapping[DataType | type[DataType], str]]
    """By a type or by its class. `{0}` stands for the item type, or for those of a tuple."""
    block_end: ClassVar[str] = ""

    def __init__(self) -> None:
        self.used: set[str] = set()
        """The names of the operators, the types and the callees that have been printed so far."""
        self.constants: dict[str, Doc] = {}
        """The values that are too slow to make on every call, by the name of their constant."""
        self._tests: dict[ir.Expression, Doc] = {}
        self._sorted_lists: dict[SortedList, str] = {}

    def render(self, template: str, module: ir.Module, **context: object) -> str:
        """Return the file of `module`. `template` prints its parts by calling this emitter."""
        helpers = {"arithmetic": arithmetic, "spelling": text_matching, "escape_text": json.dumps}
        helpers["documents"] = json_documents
        return render(template, module=module, emitter=self, used=self.used, **helpers, **context)

    def format_type(self, data_type: DataType) -> str:
        match data_type:
            case ir.EnumType() | ir.StructType():
                return self.format_declared_type(data_type)
            case ir.TupleType(items):
                return self.type_names[ir.TupleType].format(", ".join(map(self.format_type, items)))
            case ir.ContainerType(item) | ListType(item):
                self.used.add(type(data_type).__name__)
                return self.type_names[type(data_type)].format(self.format_type(item))
        self.used.add(self.type_names[data_type])
        return self.type_names[data_type]

    def format_expression(self, expression: ir.Expression) -> Doc:
        match expression:
            case ir.InRange() | ir.InSet():
                if (doc := self._tests.get(expression)) is None:
                    doc = self._tests[expression] = (
                        self.format_range_test(expression)
                        if isinstance(expression, ir.InRange)
                        else self.format_set_test(expression)
                    )
                return doc
            case ir.Literal(value=SortedList() as constant):
                return self._declare_sorted_list(constant)
            case ir.Literal():
                return self.format_value(expression.value, expression.type)
            case ir.Variable():
                return expression.name
            case ir.Apply():
                return self._format_apply(expression.operator, expression.operands)
            case ir.Call():
                self.used.add(expression.function)
                arguments = [self.format_expression(value) for value in expression.arguments]
                return BracketDoc(f"{expression.function}(", arguments, ")")
            case ir.MakeStruct():
                values = [self.format_expression(value) for value in expression.values]
                return self.format_struct(expression.type, values)
            case ir.MakeObject():
                values = [self.format_expression(value) for value in expression.values]
                return self.format_object(expression.keys, values)
            case ir.Comprehension():
                return self.format_comprehension(expression)
            case ir.Quantifier():
                return self.format_quantifier(expression)
            case ir.Count():
                return self.format_count(expression)
            case ir.Interpolation():
                return self.format_interpolation(expression.parts)
        assert isinstance(expression, ir.GetField)
        source = self.format_expression(expression.source)
        return add_suffix(source, self.format_field(expression.field))

    def _declare_sorted_list(self, constant: SortedList) -> str:
        """Return the identifier of `constant`, which is added to `constants` on its first use."""
        if constant not in self._sorted_lists:
            name = f"_{make_identifier(constant.name).upper()}"
            while name in self.constants:
                name += "_"
            self._sorted_lists[constant] = name
            self.constants[name] = self.format_entries(constant.entries)
        return self._sorted_lists[constant]

    def _format_apply(self, operator: ir.Operator, operands: Sequence[ir.Expression]) -> Doc:
        form = self.forms.get(operator)
        if operator in self.typed_forms:
            last_type, forms = ir.strip_nullable(operands[-1].type), self.typed_forms[operator]
            form = next((f for cls, f in forms.items() if isinstance(last_type, cls)), form)
        elif operator is Intrinsic.NOT:
            (test,) = operands
            if isinstance(test, ir.Apply) and test.operator in self.negated_forms:
                operator, operands = test.operator, test.operands
                form = self.negated_forms[operator]
        if form is None:
            raise NotImplementedError(f"{type(self).__name__} has no form for {operator.name}")
        self.used.add(operator._name_)
        if operator in _DEPENDENCIES:
            self.used.update(dependency.name for dependency in _DEPENDENCIES[operator])
        if isinstance(form, Infix):
            return self._format_infix(form, operands, operator)
        docs = [self.format_expression(operand) for operand in operands]
        if isinstance(form, Enclosed):
            suffix = form.lone_suffix if len(docs) == 1 else ""
            return BracketDoc(form.opening, docs, suffix + form.closing)
        if isinstance(form, Postfix):
            return add_suffix(docs[0], form.suffix)
        if isinstance(form, Compound):
            return InfixDoc("", [form.pattern.format(*map(format_operand, docs))])
        return form.format(*map(format_operand, docs))

    def _format_infix(
        self, form: Infix, operands: Sequence[ir.Expression], operator: ir.Operator
    ) -> Doc:
        precedence = _PRECEDENCE.get(operator, 0)
        docs = [self.format_expression(operand) for operand in operands]
        for index, doc in enumerate(docs):
            if isinstance(doc, InfixDoc) and _get_precedence(operands[index]) > precedence:
                docs[index] = doc._replace(tight=True)
        if operator is Intrinsic.AND or operator is Intrinsic.OR:
            return join_operands(str(form.symbols), docs)
        first = docs[0]
        if precedence > _COMPARISON and _get_precedence(operands[0]) == precedence:
            assert isinstance(first, InfixDoc)  # Arithmetic associates to the left.
            symbols = (first.format_operator(i).strip() for i in range(1, len(first.items)))
            return InfixDoc((*symbols, str(form.symbols)), [*first.items, docs[1]])
        return InfixDoc(form.symbols, [docs[i] for i in form.order] or docs)

    def format_block(self, statements: Sequence[ir.Statement], depth: int) -> str:
        lines = []
        for statement, following in zip_longest(statements, statements[1:]):
            lines.append(self.format_statement(statement, depth))
            if isinstance(statement, (ir.If, ir.ForEach)):
                lines.append(self.format_block(statement.body, depth + 1))
                if self.block_end and not (isinstance(following, ir.If) and following.is_chained):
                    lines.append(INDENT * depth + self.block_end)
        return "\n".join(lines)

    def format_function(self, function: ir.Function) -> str:
        blocks = (self.format_block(block, 1) for block in (function.preamble, function.body))
        body = "\n\n".join(filter(None, blocks))
        return "\n".join(filter(None, (self.format_signature(function), body, self.block_end)))

    # The syntax of one language

    @abstractmethod
    def format_signature(self, function: ir.Function) -> str:
        """Return what precedes the body of `function`, including its documentation."""

    @abstractmethod
    def format_statement(self, statement: ir.Statement, depth: int) -> str:
        """Return `statement` at `depth` levels of indentation, without any body that it has."""

    @abstractmethod
    def format_value(self, value: Any, type: DataType) -> str: ...

    @abstractmethod
    def format_entries(self, entries: Sequence[Any]) -> Doc:
        """Return the value of a constant list of numbers or dates."""

    @abstractmethod
    def format_declared_type(self, type: ir.EnumType | ir.StructType) -> str: ...

    @abstractmethod
    def format_struct(self, type: ir.StructType, values: Sequence[Doc]) -> Doc: ...

    @abstractmethod
    def format_object(self, keys: Sequence[str], values: Sequence[Doc]) -> Doc: ...

    @abstractmethod
    def format_field(self, field: ir.Field) -> str:
        """Return what follows a struct to read its `field`."""

    @abstractmethod
    def format_comprehension(self, loop: ir.Comprehension) -> Doc: ...

    @abstractmethod
    def format_quantifier(self, loop: ir.Quantifier) -> Doc: ...

    @abstractmethod
    def format_count(self, loop: ir.Count) -> Doc: ...

    @abstractmethod
    def format_interpolation(self, parts: Sequence[str | ir.Expression]) -> str: ...

    @abstractmethod
    def format_set_test(self, test: ir.InSet) -> Doc: ...

    @abstractmethod
    def format_range_test(self, test: ir.InRange) -> Doc: ...


def _get_precedence(expression: ir.Expression) -> int:
    return _PRECEDENCE.get(expression.operator, 0) if isinstance(expression, ir.Apply) else 0
