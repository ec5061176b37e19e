"""The statements and declarations of Python, for version 3.9 and later."""

from collections.abc import Sequence
from itertools import groupby

from rulegen.backend import ir
from rulegen.backend.ir import Operation
from rulegen.backend.ir.builders import has_operator
from rulegen.backend.pretty_printer import (
    INDENT,
    WIDTH,
    BracketDoc,
    Doc,
    fill,
    format_inline,
    join_operands,
    wrap,
)
from rulegen.backend.python.expressions import PythonExpressionEmitter
from rulegen.backend.python.literals import (
    build_tuple,
    escape_docstring,
    format_comment,
    format_docstring,
    format_literal,
    format_long_tuple,
    format_text,
)
from rulegen.datatypes import types
from rulegen.expr.ir import OPPOSITES, Intrinsic
from rulegen.model import Rule
from rulegen.model.names import make_identifier
from rulegen.text import measure_width

_CLASS_NAMES = {
    types.DATE: "_DATE",
    types.TIME: "_TIME",
    types.DATETIME: "_DATETIME",
    ir.RECORD: "dict",
    ir.SequenceType(ir.ANY): "list",
}
"""The class that the guard of an input tests for, where that is not the name of its type."""


class PythonEmitter(PythonExpressionEmitter):
    def format_signature(self, function: ir.Function, *, is_public: bool = False) -> str:
        """Return the `def` and the docstring. If `is_public`, the parameters are keywords."""
        parameters = ["*"] if is_public and function.parameters else []
        for parameter in function.parameters:
            match parameter.type:
                case ir.ANY if is_public:
                    annotation = "object = None"
                case ir.NullableType() if parameter.name in function.narrowed:
                    annotation = self._format_erased(ir.ANY)
                case ir.SequenceType() if not is_public:
                    annotation = self._format_erased(parameter.type)
                case _:
                    annotation = self.format_type(parameter.type)
            parameters.append(f"{parameter.name}: {annotation}")
        signature = BracketDoc(f"def {function.name}(", parameters, ")")
        return_type = self._build_annotation(function.return_type)
        line = wrap(signature, after=f" -> {format_inline(return_type)}:")
        *lines, last = line.split("\n")
        if measure_width(last) > WIDTH and lines:
            line = "\n".join([*lines, wrap(return_type, 0, ") -> ", ":")])
        return f"{line}\n{format_docstring(function.doc)}" if function.doc else line

    def format_block(self, statements: Sequence[ir.Statement], depth: int) -> str:
        if depth == 1:  # Only a loop reads enough fields for the longer code to pay.
            return super().format_block(statements, depth)
        blocks = []
        for is_read, group in groupby(statements, _reads_required_field):
            run = [*group]
            is_long = is_read and len(run) > 1
            blocks.append(
                self._format_reads(run, depth) if is_long else super().format_block(run, depth)
            )
        return "\n".join(blocks)

    def _format_reads(self, reads: Sequence[ir.Statement], depth: int) -> str:
        """Return `reads` as subscripts, and as they are for a record that lacks a key."""
        margin, subscripts = INDENT * depth, []
        for read in reads:
            assert isinstance(read, ir.Declare) and isinstance(read.value, ir.Apply)
            value = ir.Apply(ir.ANY, Operation.READ_COLUMN, read.value.operands)
            subscripts.append(ir.Declare(read.variables, value))
        return "\n".join(
            [
                f"{margin}try:  # A subscript takes less time than `get`.",
                super().format_block(subscripts, depth + 1),
                f"{margin}except KeyError:",
                super().format_block(reads, depth + 1),
            ]
        )

    def format_statement(self, statement: ir.Statement, depth: int) -> str:
        match statement:
            case ir.If(condition, _, is_chained):
                keyword = "elif " if is_chained else "if "
                return wrap(self.format_expression(condition), depth, keyword, ":")
            case ir.Return(value, comment):
                return self._format_commented("return ", value, comment, depth)
            case ir.Store(map, key, value, comment):
                prefix = f"{map.name}[{format_literal(key)}] = "
                return self._format_commented(prefix, value, comment, depth)
            case ir.Validate(variable, value):
                call = wrap(self.format_expression(value), depth + 1, f"{variable.name} = ")
                return f"{wrap(self._format_guard(statement), depth, 'if ', ':')}\n{call}"
            case ir.Assign(variable, value):
                prefix = f"{variable.name} = "
            case ir.Declare([ir.Variable(type, name)], value) if _needs_annotation(statement):
                prefix = f"{name}: {self._format_erased(type)} = "
            case ir.Declare([ir.Variable(ir.NullableType(), name)], value, is_narrowed=True):
                prefix = f"{name}: {self._format_erased(ir.ANY)} = "
            case ir.Declare([ir.Variable(type, name)], value, is_narrowed=True) if (
                ir.erase_nullable_items(type) != type
            ):
                prefix = f"{name}: {self._format_erased(type)} = "
            case ir.Declare([None], value):
                prefix = ""
            case ir.Declare(variables, value):
                names = [variable.name if variable else "_" for variable in variables]
                prefix = f"{', '.join(names)} = "
                opening = f"{INDENT * depth}{prefix}{getattr(value, 'function', '')}("
                if names[2:] and measure_width(opening) > WIDTH:
                    call = format_inline(self.format_expression(value))
                    return wrap(BracketDoc("(", names, ")"), depth, after=f" = {call}")
            case ir.Append(buffer, item):
                prefix, value = "", ir.Call(buffer.type, f"{buffer.name}.append", [item])
            case ir.ForEach(variable, items, _, ir.Variable() as index):
                entries = BracketDoc("enumerate(", [self.format_expression(items)], ")")
                return wrap(entries, depth, f"for {index.name}, {variable.name} in ", ":")
            case ir.ForEach(variable, items):
                return wrap(self.format_expression(items), depth, f"for {variable.name} in ", ":")
            case ir.Raise(value):
                prefix = "raise "
        return wrap(self.format_expression(value), depth, prefix)

    def _format_commented(self, prefix: str, value: ir.Expression, comment: str, depth: int) -> str:
        doc, margin = self.format_expression(value), INDENT * depth
        if isinstance(doc, BracketDoc) and has_operator(value, Operation.MAKE_TUPLE):
            # One that fits needs no parentheses.
            bare = ", ".join(map(format_inline, doc.items))
            doc = bare if len((margin + prefix + bare).encode()) <= WIDTH else doc
        line = wrap(doc, depth, prefix)
        if not comment:
            return line
        # A formatter would wrap the line if the comment made it too long.
        comment = format_comment(comment)
        beside = f"{line}  {comment}"
        return beside if len(beside.encode()) <= WIDTH else f"{margin}{comment}\n{line}"

    def _format_guard(self, statement: ir.Validate) -> Doc:
        """Return the test that an input needs its check, which takes far longer than the test."""
        name, native_types = statement.variable.name, statement.native_types
        is_nullable = statement.is_null_valid
        required: list[Doc] = [f"{name} is not None"] if is_nullable else []
        if native_types == [types.INTEGER, types.NUMBER]:
            required.append(f"type({name}) is not int")
            native_types = [types.NUMBER]
        first, *others = (_CLASS_NAMES.get(t) or self.type_names[t] for t in native_types)
        faults: list[Doc] = [f"type({name}) is not {first}"]
        if others:
            faults = [f"not (type({name}) is {first} or type({name}) is {others[0]})"]
        if types.TIME in native_types or types.DATETIME in native_types:
            faults += [f"{name}.microsecond", f"{name}.tzinfo"]
        operators = (getattr(test, "operator", None) for test in statement.constraints)
        is_nan_caught = types.NUMBER not in native_types or Operation.IS_SHORT_DECIMAL in operators
        for constraint in statement.constraints:
            if isinstance(constraint, ir.InRange) and is_nan_caught:
                # Two comparisons take less time than one that is chained.
                for symbol, value in constraint.limits:
                    limit = self._format_limit(value, constraint.limit_type)
                    faults.append(f"{name} {OPPOSITES[symbol]} {limit}")
            elif has_operator(constraint, Intrinsic.NOT):
                faults.append(self.format_expression(constraint.operands[0]))
            else:
                fault = self.format_expression(ir.make_test(Intrinsic.NOT, constraint))
                faults.append(format_inline(fault))
        return join_operands("and", [*required, join_operands("or", faults)])

    # For the template

    def format_enum(self, enum: ir.EnumType) -> str:
        if not enum.is_listed:
            return f"{enum.identifier} = str"
        values = BracketDoc("Literal[", [format_literal(value) for value in enum.values], "]")
        return wrap(values, before=f"{enum.identifier} = ")

    def format_value_set(self, enum: ir.EnumType) -> str:
        if enum.is_listed:
            return f"frozenset(get_args({enum.identifier}))"
        return f"frozenset({format_long_tuple(enum.values)})  # fmt: skip"

    def format_mapping(self, mapping: ir.MappingType) -> str:
        """Return the TypedDict of `mapping`. Python 3.9 cannot make single keys optional."""
        name, fields = mapping.identifier, mapping.fields
        is_partial = any(isinstance(field.type, ir.NullableType) for field in fields)
        options = ["total=False"] if is_partial else []
        annotations = {field.name: self.format_type(field.type) for field in fields}
        if all(make_identifier(key) == key for key in annotations):
            lines = [f"{key}: {annotation}" for key, annotation in annotations.items()] or ["pass"]
            header = f"class {name}({', '.join(['TypedDict', *options])}):"
            return f"\n{INDENT}".join([header, *lines])
        entries = [f"{format_text(key)}: {format_text(text)}" for key, text in annotations.items()]
        arguments: list[Doc] = [format_text(name), BracketDoc("{", entries, "}"), *options]
        return wrap(BracketDoc("TypedDict(", arguments, ")"), 0, f"{name} = ") + "  # noqa: UP013"

    def format_entry(self, key: ir.Expression, value: ir.Expression) -> str:
        prefix = f"{format_inline(self.format_expression(key))}: "
        return fill(self.format_expression(value), 1, prefix, ",")

    def format_row(self, class_name: str, values: Sequence[object]) -> str:
        """Return an item of a constant table. Each list in `values` becomes a tuple."""
        arguments = [
            build_tuple([*map(format_literal, x)]) if isinstance(x, list) else format_literal(x)
            for x in values
        ]
        return fill(BracketDoc(f"{class_name}(", arguments, ")"), 1, "", ",")

    def format_rule(self, rule: Rule, outcome: ir.Expression | None) -> str:
        """Return an entry of `RULES`: an explanation if there is an `outcome`, or else a Rule."""
        rule_id = format_literal(rule.id)
        arguments = [self.format_expression(outcome), rule_id] if outcome else []
        arguments.append(build_tuple([*map(format_text, rule.condition_texts)]))
        arguments += (f"{k}={self.format_value(v, ir.ANY)}" for k, v in rule.evidence.items())
        call = BracketDoc("_explain(" if outcome else "Rule(", arguments, ")")
        return fill(call, 1, f"{rule_id}: ", ",")

    format_literal = staticmethod(format_literal)
    escape_docstring = staticmethod(escape_docstring)


def _reads_required_field(statement: ir.Statement) -> bool:
    match statement:
        case ir.Declare([ir.Variable(type)], ir.Apply(_, Operation.READ_FIELD)):
            return type is not ir.ANY and not isinstance(type, ir.NullableType)
    return False


def _needs_annotation(declaration: ir.Declare) -> bool:
    """Return whether a type checker could not infer the variable's type from its value."""
    value = declaration.value
    return isinstance(value, ir.Literal) or (isinstance(value, ir.Apply) and not value.operands)
