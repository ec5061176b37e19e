"""JavaScript syntax, with JSDoc types. Dates and times are ISO text, which sorts as they do."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from rulegen.backend import ir
from rulegen.backend.emitter import Emitter
from rulegen.backend.ir import Operation
from rulegen.backend.javascript.forms import (
    ARRAY_TYPES,
    FORMS,
    NEGATED_FORMS,
    TYPE_NAMES,
    TYPED_FORMS,
)
from rulegen.backend.javascript.literals import (
    format_comment,
    format_key,
    format_literal,
    format_type_key,
)
from rulegen.backend.pretty_printer import (
    INDENT,
    BracketDoc,
    Doc,
    InfixDoc,
    add_prefix,
    add_suffix,
    fill,
    format_inline,
    format_operand,
    join_operands,
    wrap,
)
from rulegen.datatypes import types
from rulegen.datatypes.types import DataType
from rulegen.expr.ir import Intrinsic
from rulegen.model import Rule

_MAX_COMPARED_MEMBERS, _MAX_SCANNED_MEMBERS = 2, 12
_INHERITED_KEY = re.compile(
    r"__\w+__|constructor|hasOwnProperty|isPrototypeOf|propertyIsEnumerable|to(Locale)?String|valueOf"
)
_DIRECT_READS: Mapping[ir.Operator, str] = {
    Operation.READ_COLUMN: "requireColumn({0}, {1})",
    Operation.READ_FIELD: "{0} ?? null",
    Operation.HAS_COLUMN: "{0} !== undefined",
}
"""For a key that no object inherits. An engine caches a property's offset where it is named."""
_WRONG_TYPE_TESTS: Mapping[DataType, str] = {
    types.NUMBER: 'typeof {0} !== "number"',
    types.INTEGER: "!Number.isInteger({0})",
    types.BOOLEAN: 'typeof {0} !== "boolean"',
    types.TEXT: 'typeof {0} !== "string"',
    ir.RECORD: "!isRecord({0})",
}


