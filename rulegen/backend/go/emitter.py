"""Go syntax, laid out as gofmt lays it out."""

import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from math import frexp
from typing import Any, ClassVar

from rulegen.backend import ir
from rulegen.backend.ir import Operation
from rulegen.backend.ir.builders import has_operator
from rulegen.backend.static import nodes
from rulegen.backend.static.nodes import Primitive
from rulegen.backend.static.pipeline import Program
from rulegen.backend.static.printing import emitter
from rulegen.backend.static.printing.emitter import Code, Form, Forms, StaticEmitter
from rulegen.backend.static.printing.literals import SURROGATE, quote_text
from rulegen.backend.static.printing.naming import NamingStyle, to_lower_camel_case, to_pascal_case
from rulegen.datatypes import types
from rulegen.datatypes.types import DataType
from rulegen.expr.ir import Intrinsic
from rulegen.text import escape_controls

KEYWORDS = frozenset(
    """
    break case chan const continue default defer else fallthrough for func go goto if import
    interface map package range return select struct switch type var any append bool byte cap clear
    close comparable complex copy delete error false float64 int int32 int64 iota len make max min
    new nil panic print println recover rune string true init main
    """.split()  # noqa: SIM905
)
PACKAGES = ("cmp", "encoding/json", "math", "slices", "strconv", "strings", "sync", "time")
_API_NAMES = "Decide", "Explain", "DecideJSON", "FindRule", "Fingerprint", "InputError", "TestCases"
_CALLS_WITH_MORE_ARGUMENTS = frozenset(
    {Primitive.FORMAT_INTEGER, Primitive.FORMAT_NUMBER, Intrinsic.IN, Operation.MAKE_BUFFER}
)


def format_text(text: str) -> str:
    """Return a literal. UTF-8 has no surrogates, so no input can hold one."""
    return quote_text(SURROGATE.sub("\ufffd", text))


def _to_field_name(name: str) -> str:
    return "ID" if name == "id" else to_pascal_case(name)


