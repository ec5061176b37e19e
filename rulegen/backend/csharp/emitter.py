"""C# syntax. `format_expression` is for where a target type converts a value implicitly."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any, ClassVar

from rulegen.backend import ir
from rulegen.backend.csharp.names import KEYWORDS, STYLE
from rulegen.backend.ir import Operation
from rulegen.backend.ir.builders import has_operator
from rulegen.backend.static import nodes
from rulegen.backend.static.nodes import Primitive
from rulegen.backend.static.passes.conversions import NUMERIC_TYPES
from rulegen.backend.static.pipeline import Program
from rulegen.backend.static.printing.emitter import (
    ADDITIVE,
    COMPARISON,
    MULTIPLICATIVE,
    OR,
    PRIMARY,
    UNARY,
    Code,
    Form,
    Forms,
    StaticEmitter,
)
from rulegen.backend.static.printing.literals import SURROGATE, quote_text
from rulegen.datatypes import types
from rulegen.datatypes.types import DataType
from rulegen.expr.ir import COMPARISONS, Intrinsic
from rulegen.text import escape_controls

_NUMERIC_FORMS: Forms = {Intrinsic.MIN: "Math.Min({all})", Intrinsic.MAX: "Math.Max({all})"}
_MAX_STRING_LENGTH = 2000
"""A longer text is a UTF-8 literal, since the strings of a whole assembly must fit in 16 MB."""


class CSharpEmitter(StaticEmitter):
    forms: ClassVar[Forms] = {
        Intrinsic.IS_BLANK: Form("{0} is null", COMPARISON),
        Intrinsic.REFUSE: "Refuse<{type}>({0})",
        Intrinsic.POWER: "Math.Pow({all})",
        Intrinsic.ABS: "Math.Abs({0})",
        Intrinsic.FLOOR: "Math.Floor({0})",
        Intrinsic.MIN: "FindMin<{type}>([{all}])",
        Intrinsic.MAX: "FindMax<{type}>([{all}])",
        Intrinsic.YEAR: Form("(long){0}.Year", UNARY),
        Intrinsic.MONTH: Form("(long){0}.Month", UNARY),
        Intrinsic.DAY: Form("(long){0}.Day", UNARY),
        Intrinsic.TO_ORDINAL: Form("{0}.DayNumber + 1L", ADDITIVE),
        Intrinsic.FROM_ORDINAL: "DateOnly.FromDayNumber((int){0} - 1)",
        Intrinsic.TO_SECONDS: Form("{0}.Ticks / TimeSpan.TicksPerSecond", MULTIPLICATIVE),
        Primitive.FROM_SECONDS: "new TimeOnly({0} * TimeSpan.TicksPerSecond)",
        Intrinsic.TO_TIMESTAMP: "ToUnixSeconds({0})",
        Intrinsic.FROM_TIMESTAMP: "DateTimeOffset.FromUnixTimeSeconds({0}).UtcDateTime",
        Intrinsic.STARTS_WITH: "{0}.StartsWith({1}, StringComparison.Ordinal)",
        Intrinsic.ENDS_WITH: "{0}.EndsWith({1}, StringComparison.Ordinal)",
        Intrinsic.IN: "{1}.Contains({0}, StringComparison.Ordinal)",
        Intrinsic.LENGTH: "{0}.Count",
        Intrinsic.LIST: Form("({type})[{all}]", UNARY),
        Intrinsic.FLATTEN: "Flatten({0})",
        Intrinsic.DISTINCT: "{0}.Distinct().ToList()",
        Intrinsic.SORT: "SortByKeys({0}, {1})",
        Operation.GET_ENTRY: "{0}[{1}]",
        Operation.MAKE_BUFFER: "new {type}({0})",
        Operation.GROUP: "new {type}({all})",
        Operation.LIST_KEYS: "{0}.Keys",
        Operation.GET_GROUP: "{0}[{1}]",
        Operation.READ_FIELD: "{0}[{1}]",
        Operation.HAS_COLUMN: "{0}.ContainsKey({1})",
        Operation.LIST_FIELDS: "{0}.Select(pair => pair.Key).ToList()",
        Operation.IS_MISSING: "IsMissing({0})",
        Operation.IS_REFUSED: "IsRefused(() => {0})",
        Operation.TO_NUMBER: "AsNumber({0})",
        Operation.TO_BOOLEAN: "AsBoolean({0})",
        Operation.TO_TEXT: "AsText({0})",
        Operation.TO_RECORD: "({0} as JsonObject)",
        Operation.TO_SEQUENCE: "AsList({0})",
        **dict.fromkeys((Primitive.CAST, Primitive.WRAP), Form("({type}){0}", UNARY)),
        Primitive.BOX: "ToJson({0})",
        Primitive.UNWRAP: "{0}!",
        Primitive.DEFAULT: "default({type})!",
        Primitive.ENUM_TO_TEXT: "{0}.ToText()",
        Primitive.IS_VALID: Form("{0} is not null", COMPARISON),
        Primitive.TO_UNCHECKED: '{0}.ToString("O", CultureInfo.InvariantCulture)',
        Primitive.TO_CODE_POINTS: "ToCodePoints({0})",
        Primitive.FROM_CODE_POINTS: "FromCodePoints({0})",
        Primitive.STRIP_CHARACTERS: "TrimCharacters({all})",
        Operation.SPLIT_TEXT: "SplitText({all})",
        Operation.SPLIT_CHARACTERS: "SplitCharacters({0})",
        Primitive.COUNT_CODE_POINTS: "CountCodePoints({0})",
        Primitive.SLICE_CODE_POINTS: "SliceCodePoints({all})",
        Primitive.IS_ASCII: "IsAscii({0})",
        Primitive.TO_ASCII_UPPER_CASE: "{0}.ToUpperInvariant()",
        Primitive.TO_ASCII_LOWER_CASE: "{0}.ToLowerInvariant()",
        Primitive.JOIN_TEXTS: "string.Join({1}, {0})",
        Primitive.FORMAT_INTEGER: "FormatInteger({all})",
        Primitive.FORMAT_NUMBER: "FormatNumber({0})",
        Primitive.PARSE_INTEGER: "long.Parse({0}, CultureInfo.InvariantCulture)",
        Primitive.PARSE_NUMBER: "double.Parse({0}, CultureInfo.InvariantCulture)",
        Primitive.MAKE_INDEX: "new {type}({all})",
        Primitive.FIND_INDEX: "{0}.Find({1})",
        Primitive.MAKE_RECORD: "new JsonObject()",
        Primitive.MAKE_STEPS: "{0}.ToDictionary(name => name, _ => new Step())",
        Primitive.GET_STEP: "GetStep({all})",
        Primitive.ADD_ITEM_STEP: Form("{0}?.AddItem()", UNARY),
        Primitive.RECORD_RULE: "{0}?.AddRule({1})",
        Primitive.SET_OUTCOME: "{0}!.Outcome = {1}",
        Primitive.GET_OUTCOME: Form("({type}){0}!.Outcome!", UNARY),
        Primitive.GET_RULES: "{0}!.Rules",
        Primitive.GET_ITEM_STEPS: "{0}!.Items",
        Primitive.MAKE_INPUT_ERROR: "new InputException({all})",
    }
    typed_forms: ClassVar[Mapping[type[DataType], Forms]] = {
        types.NumberType: _NUMERIC_FORMS,
        types.IntegerType: _NUMERIC_FORMS,
        ir.SequenceType: {Intrinsic.MIN: "FindMin({0})", Intrinsic.MAX: "FindMax({0})"},
        types.TemporalType: {Primitive.IS_VALID: "IsCanonical({0})"},
        ir.EnumType: {Primitive.IS_VALID: "IsDefined({0})", Primitive.TO_UNCHECKED: "{0}.ToText()"},
        types.TextType: {
            Primitive.TO_UNCHECKED: "ToJson({0})",
            **{x: Form(f"CompareTexts({{all}}) {x} 0", COMPARISON) for x in ("<", "<=", ">", ">=")},
        },
    }
    negated_forms: ClassVar[Forms] = {Intrinsic.IS_BLANK: Form("{0} is not null", COMPARISON)}
    type_names: ClassVar[Mapping[DataType | type[DataType], str]] = {
        types.BOOLEAN: "bool",
        types.INTEGER: "long",
        types.NUMBER: "double",
        types.TEXT: "string",
        types.DATE: "DateOnly",
        types.TIME: "TimeOnly",
        types.DATETIME: "DateTime",
        types.NULL_TYPE: "object?",
        ir.ANY: "JsonNode?",
        ir.RECORD: "JsonObject",
        ir.STEP: "Step?",
        nodes.STEPS: "IReadOnlyDictionary<string, Step>?",
        nodes.INDEX: "int",
        nodes.VOID: "void",
        ir.NullableType: "{0}?",
        ir.SequenceType: "IReadOnlyList<{0}>",
        ir.BufferType: "List<{0}>",
        ir.GroupsType: "Groups<{1}, {0}>",
        nodes.IndexType: "KeyIndex<{0}>",
    }
    style, keywords = STYLE, KEYWORDS
    helpers_template = "helpers.cs.j2"
    helper_name = re.compile(r"(\w+)(?:<[\w, ]+>)?(?:\(|$)", re.MULTILINE)
    max_width = 120
    append_pattern, temporal_pattern = "{0}.Add({1})", "new {0}({1})"
    infinities = "double.NegativeInfinity", "double.PositiveInfinity"
    format_text = staticmethod(quote_text)

    def __init__(self, program: Program, class_name: str) -> None:
        super().__init__(program, [class_name])
        self.enum_parsers = self.allocate_enum_helpers("parse {}")

    def format_expression(self, expression: ir.Expression) -> str:
        match expression:
            case ir.Literal(_, None):
                return "null"
            case ir.Apply(_, Primitive.WRAP, [value]):
                return self.format_expression(value)
            case ir.Apply(types.INTEGER, Primitive.CAST, [value]) if value.type is nodes.INDEX:
                return self.format_expression(value)
            case ir.Apply(_, Intrinsic.LIST, items):
                return f"[{self.format_arguments(items)}]"
            case ir.Apply(_, Operation.MAKE_BUFFER, [capacity]):
                text = self.format_expression(capacity)
                return "[]" if text == "0" else f"new({text})"
            case ir.Apply(_, Intrinsic.IF, [test, *branches]):
                then, otherwise = map(self.format_expression, branches)
                return f"{self.format_code(test).enclose(OR)} ? {then} : {otherwise}"
        return super().format_expression(expression)

    def format_arguments(self, arguments: Sequence[ir.Expression]) -> str:
        """Enclose `a < b` if another argument follows, as `a < b, c > (d)` is a generic call."""
        *texts, last = [*map(self.format_expression, arguments)] or [""]
        return ", ".join([*(f"({x})" if re.search(r" < \w+$", x) else x for x in texts), last])

    def format_apply(self, node: ir.Apply) -> Code:
        match node:
            case ir.Apply(type, Primitive.UNWRAP) if self._is_value_type(type):
                return self.format_form("{0}!.Value", node)
            case ir.Apply(ir.EnumType() as type, Primitive.TEXT_TO_ENUM):
                return self.format_form(f"{self.enum_parsers[type]}({{0}})", node)
            case ir.Apply(_, Intrinsic.NOT, [ir.Apply(_, Primitive.IS_VALID, [value])]) if (
                isinstance(value.type, types.TextType | ir.SequenceType | ir.StructType)
            ):
                return self.format_apply(ir.Apply(node.type, Intrinsic.IS_BLANK, [value]))
            case ir.Apply(type, operator, [ir.Apply(_, Primitive.UNWRAP, [left]), right]) if (
                operator in COMPARISONS and right.type is not types.TEXT
            ):  # A comparison is lifted to nullable operands.
                return super().format_apply(ir.Apply(type, operator, [left, right]))
        return super().format_apply(node)

    def _is_value_type(self, type: DataType) -> bool:
        if isinstance(type, ir.StructType):
            return type in self.program.private_types
        is_scalar = type in {*NUMERIC_TYPES, types.BOOLEAN} or type.is_temporal
        return is_scalar or isinstance(type, ir.EnumType)

    def format_value(self, value: Any, type: DataType) -> str:
        if value is None:
            return f"default({self.format_type(type)})"
        text = super().format_value(value, type)
        if type is types.DATETIME:
            return f"{text.removesuffix(')')}, DateTimeKind.Utc)"
        is_long = type is types.TEXT and len(value) > _MAX_STRING_LENGTH
        is_utf8 = is_long and not SURROGATE.search(value)
        return f"Encoding.UTF8.GetString({text}u8)" if is_utf8 else text

    def format_lazy_constant(self, identifier: str) -> str:
        return f"{identifier}.Value"

    def format_branch(self, keyword: str, condition: ir.Expression | None) -> Sequence[str]:
        test = f" ({self.format_expression(condition)})" if condition else ""
        closing = ["}"] if keyword.startswith("}") else []
        return [*closing, keyword.removeprefix("} ") + test, "{"]

    def format_for_each(self, loop: ir.ForEach) -> Sequence[str]:
        item, items = self.format_parameter(loop.variable), self.format_code(loop.items)
        if loop.index is None or loop.index not in self.read_variables:
            return [f"foreach ({item} in {items.text})", "{"]
        index, source = self.names.variables[loop.index], items.enclose(PRIMARY)
        lines = [f"for (int {index} = 0; {index} < {source}.Count; {index}++)", "{"]
        is_read = loop.variable in self.read_variables
        return [*lines, f"{self.indent}{item} = {source}[{index}];"] if is_read else lines

    def format_signature(self, function: ir.Function) -> Sequence[str]:
        name, type = self.names.functions[function.name], self.format_type(function.return_type)
        parameters = ", ".join(map(self.format_parameter, function.parameters))
        return [*self.format_doc(*function.doc), f"private static {type} {name}({parameters})", "{"]

    def format_doc(self, *paragraphs: str) -> list[str]:
        """Return an XML comment, whose summary is the first of `paragraphs`."""
        texts = [escape(escape_controls(x), quote=False) for x in paragraphs if x]
        elements = [f"<summary>{text}</summary>" for text in texts[:1]]
        if texts[1:]:
            elements += ["<remarks>", *(f"<para>{x}</para>" for x in texts[1:]), "</remarks>"]
        wrapper = textwrap.TextWrapper(108, break_long_words=False, break_on_hyphens=False)
        return [f"/// {line}" for element in elements for line in wrapper.wrap(element)]

    def format_constant(self, constant: nodes.Constant) -> str:
        name, value = self.names.variables[constant.variable], constant.value
        type, text = self.format_type(constant.variable.type), self.format_expression(value)
        if has_operator(value, Intrinsic.LIST) and len(text) > 60:
            items = (f"    {self.format_expression(item)}," for item in value.operands)
            text = "\n    ".join(["[", *items, "]"])
        if constant.is_lazy:
            return f"private static readonly Lazy<{type}> {name} = new(() => {text});"
        return f"private static readonly {type} {name} = {text};"