class JavaScriptEmitter(Emitter):
    forms = FORMS
    typed_forms = TYPED_FORMS
    negated_forms = NEGATED_FORMS
    type_names = TYPE_NAMES
    block_end = "}"

    def format_type(self, data_type: DataType) -> str:
        if isinstance(data_type, ir.MapType) and _holds_steps(data_type):
            return f"Record<string, {self.format_type(data_type.item_type)}>"
        return super().format_type(data_type)

    def format_expression(self, expression: ir.Expression) -> Doc:
        match expression:
            case ir.Apply(type, Operation.MAKE_MAP) if _holds_steps(type):
                return f"/** @type {{{self.format_type(type)}}} */ ({{}})"
            case ir.Apply(_, operator, [ir.Variable(_, name), ir.Literal(_, key)]) if (
                operator in _DIRECT_READS and not _INHERITED_KEY.fullmatch(key)
            ):
                read = _DIRECT_READS[operator].format(
                    name + _format_member(key), format_literal(key)
                )
                return read if operator is Operation.READ_COLUMN else InfixDoc("", [read])
            case ir.Apply(_, Intrinsic.NOT, [ir.InRange() | ir.InSet() as test]):
                return f"!({format_inline(self.format_expression(test))})"
            case ir.Apply(_, Intrinsic.LENGTH, [text]) if not isinstance(
                ir.strip_nullable(text.type), ARRAY_TYPES
            ):
                self.used.add("toCodePoints")
        return super().format_expression(expression)

    def format_declared_type(self, type: ir.EnumType | ir.StructType) -> str:
        if isinstance(type, ir.EnumType):
            is_text = type.is_open or not type.is_listed
            return "string" if is_text else " | ".join(map(format_literal, type.values))
        is_input, fields = isinstance(type, ir.MappingType), []
        format_type = self.format_input_type if is_input else self.format_type
        for field in type.fields:
            mark = "?" if is_input and isinstance(field.type, ir.NullableType) else ""
            fields.append(f"{format_type_key(field.name)}{mark}: {format_type(field.type)}")
        if is_input:
            fields.append("[other: string]: any")
        return f"{{{', '.join(fields)}}}"

    def format_input_type(self, type: DataType) -> str:
        """Return the type of a value that is only read, so that a readonly array fits it."""
        match type:
            case ir.SequenceType(item_type):
                return f"ReadonlyArray<{self.format_input_type(item_type)}>"
            case ir.NullableType(item_type):
                return self.type_names[ir.NullableType].format(self.format_input_type(item_type))
        return self.format_type(type)

    def format_value(self, value: Any, type: DataType) -> str:
        return format_literal(value)

    def format_entries(self, entries: Sequence[Any]) -> Doc:
        return BracketDoc("[", [*map(format_literal, entries)], "]")

    def format_struct(self, type: ir.StructType, values: Sequence[Doc]) -> Doc:
        return self.format_object([field.name for field in type.fields], values)

    def format_object(self, keys: Sequence[str], values: Sequence[Doc]) -> Doc:
        pairs = zip(keys, values, strict=True)
        return BracketDoc("{", [add_prefix(f"{format_key(k)}: ", x) for k, x in pairs], "}")

    def format_field(self, field: ir.Field) -> str:
        return _format_member(field.name)

    def format_comprehension(self, loop: ir.Comprehension) -> Doc:
        entries = self._format_entries_of(loop)
        if loop.condition:
            entries = self._format_method(entries, "filter", loop, loop.condition)
        if [loop.body] == [*loop.variables]:
            return entries
        return self._format_method(entries, "map", loop, loop.body)

    def format_quantifier(self, loop: ir.Quantifier) -> Doc:
        method = "every" if loop.is_universal else "some"
        return self._format_method(self._format_entries_of(loop), method, loop, loop.body)

    def format_count(self, loop: ir.Count) -> Doc:
        passing = self._format_method(self._format_entries_of(loop), "filter", loop, loop.body)
        return add_suffix(passing, ".length")

    def _format_entries_of(self, loop: ir.Loop) -> Doc:
        """Return the array of what `loop` binds at each index."""
        lists = [*map(self.format_expression, loop.lists)]
        if len(lists) == 1:
            return lists[0]
        self.used.add("ZIP")
        return BracketDoc("_zip(", lists, ")")

    def _format_method(self, entries: Doc, method: str, loop: ir.Loop, body: ir.Expression) -> Doc:
        """Return a call of `method` on `entries`, with the function from an entry to `body`."""
        names = ", ".join(variable.name for variable in loop.variables)
        if [variable.type for variable in loop.variables] == [ir.ANY]:  # Its array may be untyped.
            names = f"/** @type {{any}} */ {names}"
        arrow = f"([{names}]) => " if loop.variables[1:] else f"({names}) => "
        result = self.format_expression(body)
        if format_inline(result).startswith("{"):  # It would be taken for a block.
            result = add_suffix(add_prefix("(", result), ")")
        return BracketDoc(f"{format_operand(entries)}.{method}(", [add_prefix(arrow, result)], ")")

    def format_interpolation(self, parts: Sequence[str | ir.Expression]) -> str:
        texts = (
            re.sub(r"[`$]", r"\\\g<0>", format_literal(part)[1:-1])
            if isinstance(part, str)
            else f"${{{format_inline(self.format_expression(part))}}}"
            for part in parts
        )
        return f"`{''.join(texts)}`"

    def format_set_test(self, test: ir.InSet) -> Doc:
        name, members = test.subject.name, [format_literal(member) for member in test.members]
        if len(members) <= _MAX_COMPARED_MEMBERS:
            connective, operator = ("&&", "!==") if test.is_negated else ("||", "===")
            return join_operands(connective, [f"{name} {operator} {member}" for member in members])
        sign = "!" if test.is_negated else ""
        if len(members) <= _MAX_SCANNED_MEMBERS:
            return BracketDoc(f"{sign}[", members, f"].includes({name})")
        constant = f"GROUP_{len(self.constants) + 1}"
        self.constants[constant] = BracketDoc("new Set([", members, "])")
        return f"{sign}{constant}.has({name})"

    def format_range_test(self, test: ir.InRange) -> Doc:
        comparisons = [
            f"{test.subject.name} {'===' if operator == '==' else operator} {format_literal(value)}"
            for operator, value in test.limits
        ]
        return join_operands("&&", comparisons)

    def format_signature(self, function: ir.Function) -> str:
        lines = [format_comment(paragraph).removeprefix("// ") for paragraph in function.doc]
        for parameter in function.parameters:
            type = self.format_type(
                _erase_nulls(parameter.type, parameter.name in function.narrowed)
            )
            lines.append(f"@param {{{type}}} {parameter.name}")
        lines.append(f"@returns {{{self.format_type(function.return_type)}}}")
        names = [parameter.name for parameter in function.parameters]
        signature = wrap(BracketDoc(f"function {function.name}(", names, ")"), after=" {")
        return "\n".join(["/**", *(f" * {line}" for line in lines), " */", signature])

    def format_statement(self, statement: ir.Statement, depth: int) -> str:
        comment = ""
        match statement:
            case ir.If(condition, _, is_chained):
                prefix = "} else if (" if is_chained else "if ("
                return wrap(self.format_expression(condition), depth, prefix, ") {", enclosed=True)
            case ir.ForEach(variable, items, _, ir.Variable() as index):
                prefix = f"for (let [{index.name}, {variable.name}] of "
                return wrap(self.format_expression(items), depth, prefix, ".entries()) {")
            case ir.Append(buffer, item):
                prefix, value = "", ir.Call(buffer.type, f"{buffer.name}.push", [item])
            case ir.ForEach(variable, items):
                prefix = f"for (const {variable.name} of "
                return wrap(self.format_expression(items), depth, prefix, ") {")
            case ir.Return(value, comment):
                prefix = "return "
            case ir.Raise(value):
                prefix = "throw "
            case ir.Validate(variable, ir.Call(_, _, [_, _]) as value, [type, *_]) if (
                type in _WRONG_TYPE_TESTS
            ):
                guard = wrap(self._format_guard(statement), depth, "if (", ") {", enclosed=True)
                call = wrap(self.format_expression(value), depth + 1, f"{variable.name} = ", ";")
                return f"{guard}\n{call}\n{INDENT * depth}}}"
            case ir.Assign(variable, value):
                prefix = f"{variable.name} = "
            case ir.Declare([None], value):
                prefix = ""
            case ir.Declare(variables, value, is_mutable):
                names = ", ".join(variable.name if variable else "" for variable in variables)
                keyword = "let" if is_mutable else "const"
                prefix = f"{keyword} [{names}] = " if variables[1:] else f"{keyword} {names} = "
                if statement.is_narrowed and (type := _erase_nulls(value.type, True)) != value.type:
                    prefix = f"/** @type {{{self.format_type(type)}}} */ {prefix}"
            case ir.Store(map, "__proto__", item) if _holds_steps(map.type):
                entry = self.format_object(["__proto__"], [self.format_expression(item)])
                descriptors = BracketDoc("Object.getOwnPropertyDescriptors(", [entry], ")")
                definition = BracketDoc("Object.defineProperties(", [map.name, descriptors], ")")
                return wrap(definition, depth, "", ";")
            case ir.Store(map, key, value) if _holds_steps(map.type):
                prefix = f"{map.name}{_format_member(key)} = "
            case ir.Store(map, key, item, comment):
                prefix, arguments = "", [ir.Literal(types.TEXT, key), item]
                value = ir.Call(map.type, f"{map.name}.add", arguments)
        line = wrap(self.format_expression(value), depth, prefix, ";")
        return f"{line} {format_comment(comment)}" if comment else line

    def _format_guard(self, statement: ir.Validate) -> Doc:
        """Return the test that an item needs its check, whose path takes long to format."""
        name, native_types = statement.variable.name, statement.native_types
        type_test = _WRONG_TYPE_TESTS[types.NUMBER if native_types[1:] else native_types[0]]
        violations = (ir.make_test(Intrinsic.NOT, test) for test in statement.constraints)
        fault = join_operands(
            "||", [type_test.format(name), *map(self.format_expression, violations)]
        )
        return (
            join_operands("&&", [f"{name} !== null", fault]) if statement.is_null_valid else fault
        )

    # For the template

    def format_constant(self, name: str, value: Doc) -> str:
        return wrap(value, 0, f"const {name} = ", ";")

    def format_value_set(self, enum: ir.EnumType) -> Doc:
        return BracketDoc("new Set([", [format_literal(value) for value in enum.values], "])")

    def format_entry(self, key: ir.Expression, value: ir.Expression) -> str:
        entry = BracketDoc("[", [*map(self.format_expression, (key, value))], "]")
        return fill(entry, 1, "", ",")

    def format_row(self, type: ir.StructType, values: Sequence[object]) -> str:
        """Return an item of a constant table."""
        fields = [
            self.format_entries(x) if isinstance(x, list) else format_literal(x) for x in values
        ]
        return fill(self.format_struct(type, fields), 1, "", ",")

    def format_rule(self, rule: Rule, outcome: ir.Expression | None) -> str:
        """Return an item of `RULES` if there is an `outcome`, or else an entry of a decision's."""
        arguments = [format_literal(rule.id), self.format_expression(outcome)] if outcome else []
        arguments.append(BracketDoc("[", [format_literal(t) for t in rule.condition_texts], "]"))
        if evidence := [f"{key}: {format_literal(value)}" for key, value in rule.evidence.items()]:
            arguments.append(BracketDoc("{", evidence, "}"))
        call = BracketDoc("makeRule(", arguments, ")")
        return fill(call, 1, "", ",") if outcome else fill(call, 2, f"{format_key(rule.id)}: ", ",")

    format_inline = staticmethod(format_inline)
    format_comment = staticmethod(format_comment)
    format_literal = staticmethod(format_literal)
    format_key = staticmethod(format_key)
    format_type_key = staticmethod(format_type_key)


def _format_member(name: str) -> str:
    """Return what follows an object to read its property `name`."""
    key = format_type_key(name)
    return f"[{key}]" if key.startswith('"') else f".{key}"


def _holds_steps(type: DataType) -> bool:
    """Return whether `type` maps decisions to steps, and so is a plain object and not `Hits`."""
    return ir.get_item_type(ir.strip_nullable(type)) in {ir.STEP, ir.JSON}


def _erase_nulls(type: DataType, is_narrowed: bool) -> DataType:
    """Return `type` with `ANY` wherever a type checker could not rule out null."""
    is_dynamic = is_narrowed and isinstance(type, ir.NullableType)
    return ir.ANY if is_dynamic else ir.erase_nullable_items(type)
