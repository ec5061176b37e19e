"""Prints the static IR in a language with braces. A backend adds its tables and declarations."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise, zip_longest
from math import isinf
from string import Formatter
from typing import Any, ClassVar, NamedTuple

from rulegen.backend import ir
from rulegen.backend.static import nodes
from rulegen.backend.static.nodes import Primitive
from rulegen.backend.static.passes.statements import list_read_variables
from rulegen.backend.static.pipeline import Program
from rulegen.backend.static.printing.naming import Names, NamingStyle
from rulegen.datatypes.types import DataType
from rulegen.expr.ir import OPPOSITES, Intrinsic
from rulegen.templating import render
from rulegen.text import escape_controls

CONDITIONAL, OR, AND, COMPARISON, ADDITIVE, MULTIPLICATIVE, UNARY, PRIMARY = range(8)
"""The levels of precedence."""
INFIX_OPERATORS: Mapping[str, tuple[str, int]] = {
    Intrinsic.OR: ("||", OR),
    Intrinsic.AND: ("&&", AND),
    **{symbol: (symbol, COMPARISON) for symbol in OPPOSITES},
    **{symbol: (symbol, ADDITIVE) for symbol in "+-"},
    **{symbol: (symbol, MULTIPLICATIVE) for symbol in "*/"},
    Primitive.CONCATENATE: ("+", ADDITIVE),
    Primitive.QUOTIENT: ("/", MULTIPLICATIVE),
    Primitive.MODULUS: ("%", MULTIPLICATIVE),
}
API_TYPE_NAMES = "Input", "Explanation", "Rule", "FieldError"
"""The public types of every program."""
_TYPE_DESCRIPTIONS = {
    "input#": "holds the inputs that the rules use",
    "explanation#": "holds an outcome, the rules that gave it, and each decision's step by name",
    "rule#": "is a rule of the sheet, with its evidence or its line in a table",
    "FieldError#": "says why the field at a path, such as lines[0].price, is invalid",
    "PointsReason": "is a rule on which an input loses points against the lowest possible total",
    "Outcome": "is what the rules decide",
}
_CLOSERS = ")", "]", "}", ","
_WORD = re.compile(r"\w+")
_STRINGS_AND_COMMENTS = re.compile(r'"(?:[^"\\\n]|\\.)*"|//.*|/\*(?s:.*?)\*/')


class Form(NamedTuple):
    """How an operator is written, and the precedence of the result. A `str` is a `PRIMARY` form.

    `{0}` is the first operand, in parentheses if it needs them where it stands, and `{all}` is all
    of them with commas. `{type}` is the result's type, `{item}` its item type, and `{source}` the
    type of the first operand.
    """

    pattern: str
    precedence: int = PRIMARY


class Code(NamedTuple):
    text: str
    precedence: int = PRIMARY

    def enclose(self, precedence: int) -> str:
        """Return the text, in parentheses if it binds less tightly than `precedence`."""
        return self.text if self.precedence >= precedence else f"({self.text})"


type Forms = Mapping[str, Form | str]


class StaticEmitter(ABC):
    forms: ClassVar[Forms]
    """Every operator but those that are infix in C. `NOT` and `IF` have C's form by default."""
    typed_forms: ClassVar[Mapping[type[DataType], Forms]] = {}
    """What replaces a form, or an infix, where the first operand has a class of type."""
    negated_forms: ClassVar[Forms] = {}
    type_names: ClassVar[Mapping[DataType | type[DataType], str]]
    """By a type or by its class. `{0}` stands for the item type, and `{1}` for that of a key."""
    style: ClassVar[NamingStyle]
    keywords: ClassVar[Collection[str]]
    """With the other names that `forms` and the main template declare or rely on."""
    helpers_template: ClassVar[str]
    """Declarations, with a blank line between them and none within. Each is included if used."""
    helper_name: ClassVar[re.Pattern[str]]
    """Its first match in one of those, less comments and strings, has the name as its group 1."""
    indent: ClassVar[str] = "    "
    terminator: ClassVar[str] = ";"
    max_width: ClassVar[int] = 100
    append_pattern: ClassVar[str]
    """The statement that appends `{1}` to the buffer `{0}`."""
    store_pattern: ClassVar[str] = "{0}[{1}] = {2}"
    """The statement that gives the key `{1}` of the record `{0}` the value `{2}`."""
    temporal_pattern: ClassVar[str]
    """A date or a time of the type `{0}`, whose numbers are `{1}`."""
    infinities: ClassVar[tuple[str, str]]
    """The negative one, and the positive one."""

    def __init__(self, program: Program, reserved: Collection[str] = ()) -> None:
        self.program = program
        self._helpers = [*self.list_helpers()]
        helper_names = (name for name, _ in self._helpers)
        self.names = Names(program, self.style, {*self.keywords, *reserved, *helper_names})
        self.read_variables: Collection[ir.Variable] = ()
        """Those that the function being printed reads."""
        self._lazy_constants = {x.variable for x in program.constants if x.is_lazy}

    @classmethod
    def list_helpers(cls) -> Iterator[tuple[str, str]]:
        """Yield the name and the text of each declaration in `helpers_template`."""
        for text in render(cls.helpers_template).strip("\n").split("\n\n"):
            match = cls.helper_name.search(strip_literals(text))
            assert match, text
            yield match[1], text

    def allocate_enum_helpers(self, pattern: str) -> dict[ir.EnumType, str]:
        """Return a new global name for each enum, whose own name stands for `{}` in `pattern`."""
        return {
            type: self.names.allocate_global(pattern.format(name), self.style.function)
            for type, name in self.names.types.items()
            if isinstance(type, ir.EnumType)
        }

    # For the templates

    def select_helpers(self, code: str) -> list[str]:
        """Return the helpers that `code` uses, directly or not, in the order of their template."""
        words, selected = find_words(code), set[str]()
        while added := {text for name, text in self._helpers if name in words} - selected:
            selected |= added
            words |= find_words("\n".join(added))
        return [text for _, text in self._helpers if text in selected]

    def describe_type(self, type: ir.EnumType | ir.StructType) -> list[str]:
        """Return the paragraphs that document a public type. They hold users' text."""
        noun = "a value" if isinstance(type, ir.EnumType) else "the fields"
        summary = _TYPE_DESCRIPTIONS.get(type.identifier, f"holds {noun} of {type.source_name}")
        fields = self.program.field_descriptions.get(type.identifier, {})
        return [
            f"{self.format_type(type)} {summary}.",
            *(f"{self.names.members[type][name]} must be {text}." for name, text in fields.items()),
        ]

    def get_entry_point(self, role: str) -> str:
        return self.names.functions[self.program.entry_points[role].name]

    def format_function(self, function: ir.Function, depth: int = 0) -> str:
        self.names.enter_function(function)
        self.read_variables = list_read_variables(function.body)
        margin = self.indent * depth
        head = (margin + line for line in self.format_signature(function))
        return "\n".join([*head, *self._format_block(function.body, depth + 1), f"{margin}}}"])

    def format_type(self, data_type: DataType) -> str:
        match data_type:
            case ir.EnumType() | ir.StructType():
                return self.names.types[data_type]
            case ir.GroupsType(group_type, key_type):
                arguments = map(self.format_type_argument, (ir.get_item_type(group_type), key_type))
                return self.type_names[ir.GroupsType].format(*arguments)
            case ir.ContainerType(item_type):
                return self.type_names[type(data_type)].format(self.format_type_argument(item_type))
        return self.type_names[data_type]

    def format_type_argument(self, data_type: DataType) -> str:
        return self.format_type(data_type)

    # Statements

    def _format_block(self, block: nodes.Block, depth: int) -> Iterator[str]:
        margin = self.indent * depth
        for statement, following in zip_longest(block, block[1:]):
            if not isinstance(statement, ir.If | ir.ForEach | nodes.While):
                comment = getattr(statement, "comment", "")
                line = margin + self.format_statement(statement) + self.terminator
                yield f"{line} {self.format_comment(comment)}" if comment else line
                continue
            yield from (margin + line for line in self._format_header(statement))
            yield from self._format_block(statement.body, depth + 1)
            if not (isinstance(following, ir.If) and following.is_chained):
                yield f"{margin}}}"

    def _format_header(self, statement: ir.If | ir.ForEach | nodes.While) -> Sequence[str]:
        match statement:
            case ir.ForEach():
                return self.format_for_each(statement)
            case nodes.While(condition):
                return self.format_branch("while", condition)
            case ir.If(ir.Literal(_, True), _, True):
                return self.format_branch("} else", None)
        keyword = "} else if" if statement.is_chained else "if"
        return self.format_branch(keyword, statement.condition)

    def format_branch(self, keyword: str, condition: ir.Expression | None) -> Sequence[str]:
        """Return the lines that open a block after `if`, `} else if`, `} else` or `while`."""
        test = f" ({self.format_expression(condition)})" if condition else ""
        return [f"{keyword}{test} {{"]

    def format_statement(self, statement: ir.Statement) -> str:
        """Return a statement that has no block."""
        match statement:
            case ir.Declare([ir.Variable() as variable], value):
                return f"{self.format_parameter(variable)} = {self.format_expression(value)}"
            case ir.Assign(variable, ir.Apply(_, "+" | "-" as symbol, [left, right])) if (
                left is variable
            ):
                return f"{self.names.variables[variable]} {symbol}= {self.format_expression(right)}"
            case ir.Assign(variable, value):
                return f"{self.names.variables[variable]} = {self.format_expression(value)}"
            case ir.Append(buffer, value):
                operands = map(self.format_expression, (buffer, value))
                return self.append_pattern.format(*operands)
            case ir.Store(record, key, value):
                name, entry = self.names.variables[record], self.format_expression(value)
                return self.store_pattern.format(name, self.format_text(key), entry)
            case ir.Raise(error):
                return f"throw {self.format_expression(error)}"
            case ir.Return(value):
                return f"return {self.format_expression(value)}"
            case nodes.Evaluate(value) if value.type is nodes.VOID or isinstance(value, ir.Call):
                return self.format_expression(value)
            case nodes.Evaluate(value):
                return self.format_discard(self.format_expression(value))
            case nodes.Break():
                return "break"
        raise NotImplementedError(f"{type(self).__name__} cannot print {statement}")

    def format_discard(self, value: str) -> str:
        """Return a statement that only evaluates `value`, which is no call."""
        return f"_ = {value}"

    def format_parameter(self, variable: ir.Variable) -> str:
        return f"{self.format_type(variable.type)} {self.names.variables[variable]}"

    def format_comment(self, text: str) -> str:
        return f"// {escape_controls(text)}"

    # Expressions

    def format_expression(self, expression: ir.Expression) -> str:
        return self.format_code(expression).text

    def format_code(self, expression: ir.Expression) -> Code:
        match expression:
            case ir.Variable():
                name = self.names.variables[expression]
                return Code(
                    self.format_lazy_constant(name) if expression in self._lazy_constants else name
                )
            case ir.Literal(type, value):
                text = self.format_value(value, type)
                return Code(text, UNARY if text.startswith("-") else PRIMARY)
            case ir.Apply():
                return self.format_apply(expression)
            case ir.Call(_, function, arguments):
                return Code(f"{self.names.functions[function]}({self.format_arguments(arguments)})")
            case ir.MakeStruct(struct, values):
                return Code(self.format_struct(struct, values))
            case ir.GetField(_, ir.Expression(ir.StructType() as struct) as source, field):
                name = self.names.members[struct][field.name]
                return Code(self.format_code(source).enclose(PRIMARY) + self.format_field(name))
        raise NotImplementedError(f"the static IR has no {expression}")

    def format_value(self, value: Any, type: DataType) -> str:
        """Return a literal: null, a scalar, or the value of an enum."""
        if value is None:
            return "null"
        if isinstance(type, ir.EnumType):
            member = self.names.members[type][value]
            return member if self.style.has_global_members else f"{self.format_type(type)}.{member}"
        if type.is_temporal:
            numbers = (str(int(digits)) for digits in re.findall(r"\d+", value.isoformat()))
            return self.temporal_pattern.format(self.format_type(type), ", ".join(numbers))
        if isinstance(value, float) and isinf(value):
            return self.infinities[value > 0]
        return self.format_text(value) if isinstance(value, str) else repr(value).lower()

    def format_arguments(self, arguments: Sequence[ir.Expression]) -> str:
        return ", ".join(map(self.format_expression, arguments))

    def format_apply(self, node: ir.Apply) -> Code:
        operator, operands = node.operator, node.operands
        if operator is Intrinsic.NOT and isinstance(test := operands[0], ir.Apply):
            if form := self._find_form(test, self.negated_forms, "not "):
                return self.format_form(form, test)
            if test.operator in {Intrinsic.EQUAL, Intrinsic.NOT_EQUAL}:
                return self.format_apply(
                    ir.Apply(test.type, Intrinsic(OPPOSITES[test.operator]), test.operands)
                )
        if form := self._find_form(node, self.forms):
            return self.format_form(form, node)
        if operator is Intrinsic.NOT:
            return Code(f"!{self.format_code(operands[0]).enclose(UNARY)}", UNARY)
        if operator is Intrinsic.IF:
            test_code, then, otherwise = (self.format_code(x).enclose(OR) for x in operands)
            return Code(f"{test_code} ? {then} : {otherwise}", CONDITIONAL)
        if operator not in INFIX_OPERATORS:
            raise NotImplementedError(f"{type(self).__name__} has no form for {operator.name}")
        return self.format_infix(node, *INFIX_OPERATORS[operator])

    def _find_form(self, node: ir.Apply, forms: Forms, prefix: str = "") -> Form | str | None:
        """Return the form of `node`. In `typed_forms`, `prefix` precedes its operator."""
        for type_class, typed in self.typed_forms.items() if node.operands else ():
            if prefix + node.operator in typed and isinstance(node.operands[0].type, type_class):
                return typed[prefix + node.operator]
        return forms.get(node.operator)

    def format_infix(self, node: ir.Apply, symbol: str, precedence: int) -> Code:
        first, *others = map(self.format_code, node.operands)
        inner = max(precedence + 1, COMPARISON)
        texts = [
            first.enclose(precedence if precedence > COMPARISON else inner),
            *(x.enclose(inner) for x in others),
        ]
        return Code(f" {symbol} ".join(texts), precedence)

    def format_form(self, form: Form | str, node: ir.Apply) -> Code:
        pattern, precedence = form if isinstance(form, Form) else Form(form)
        text, parts = "", [*Formatter().parse(pattern)]
        for (before, field, *_), (after, *_) in pairwise([*parts, ("", None, None, None)]):
            text += before
            if field and field.isdigit():
                code = self.format_form_operand(node, int(field), before)
                if before.endswith(("(", "[", "{", ", ")) and after.startswith(_CLOSERS):
                    text += code.text
                else:
                    is_receiver = after.startswith((".", "[", "!", "?")) or before.endswith(".")
                    text += code.enclose(PRIMARY if is_receiver else UNARY)
            elif field:
                text += self._format_placeholder(field, node)
        return Code(text, precedence)

    def format_form_operand(self, node: ir.Apply, index: int, preceding: str) -> Code:
        """Return an operand of a form, in whose pattern it follows the text `preceding`."""
        return self.format_code(node.operands[index])

    def _format_placeholder(self, field: str, node: ir.Apply) -> str:
        if field == "all":
            return self.format_arguments(node.operands)
        if field == "item":
            return self.format_type_argument(ir.get_item_type(node.type))
        return self.format_type(node.type if field == "type" else node.operands[0].type)

    def format_field(self, identifier: str) -> str:
        """Return what follows a struct to read a field."""
        return f".{identifier}"

    def format_struct(self, struct: ir.StructType, values: Sequence[ir.Expression]) -> str:
        return f"new {self.format_type(struct)}({self.format_arguments(values)})"

    # The syntax of one language

    @abstractmethod
    def format_signature(self, function: ir.Function) -> Sequence[str]:
        """Return the lines before the body of `function`, from its documentation to the brace."""

    @abstractmethod
    def format_for_each(self, loop: ir.ForEach) -> Sequence[str]:
        """Return the lines before the body of `loop`. Its variables may not be read."""

    @abstractmethod
    def format_text(self, text: str) -> str:
        """Return a string literal."""

    @abstractmethod
    def format_lazy_constant(self, identifier: str) -> str:
        """Return the expression that reads a constant which `is_lazy`."""


def strip_literals(code: str) -> str:
    """Return `code` without its string literals and its comments."""
    return _STRINGS_AND_COMMENTS.sub("", code)


def find_words(code: str) -> set[str]:
    """Return the identifiers in `code`."""
    return {*_WORD.findall(strip_literals(code))}
