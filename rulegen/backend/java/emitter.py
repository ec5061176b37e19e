"""Java syntax. A nullable is a boxed value, and a sequence is a `List`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

from msgspec.structs import replace

from rulegen.backend import ir
from rulegen.backend.ir import Operation
from rulegen.backend.java import lexical
from rulegen.backend.java.layout import divide_into_classes
from rulegen.backend.static import nodes
from rulegen.backend.static.nodes import Primitive
from rulegen.backend.static.passes.conversions import can_hold, is_nullable
from rulegen.backend.static.pipeline import Program
from rulegen.backend.static.printing import emitter
from rulegen.backend.static.printing.emitter import (
    COMPARISON,
    UNARY,
    Code,
    Form,
    Forms,
    StaticEmitter,
)
from rulegen.backend.static.printing.naming import (
    NamingStyle,
    to_lower_camel_case,
    to_upper_snake_case,
)
from rulegen.datatypes import types
from rulegen.datatypes.types import DataType
from rulegen.expr.ir import OPPOSITES, Intrinsic

_MAX_PARAMETER_SLOTS = 254
_BOXED_NAMES = {"boolean": "Boolean", "int": "Integer", "long": "Long", "double": "Double"}
_DEFAULT_VALUES = {"boolean": "false", "int": "0", "long": "0L", "double": "0.0"}
_EQUALITY: Forms = {"==": "{0}.equals({1})", "!=": Form("!{0}.equals({1})", UNARY)}
_EXTREMES: Forms = {
    Intrinsic.MIN: "findMin(List.of({all}))",
    Intrinsic.MAX: "findMax(List.of({all}))",
}


class JavaEmitter(StaticEmitter):
    forms: ClassVar[Forms] = {
        Intrinsic.IS_BLANK: Form("{0} == null", COMPARISON),
        Intrinsic.POWER: "Math.pow({all})",
        Intrinsic.ABS: "Math.abs({0})",
        Intrinsic.FLOOR: "Math.floor({0})",
        Intrinsic.MIN: "Math.min({all})",
        Intrinsic.MAX: "Math.max({all})",
        Intrinsic.YEAR: Form("(long) {0}.getYear()", UNARY),
        Intrinsic.MONTH: Form("(long) {0}.getMonthValue()", UNARY),
        Intrinsic.DAY: Form("(long) {0}.getDayOfMonth()", UNARY),
        Intrinsic.TO_ORDINAL: "toOrdinal({0})",
        Intrinsic.FROM_ORDINAL: "fromOrdinal({0})",
        Intrinsic.TO_TIMESTAMP: "{0}.toEpochSecond(ZoneOffset.UTC)",
        Intrinsic.FROM_TIMESTAMP: "LocalDateTime.ofEpochSecond({0}, 0, ZoneOffset.UTC)",
        Intrinsic.TO_SECONDS: Form("(long) {0}.toSecondOfDay()", UNARY),
        Primitive.FROM_SECONDS: "LocalTime.ofSecondOfDay({0})",
        Intrinsic.STARTS_WITH: "{0}.startsWith({1})",
        Intrinsic.ENDS_WITH: "{0}.endsWith({1})",
        Intrinsic.IN: "{1}.contains({0})",
        Intrinsic.LENGTH: "{0}.size()",
        Intrinsic.LIST: "List.of({all})",
        Intrinsic.FLATTEN: "flatten({0})",
        Intrinsic.DISTINCT: "removeDuplicates({0})",
        Intrinsic.SORT: "sortByKeys({all})",
        Operation.GET_ENTRY: "{0}.get({1})",
        Operation.MAKE_BUFFER: "new ArrayList<>({0})",
        Operation.GROUP: "groupByKeys({all})",
        Operation.LIST_KEYS: "listKeys({0})",
        Operation.GET_GROUP: "getGroup({all})",
        Operation.READ_FIELD: "{0}.get({1})",
        Operation.HAS_COLUMN: "{0}.containsKey({1})",
        Operation.LIST_FIELDS: "List.copyOf({0}.keySet())",
        Operation.IS_MISSING: "isMissing({0})",
        Operation.IS_REFUSED: "isRefused(() -> {0})",
        Operation.TO_NUMBER: "asNumber({0})",
        Operation.TO_BOOLEAN: "asBoolean({0})",
        Operation.TO_TEXT: "asText({0})",
        Operation.TO_RECORD: "asRecord({0})",
        Operation.TO_SEQUENCE: "asList({0})",
        Primitive.ENUM_TO_TEXT: "{0}.toString()",
        Primitive.TEXT_TO_ENUM: "{type}.fromText({0})",
        Primitive.IS_VALID: Form("{0} != null", COMPARISON),
        Primitive.TO_UNCHECKED: "Objects.toString({0}, null)",
        Primitive.TO_CODE_POINTS: "toCodePoints({0})",
        Primitive.FROM_CODE_POINTS: "fromCodePoints({0})",
        Primitive.STRIP_CHARACTERS: "stripCharacters({all})",
        Operation.SPLIT_TEXT: "splitText({all})",
        Operation.SPLIT_CHARACTERS: "splitCharacters({0})",
        Primitive.COUNT_CODE_POINTS: "countCodePoints({0})",
        Primitive.SLICE_CODE_POINTS: "sliceCodePoints({all})",
        Primitive.IS_ASCII: "isAscii({0})",
        Primitive.TO_ASCII_UPPER_CASE: "toAsciiUpperCase({0})",
        Primitive.TO_ASCII_LOWER_CASE: "toAsciiLowerCase({0})",
        Primitive.JOIN_TEXTS: "String.join({1}, {0})",
        Primitive.FORMAT_INTEGER: "Long.toString({0})",
        Primitive.PARSE_INTEGER: "Long.parseLong({0})",
        Primitive.FORMAT_NUMBER: "formatNumber({0})",
        Primitive.PARSE_NUMBER: "Double.parseDouble({0})",
        Primitive.MAKE_INDEX: "makeIndex({0})",
        Primitive.FIND_INDEX: "findIndex({all})",
        Primitive.MAKE_RECORD: "new LinkedHashMap<>()",
        Primitive.MAKE_STEPS: "makeSteps({0})",
        Primitive.GET_STEP: "getStep({all})",
        Primitive.ADD_ITEM_STEP: "addItemStep({0})",
        Primitive.RECORD_RULE: "recordRule({all})",
        Primitive.SET_OUTCOME: "{0}.outcome = {1}",
        Primitive.GET_RULES: "{0}.rules",
        Primitive.GET_ITEM_STEPS: "{0}.items",
        Primitive.MAKE_INPUT_ERROR: "new InputException({all})",
    }
    typed_forms: ClassVar[Mapping[type[DataType], Forms]] = {
        types.TextType: {
            **{x: Form(f"compareTexts({{all}}) {x} 0", COMPARISON) for x in OPPOSITES},
            **_EQUALITY,
            **_EXTREMES,
        },
        types.TemporalType: {
            "<": "{0}.isBefore({1})",
            ">": "{0}.isAfter({1})",
            "<=": Form("!{0}.isAfter({1})", UNARY),
            ">=": Form("!{0}.isBefore({1})", UNARY),
            Primitive.IS_VALID: "isValid({0})",
            f"not {Primitive.IS_VALID}": Form("!isValid({0})", UNARY),
            **_EQUALITY,
            **_EXTREMES,
        },
        ir.StructType: _EQUALITY,
        ir.SequenceType: {Intrinsic.MIN: "findMin({0})", Intrinsic.MAX: "findMax({0})"},
    }
    negated_forms: ClassVar[Forms] = {
        Intrinsic.IS_BLANK: Form("{0} != null", COMPARISON),
        Primitive.IS_VALID: Form("{0} == null", COMPARISON),
    }
    type_names: ClassVar[Mapping[DataType | type[DataType], str]] = {
        types.BOOLEAN: "boolean",
        types.INTEGER: "long",
        types.NUMBER: "double",
        types.TEXT: "String",
        types.DATE: "LocalDate",
        types.TIME: "LocalTime",
        types.DATETIME: "LocalDateTime",
        types.NULL_TYPE: "Object",
        ir.ANY: "Object",
        ir.RECORD: "Map<String, Object>",
        ir.STEP: "Step",
        nodes.STEPS: "Map<String, Step>",
        nodes.INDEX: "int",
        nodes.VOID: "void",
        ir.NullableType: "{0}",
        ir.SequenceType: "List<{0}>",
        ir.BufferType: "List<{0}>",
        ir.GroupsType: "Map<{1}, List<{0}>>",
        nodes.IndexType: "Map<{0}, Integer>",
    }
    style = NamingStyle(
        public_type=lexical.to_type_name,
        private_type=lexical.to_type_name,
        constant=to_upper_snake_case,
        field=to_lower_camel_case,
        member=to_upper_snake_case,
        reserved_members=lexical.KEYWORDS | lexical.MEMBER_NAMES,
    )
    keywords = frozenset(
        {*style.reserved_members, *lexical.TYPE_NAMES, "FINGERPRINT", "arguments"}
        | {"decide", "explain", "decideJson", "findRule"}
    )
    helpers_template = "helpers.java.j2"
    helper_name = re.compile(r"^private .*?(\w+)(?:\(| \{)", re.MULTILINE)
    append_pattern, store_pattern = "{0}.add({1})", "{0}.put({1}, {2})"
    temporal_pattern = "{0}.of({1})"
    infinities = "Double.NEGATIVE_INFINITY", "Double.POSITIVE_INFINITY"
    format_text = staticmethod(lexical.format_text)
    format_comment = staticmethod(lexical.format_comment)

    def __init__(self, program: Program, class_name: str) -> None:
        constants = {x.variable.name: x for x in program.constants}
        self._fingerprint = constants.pop("FINGERPRINT").variable  # The template declares it.
        program = replace(program, constants=[*constants.values()])
        super().__init__(program, [class_name])
        self.class_name = class_name
        self.classes = divide_into_classes(program, self.names)
        self._qualifiers = {
            member: f"{owner.name}."
            for owner in self.classes[1:]
            for member in (
                *(x.name for x in owner.functions),
                *(x.variable for x in owner.constants),
            )
        }

    def format_type_argument(self, data_type: DataType) -> str:
        name = self.format_type(data_type)
        return _BOXED_NAMES.get(name, name)

    def is_primitive(self, type: DataType) -> bool:
        return self.format_type(type) in _BOXED_NAMES

    def is_too_wide(self, parameters: Iterable[ir.Variable | ir.Field]) -> bool:
        """Return whether the JVM refuses a method with `parameters`, which then go in an array."""
        slots = (2 if x.type in {types.INTEGER, types.NUMBER} else 1 for x in parameters)
        return sum(slots) > _MAX_PARAMETER_SLOTS

    def format_code(self, expression: ir.Expression) -> Code:
        if expression is self._fingerprint:
            return Code("FINGERPRINT")
        code = super().format_code(expression)
        member = expression.function if isinstance(expression, ir.Call) else expression
        return Code(self._qualifiers[member] + code.text) if member in self._qualifiers else code

    def format_apply(self, node: ir.Apply) -> Code:
        type, operands = node.type, node.operands
        match node.operator, operands:
            case Primitive.WRAP | Primitive.UNWRAP | Primitive.BOX, [value]:
                return self.format_code(value)
            case Primitive.CAST, [value]:
                return Code(f"({self.format_type(type)}) {self._format_unboxed(value)}", UNARY)
            case Primitive.DEFAULT, _:
                name = self.format_type(type)
                return Code(_DEFAULT_VALUES.get(name, f"({name}) null"), UNARY)
            case Intrinsic.REFUSE | Primitive.GET_OUTCOME, [value]:
                helper = "refuse" if node.operator is Intrinsic.REFUSE else "getOutcome"
                method = f"{self.class_name}.<{self.format_type_argument(type)}>{helper}"
                return Code(f"{method}({self.format_expression(value)})")
            case Intrinsic.LIST, _ if not operands or is_nullable(ir.get_item_type(type)):
                factories = {0: "List.<{item}>of()", 1: "Collections.<{item}>singletonList({0})"}
                form = factories.get(len(operands), "Arrays.<{item}>asList({all})")
                return self.format_form(form, node)
            case Intrinsic.IF, [test, *branches] if not self.is_primitive(type):
                condition = self.format_code(test).enclose(emitter.OR)
                then, otherwise = map(self._format_reference, branches)
                return Code(f"{condition} ? {then} : {otherwise}", emitter.CONDITIONAL)
            case "==" | "!=", [left, right] if self._is_boxed(left) and self._is_boxed(right):
                other = self.format_code(right).enclose(UNARY)
                return Code(f"{self._format_unboxed(left)} {node.operator} {other}", COMPARISON)
        return super().format_apply(node)

    def format_infix(self, node: ir.Apply, symbol: str, precedence: int) -> Code:
        """Omit the conversions that the other operand implies, such as the `L` of a literal."""
        first, *others = node.operands
        others = [*map(_strip_conversion, others)]
        if isinstance(first, ir.Literal) and not isinstance(others[0], ir.Literal):
            first = _strip_conversion(first)
        return super().format_infix(replace(node, operands=[first, *others]), symbol, precedence)

    def _is_boxed(self, value: ir.Expression) -> bool:
        """Return whether `value` has a primitive type in the IR, and its wrapper class in Java."""
        match value:
            case ir.Apply(_, Intrinsic.IF, [_, *branches]):
                return all(map(self._is_boxed, branches))
            case ir.Apply(_, Intrinsic.MIN | Intrinsic.MAX, [_]) | ir.Apply(
                _, Primitive.UNWRAP | Operation.GET_ENTRY | Primitive.GET_OUTCOME | Intrinsic.REFUSE
            ):
                return self.is_primitive(value.type)
        return False

    def _format_unboxed(self, value: ir.Expression) -> str:
        code = self.format_code(value)
        if self._is_boxed(value):
            return f"{code.enclose(emitter.PRIMARY)}.{self.format_type(value.type)}Value()"
        return code.enclose(UNARY)

    def _format_reference(self, value: ir.Expression) -> str:
        """Return a branch of a conditional, which would unbox the other if this were primitive."""
        code = self.format_code(value)
        match value:
            case ir.Apply(_, Primitive.BOX):
                return f"(Object) {code.enclose(emitter.PRIMARY)}"
            case ir.Apply(type, Primitive.WRAP, [inner]) if self.is_primitive(inner.type):
                return f"{self.format_type(type)}.valueOf({code.text})"
        return code.enclose(emitter.OR)

    def format_value(self, value: Any, type: DataType) -> str:
        text = super().format_value(value, type)
        return f"{text}L" if type is types.INTEGER else text

    def format_field(self, identifier: str) -> str:
        return f".{identifier}()"

    def format_lazy_constant(self, identifier: str) -> str:
        return identifier

    def format_statement(self, statement: ir.Statement) -> str:
        match statement:
            case ir.Declare([ir.Variable(type) as variable], ir.Apply(_, Primitive.DEFAULT)):
                value = _DEFAULT_VALUES.get(self.format_type(type), "null")
                return f"{self.format_parameter(variable)} = {value}"
        return super().format_statement(statement)

    def format_discard(self, value: str) -> str:
        return f"discard({value})"

    def format_for_each(self, loop: ir.ForEach) -> Sequence[str]:
        item, items = self.format_parameter(loop.variable), self.format_code(loop.items)
        if loop.index is None or loop.index not in self.read_variables:
            return [f"for ({item} : {items.text}) {{"]
        index, source = self.names.variables[loop.index], items.enclose(emitter.PRIMARY)
        return [
            f"for (int {index} = 0; {index} < {source}.size(); {index}++) {{",
            f"{self.indent}{item} = {source}.get({index});",
        ]

    def format_signature(self, function: ir.Function) -> Sequence[str]:
        paragraphs = map(lexical.wrap_paragraph, function.doc)
        doc = [self.format_comment(line) for lines in paragraphs for line in lines]
        name = self.names.functions[function.name]
        head = f"private static {self.format_type(function.return_type)} {name}"
        parameters = [*map(self.format_parameter, function.parameters)]
        if not self.is_too_wide(function.parameters):
            return [*doc, f"{head}({', '.join(parameters)}) {{"]
        casts = (self.format_type_argument(x.type) for x in function.parameters)
        declarations = (
            f"{self.indent}{parameter} = ({cast}) arguments[{index}];".replace("(Object) ", "")
            for index, (parameter, cast) in enumerate(zip(parameters, casts, strict=True))
        )
        annotation = '@SuppressWarnings("unchecked")'
        return [*doc, annotation, f"{head}(Object... arguments) {{", *declarations]

    # For the template

    def format_constant(self, constant: nodes.Constant) -> str:
        type, name = constant.variable.type, self.names.variables[constant.variable]
        value = self.format_expression(constant.value)
        if isinstance(type, ir.SequenceType) and not value.startswith("List."):
            value = f"Collections.unmodifiableList({value})"  # It may be returned as an outcome.
        return f"private static final {self.format_type(type)} {name} = {value};"

    def format_list_copy(self, field: ir.Field, name: str) -> str:
        """Return a copy of the list `name`, which refuses a null that the code would unbox."""
        item_type, depth = field.type, 0
        while isinstance(item_type, ir.SequenceType):
            item_type, depth = item_type.item_type, depth + 1
        if self.is_primitive(item_type):
            name = f"rejectNulls({name}, {lexical.format_text(field.name)}, {depth})"
        return f"copyList({name})"


def _strip_conversion(value: ir.Expression) -> ir.Expression:
    match value:
        case ir.Literal(types.IntegerType(), number) if can_hold(nodes.INDEX, number):
            return ir.Literal(nodes.INDEX, number)
        case ir.Apply(_, Primitive.FORMAT_INTEGER, [ir.Apply(_, Primitive.CAST, [index])]) if (
            index.type is nodes.INDEX
        ):
            return index
    return value