class GoEmitter(StaticEmitter):
    forms: ClassVar[Forms] = {
        Intrinsic.IS_BLANK: Form("{0} == nil", emitter.COMPARISON),
        Intrinsic.REFUSE: "refuse[{type}]({0})",
        Intrinsic.POWER: "math.Pow({all})",
        Intrinsic.ABS: "math.Abs({0})",
        Intrinsic.FLOOR: "math.Floor({0})",
        Intrinsic.MIN: "min({all})",
        Intrinsic.MAX: "max({all})",
        Intrinsic.YEAR: "int64({0}.Time().Year())",
        Intrinsic.MONTH: "int64({0}.Time().Month())",
        Intrinsic.DAY: "int64({0}.Time().Day())",
        **dict.fromkeys(
            (Intrinsic.TO_ORDINAL, Intrinsic.TO_TIMESTAMP, Intrinsic.TO_SECONDS), "int64({0})"
        ),
        **dict.fromkeys(
            (Intrinsic.FROM_ORDINAL, Intrinsic.FROM_TIMESTAMP, Primitive.FROM_SECONDS),
            "{type}({0})",
        ),
        Primitive.CAST: "{type}({0})",
        Primitive.ENUM_TO_TEXT: "{0}.String()",
        Intrinsic.STARTS_WITH: "strings.HasPrefix({all})",
        Intrinsic.ENDS_WITH: "strings.HasSuffix({all})",
        Intrinsic.IN: "strings.Contains({1}, {0})",
        Intrinsic.LENGTH: "len({0})",
        Intrinsic.LIST: "{type}{{{all}}}",
        Intrinsic.FLATTEN: "flatten({0})",
        Intrinsic.DISTINCT: "removeDuplicates({0})",
        Intrinsic.SORT: "sortByKeys({all})",
        Operation.GET_ENTRY: "{0}[{1}]",
        Operation.MAKE_BUFFER: "make({type}, 0, {0})",
        Operation.GROUP: "groupByKeys({all})",
        Operation.LIST_KEYS: "{0}.keys",
        Operation.GET_GROUP: "getGroup({all})",
        Operation.READ_FIELD: "{0}[{1}]",
        Operation.HAS_COLUMN: "hasField({all})",
        Operation.LIST_FIELDS: "listFields({0})",
        Operation.IS_MISSING: "isMissing({0})",
        Operation.IS_REFUSED: "isRefused(func() {{ {0} }})",
        Operation.TO_NUMBER: "toNumber({0})",
        Operation.TO_BOOLEAN: "assertType[bool]({0})",
        Operation.TO_TEXT: "assertType[string]({0})",
        Operation.TO_RECORD: "assertType[map[string]any]({0})",
        Operation.TO_SEQUENCE: "assertType[[]any]({0})",
        Primitive.WRAP: "Some[{item}]({0})",
        Primitive.UNWRAP: "{0}.Value",
        Primitive.BOX: "any({0})",
        Primitive.DEFAULT: Form("*new({type})", emitter.UNARY),
        Primitive.IS_VALID: "{0}.isValid()",
        Primitive.TO_UNCHECKED: "{0}.String()",
        Primitive.TO_CODE_POINTS: "toCodePoints({0})",
        Primitive.FROM_CODE_POINTS: "fromCodePoints({0})",
        Primitive.STRIP_CHARACTERS: "strings.Trim({all})",
        Operation.SPLIT_TEXT: "strings.Split({all})",
        Operation.SPLIT_CHARACTERS: 'strings.Split({0}, "")',
        Primitive.COUNT_CODE_POINTS: "int64(len([]rune({0})))",
        Primitive.SLICE_CODE_POINTS: "sliceCodePoints({all})",
        Primitive.IS_ASCII: "isASCII({0})",
        Primitive.TO_ASCII_UPPER_CASE: "strings.ToUpper({0})",
        Primitive.TO_ASCII_LOWER_CASE: "strings.ToLower({0})",
        Primitive.JOIN_TEXTS: "strings.Join({all})",
        Primitive.FORMAT_INTEGER: "strconv.FormatInt({0}, 10)",
        Primitive.PARSE_INTEGER: "parseInteger({0})",
        Primitive.FORMAT_NUMBER: "strconv.FormatFloat({0}, 'g', -1, 64)",
        Primitive.PARSE_NUMBER: "parseNumber({0})",
        Primitive.MAKE_INDEX: "makeIndex({0})",
        Primitive.FIND_INDEX: "findIndex({all})",
        Primitive.MAKE_RECORD: "map[string]any{{}}",
        Primitive.MAKE_STEPS: "makeSteps({0})",
        Primitive.GET_STEP: "getStep({all})",
        Primitive.ADD_ITEM_STEP: "{0}.addItem()",
        Primitive.RECORD_RULE: "{0}.record({1})",
        Primitive.SET_OUTCOME: "{0}.Outcome = {1}",
        Primitive.GET_OUTCOME: "getOutcome[{type}]({0})",
        Primitive.GET_RULES: "{0}.Rules",
        Primitive.GET_ITEM_STEPS: "{0}.Items",
        Primitive.MAKE_INPUT_ERROR: "newInputError({all})",
    }
    typed_forms: ClassVar[Mapping[type[DataType], Forms]] = {
        ir.NullableType: {
            Intrinsic.IS_BLANK: Form("!{0}.Valid", emitter.UNARY),
            f"not {Intrinsic.IS_BLANK}": "{0}.Valid",
        },
        ir.SequenceType: {Intrinsic.MIN: "slices.Min({0})", Intrinsic.MAX: "slices.Max({0})"},
        types.IntegerType: {Primitive.BOX: "any(float64({0}))"},
    }
    negated_forms: ClassVar[Forms] = {Intrinsic.IS_BLANK: Form("{0} != nil", emitter.COMPARISON)}
    type_names: ClassVar[Mapping[DataType | type[DataType], str]] = {
        types.BOOLEAN: "bool",
        types.INTEGER: "int64",
        types.NUMBER: "float64",
        types.TEXT: "string",
        types.DATE: "Date",
        types.TIME: "TimeOfDay",
        types.DATETIME: "DateTime",
        types.NULL_TYPE: "any",
        ir.ANY: "any",
        ir.RECORD: "map[string]any",
        ir.STEP: "*Step",
        nodes.STEPS: "map[string]*Step",
        nodes.INDEX: "int",
        nodes.VOID: "",
        ir.NullableType: "Optional[{0}]",
        ir.SequenceType: "[]{0}",
        ir.BufferType: "[]{0}",
        ir.GroupsType: "groups[{1}, {0}]",
        nodes.IndexType: "map[{0}]int",
    }
    style = NamingStyle(
        private_type=to_lower_camel_case, field=_to_field_name, has_global_members=True
    )
    keywords = frozenset({*KEYWORDS, *_API_NAMES, *(path.rpartition("/")[2] for path in PACKAGES)})
    helpers_template = "helpers.go.j2"
    helper_name = re.compile(r"^(?:type |func (?:\(\w+ \*?)?)(\w+)", re.MULTILINE)
    indent, terminator = "\t", ""
    temporal_pattern = "New{0}({1})"
    infinities = "math.Inf(-1)", "math.Inf(1)"
    format_text = staticmethod(format_text)
    _depth = 1
    """gofmt's count of how deeply an expression is nested, by which it spaces operators."""

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self.enum_tables = self.allocate_enum_helpers("{} table")

    @contextmanager
    def _enter_depth(self, depth: int) -> Iterator[None]:
        outer, self._depth = self._depth, depth
        yield
        self._depth = outer

    def format_arguments(self, arguments: Sequence[ir.Expression]) -> str:
        with self._enter_depth(self._depth + (len(arguments) > 1)):
            return super().format_arguments(arguments)

    def format_form_operand(self, node: ir.Apply, index: int, preceding: str) -> Code:
        is_nested = preceding.endswith("[") or node.operator in _CALLS_WITH_MORE_ARGUMENTS
        is_statement = node.operator is Operation.IS_REFUSED
        with self._enter_depth(1 if is_statement else self._depth + is_nested):
            return self.format_code(node.operands[index])

    def format_apply(self, node: ir.Apply) -> Code:
        match node:
            case ir.Apply(type, Intrinsic.LIST, items):
                with self._enter_depth(1):
                    texts = ", ".join(map(self.format_expression, items))
                return Code(f"{self.format_type(type)}{{{texts}}}")
            case ir.Apply(ir.EnumType() as enum, Primitive.TEXT_TO_ENUM):
                return self.format_form(f"{self.enum_tables[enum]}.values[{{0}}]", node)
            case ir.Apply(_, Primitive.WRAP, [value]) if (
                not isinstance(value, ir.Literal) or value.type is not types.INTEGER
            ):
                return self.format_form("Some({0})", node)
            case ir.Apply(_, Intrinsic.NOT, [ir.Apply(_, operator)]) if (
                operator in emitter.INFIX_OPERATORS
            ):
                with self._enter_depth(
                    self._depth if operator in {"==", "!="} else max(self._depth - 1, 1)
                ):
                    return super().format_apply(node)
        return super().format_apply(node)

    def format_infix(self, node: ir.Apply, symbol: str, precedence: int) -> Code:
        """Space an operator as gofmt does. A conversion keeps a product from being fused."""
        depth, texts = self._depth, []
        for index, operand in enumerate(node.operands):
            own, is_left = _get_precedence(operand), not index and precedence > emitter.COMPARISON
            is_enclosed = own < (precedence if is_left else max(precedence + 1, emitter.COMPARISON))
            nested = depth + (1 if index or own != precedence else 0)
            self._depth = max(nested - 1, 1) if is_enclosed else nested
            text = self.format_expression(operand)
            texts.append(f"({text})" if is_enclosed else text)
        self._depth = depth
        is_spaced = precedence <= emitter.COMPARISON or depth == 1
        text = (f" {symbol} " if is_spaced else symbol).join(texts)
        return Code(f"float64({text})") if _is_product(node) else Code(text, precedence)

    def format_value(self, value: Any, type: DataType) -> str:
        if value is None:
            return f"{self.format_type(type)}{{}}" if isinstance(type, ir.NullableType) else "nil"
        return super().format_value(value, type)

    def format_struct(self, struct: ir.StructType, values: Sequence[ir.Expression]) -> str:
        with self._enter_depth(1):
            pairs = zip(self.names.members[struct].values(), values, strict=True)
            fields = [f"{name}: {self.format_expression(value)}" for name, value in pairs]
        return f"{self.format_type(struct)}{{{', '.join(fields)}}}"

    def format_lazy_constant(self, identifier: str) -> str:
        return f"{identifier}()"

    def format_branch(self, keyword: str, condition: ir.Expression | None) -> Sequence[str]:
        test = f" {self.format_expression(condition)}" if condition else ""
        return [f"{'for' if keyword == 'while' else keyword}{test} {{"]

    def format_for_each(self, loop: ir.ForEach) -> Sequence[str]:
        names = (
            self.names.variables[x] if x and x in self.read_variables else "_"
            for x in (loop.index, loop.variable)
        )
        bound = f"{', '.join(names).removesuffix(', _')} := ".removeprefix("_ := ")
        return [f"for {bound}range {self.format_expression(loop.items)} {{"]

    def format_statement(self, statement: ir.Statement) -> str:
        names, format_expression = self.names.variables, self.format_expression
        match statement:
            case ir.Declare(
                [ir.Variable() as variable], ir.Literal(_, None) | ir.Apply(_, Primitive.DEFAULT)
            ):
                return f"var {self.format_parameter(variable)}"
            case ir.Declare([ir.Variable() as variable], ir.Literal(types.IntegerType(), value)):
                return f"{names[variable]} := int64({value})"
            case ir.Declare([ir.Variable() as variable], value):
                return f"{names[variable]} := {format_expression(value)}"
            case ir.Append(buffer, value):
                return f"{names[buffer]} = append({self.format_arguments([buffer, value])})"
            case ir.Raise(error):
                return f"panic({format_expression(error)})"
        return super().format_statement(statement)

    def format_parameter(self, variable: ir.Variable) -> str:
        return f"{self.names.variables[variable]} {self.format_type(variable.type)}"

    def format_signature(self, function: ir.Function) -> Sequence[str]:
        name = self.names.functions[function.name]
        parameters = map(self.format_parameter, function.parameters)
        signature = f"func {name}({', '.join(parameters)}) {self.format_type(function.return_type)}"
        return [*self.format_doc(function.doc), f"{signature.rstrip()} {{"]

    def format_comment(self, text: str) -> str:
        return f"// {' '.join(escape_controls(text).split())}"

    def format_doc(self, paragraphs: Sequence[str]) -> list[str]:
        """Return a comment in which no tool finds a heading, a link, a quote or a constraint."""
        lines: list[str] = []
        for paragraph in paragraphs:
            text = re.sub(
                r"(['`])(?=\1)", r"\1 ", " ".join(map(escape_controls, paragraph.split()))
            )
            wrapped = textwrap.wrap(text, 96, break_long_words=False, break_on_hyphens=False)
            lines.append("//")
            for line in wrapped:
                is_markup = line.startswith(("#", "[", "+build"))
                lines.append(f"// : {line}" if is_markup else f"// {line}")
        return lines[1:]

    # For the template

    def format_constant(self, constant: nodes.Constant) -> str:
        name, value = self.names.variables[constant.variable], constant.value
        text = self.format_expression(value)
        if has_operator(value, Intrinsic.LIST) and len(text) > self.max_width:
            items = (f"\t{self.format_expression(item)}," for item in value.operands)
            text = "\n".join([f"{self.format_type(value.type)}{{", *items, "}"])
        if not constant.is_lazy:
            return f"var {name} = {text}"
        body = f"return {text}".replace("\n", "\n\t")
        return (
            f"var {name} = sync.OnceValue(func() {self.format_type(value.type)} {{\n\t{body}\n}})"
        )

    def format_shortcut(self, function: ir.Function) -> tuple[str, str]:
        """Return the condition of the `If` in `function`, and its outcome, for `Decide`."""
        self.names.variables[function.parameters[0]] = "input"
        match function.body:
            case [ir.If(condition, [ir.Return(value)])]:
                return self.format_expression(condition), self.format_expression(value)
        return "", ""

    def format_fields(self, struct: ir.StructType) -> Iterator[str]:
        names = self.names.members[struct]
        width = max(map(len, names.values()), default=0)
        return (f"\t{names[x.name]:{width}} {self.format_type(x.type)}" for x in struct.fields)


def _is_product(node: ir.Apply) -> bool:
    """Return whether `node` multiplies doubles, as Go makes a division by a power of two do."""
    match node:
        case ir.Apply(_, Intrinsic.DIVIDE, [_, ir.Literal(_, divisor)]):
            return abs(frexp(float(divisor))[0]) == 0.5
    return node.operator is Intrinsic.MULTIPLY and node.type is types.NUMBER


def _get_precedence(node: ir.Expression) -> int:
    """Return the precedence that `node` is printed with. A negation may be a comparison."""
    match node:
        case ir.Apply(_, Intrinsic.NOT | Intrinsic.IS_BLANK):
            return emitter.COMPARISON
        case ir.Apply(_, operator) if operator in emitter.INFIX_OPERATORS and not _is_product(node):
            return emitter.INFIX_OPERATORS[operator][1]
    return emitter.PRIMARY
