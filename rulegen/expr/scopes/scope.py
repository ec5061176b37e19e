"""The names that a policy's formulas can use, and the compilation of formula text to the IR."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from functools import cache
from typing import Self

from msgspec.structs import replace

from rulegen.datatypes.attribute import Attribute
from rulegen.datatypes.regions import Region
from rulegen.datatypes.shapes import ListShape, RecordShape, Shape, iter_columns, iter_shapes
from rulegen.datatypes.types import BOOLEAN, INTEGER, NULL_TYPE
from rulegen.expr.comparison import Comparison, build_comparison, lower_region
from rulegen.expr.errors import FormulaError
from rulegen.expr.interpreter import evaluate_constant
from rulegen.expr.ir import IrExpression
from rulegen.expr.library.builtins import PROPERTIES
from rulegen.expr.library.calendars import (
    list_calendars,
    make_calendar_constant,
    refuse_calendar_values,
)
from rulegen.expr.library.numeric import round_number
from rulegen.expr.lists import columns, values
from rulegen.expr.lists.aggregates import build_scalar_list
from rulegen.expr.lists.mentions import Mention, list_unread_names
from rulegen.expr.lowering import Lowering, check_term_sizes
from rulegen.expr.parsing.lexer import FormulaLexer
from rulegen.expr.parsing.parser import parse
from rulegen.expr.parsing.syntax import AstNode, expand_cell, split_path
from rulegen.expr.scopes.environment import Environment, add_field
from rulegen.expr.scopes.functions import UserFunction
from rulegen.expr.scopes.iteration import Iteration
from rulegen.expr.scopes.outline import NameResolver, Outline, References
from rulegen.expr.sharing import finish_term
from rulegen.expr.typed_ast import POSITIVE, Formula, StaticType, TypedExpression
lazy from rulegen.expr.scopes.item_scope import enter_list


class Scope(Environment):
    """A symbol table. It has every name from the start, and `add` gives each its type."""

    source = ""
    """In the scope of an item, the path of its list."""

    def __init__(self, names: Iterable[str], outline: Outline | None = None) -> None:
        super().__init__()
        self.loops: dict[str, str] = {}
        """The path of the list of each `for_each` decision that has a type."""
        names, outline = [*names], outline or Outline()
        calendars = {name: x for name, x in outline.calendars.items() if name not in names}
        self.constants |= {name: make_calendar_constant(x) for name, x in calendars.items()}
        self._set_names([*names, *calendars], replace(outline, calendars=calendars))

    def _set_names(self, names: Iterable[str], outline: Outline) -> None:
        shapes = (*iter_shapes(shape) for shape in outline.shapes.values())
        fields = (*(*x.fields for x in shapes if isinstance(x, RecordShape)), *outline.loops)
        lexer = FormulaLexer(names, fields, outline.functions, in_function=outline.is_function)
        self.outline, self.lexer = outline, lexer

        @cache
        def get_lexer(path: str) -> FormulaLexer:
            all_names = [*lexer.names, *resolver.list_item_names(path)]
            return FormulaLexer(all_names, fields, outline.functions) if path else lexer

        @cache
        def parse_text(path: str, text: str, column: str | None) -> AstNode:
            tokens = get_lexer(path).tokenize(text, column)
            return parse(tokens, "formula" if column is None else "cell")

        self.resolver = resolver = NameResolver(lexer.names, outline, parse_text)
        self.get_lexer, self._parse_text = get_lexer, parse_text

    def copy(self, more_names: Iterable[str] = ()) -> Self:
        """Return a scope with the same names and `more_names`, and with its own types."""
        scope = copy(self)
        for table in ("attributes", "types", "shapes", "functions", "constants", "loops"):
            setattr(scope, table, dict(getattr(self, table)))
        if added := [name for name in more_names if name not in self.lexer.names]:
            scope._set_names([*self.lexer.names, *added], self.outline)
        return scope

    # Adding types

    def add(self, attribute: Attribute, kind: StaticType | None = None) -> None:
        self.attributes[attribute.name] = attribute
        self.types[attribute.name] = kind or StaticType.from_attribute(attribute)

    def add_input(
        self, shape: RecordShape | ListShape, attributes: Mapping[str, Attribute]
    ) -> None:
        """Add an input that is a record or a list. `attributes` has each scalar, by its path."""
        self.shapes[shape.name] = shape
        for name, lists, is_position in iter_columns(shape):
            if is_position:
                self.types[name] = StaticType(INTEGER, sign=POSITIVE, bound=lists[-1].max_items)
            else:
                self.add(attributes[name])
            self.types[name] = replace(self.types[name], depth=len(lists))
        if shape.name not in self.outline.shapes:
            shapes = {**self.outline.shapes, shape.name: shape}
            self._set_names([*self.lexer.names, shape.name], replace(self.outline, shapes=shapes))

    def add_shape(self, name: str, shape: Shape) -> None:
        """Say how the results of the decision `name`, which have been added, make up records."""
        if isinstance(shape, RecordShape):
            kinds = (self.types.get(column.name) for column in iter_columns(shape))
            shape = replace(shape, optional=all(x and (x.optional or x.is_list) for x in kinds))
        self.shapes[name] = shape

    def add_loop(self, name: str, iterations: Sequence[Iteration], shape: Shape) -> None:
        """Make the `for_each` decision `name`, whose body has `shape`, a field of its items."""
        self.loops[name] = source = iterations[-1].source
        lengths = self.types[iterations[0].column].list_lengths()[:1]
        for variable in (x.name for x in iter_columns(shape) if x.name in self.types):
            kind = self.types[variable]
            self.types[variable] = replace(kind, lengths=(*lengths, *kind.list_lengths()[1:]))
        if split := split_path(source, self.shapes):
            self.shapes[split[0]] = add_field(self.shapes[split[0]], split[1], name, shape)
        if name not in self.outline.loops:
            loops = {**self.outline.loops, name: source}
            self._set_names(self.lexer.names, replace(self.outline, loops=loops))

    def add_function(self, function: UserFunction) -> None:
        self.functions[function.name] = function
        if function.name not in self.outline.functions:
            functions = (*self.outline.functions, function.name)
            self._set_names(self.lexer.names, replace(self.outline, functions=functions))

    # Names, which need no types

    def parse(self, text: str, column: str | None = None) -> AstNode:
        """Return the AST of the formula `text`, or of the cell `text` in `column`."""
        return self._parse_text(self.source, text, column)

    def find_references(self, text: str, column: str | None = None) -> References:
        """Return the inputs, the decisions and the functions that a formula or a cell uses."""
        found = self.resolver.find_references(node := self.parse(text, column), self.source)
        if column in node.names and column and not self.resolve_path(column):
            return found._replace(names=(*found.names, column))
        return found

    def find_names(self, text: str, column: str | None = None) -> tuple[str, ...]:
        return self.find_references(text, column).names

    def resolve_path(self, path: str) -> tuple[str, ...]:
        """Return the inputs and the decisions that `path` uses, or () if it is unknown."""
        return self.resolver.resolve_path(path, self.source)

    def enter_list(self, path: str) -> Scope:
        """Return the scope of an item of the list `path`."""
        return enter_list(self, path)

    def build_iterations(self, names: Iterable[str]) -> tuple[Iteration, ...]:
        """Return the loops around this scope, outermost first, for a body that reads `names`."""
        return ()

    # Compiling

    def compile_value(
        self, text: str, name: str, places: int | None = None
    ) -> tuple[Shape | None, dict[str, Formula]]:
        """Return the shape of the decision `name`, or None for a scalar, and each result."""
        node, mentions = self.parse(text), list[Mention]()
        value = _round_numbers(self.start_lowering(mentions).lower_value(node), places)
        shape = columns.find_shape(name, value)
        split = columns.split_value(value, shape)
        parts = {x.name: split[x.name] for x in iter_columns(shape) if not x.is_position}
        formulas = self._build_formulas(text, places, [*parts.values()], mentions)
        return (None if isinstance(shape, str) else shape), dict(zip(parts, formulas, strict=True))

    def compile_formula(
        self, text: str, places: int | None = None, region: Region | None = None
    ) -> Formula:
        """Compile the scalar `text`, rounded to `places`. It is valid only within `region`."""
        node, mentions = self.parse(text), list[Mention]()
        used = self._normalize(node).names
        facts = {name: cell for name, cell in (region or {}).items() if name in used}
        lowering = self.start_lowering(mentions, is_guarded=region is not None)
        value = lowering.assume(lower_region(facts, self.attributes)).lower_value(node)
        if not isinstance(value, TypedExpression):
            remedy = "Take one value of it, as `count(...)` does, or make it a decision of its own."
            raise FormulaError(f"a cell cannot give {values.get_data_type(value).noun}", remedy)
        typed = build_scalar_list(_round_numbers(value, places))
        return self._build_formulas(text, places, [typed], mentions)[0]

    def compile_condition(self, text: str) -> Formula:
        """Compile the condition `text` to a formula that is false where it is false or blank."""
        mentions = list[Mention]()
        value = self.start_lowering(mentions).lower_value(self.parse(text))
        if (type := values.get_data_type(value)) is not BOOLEAN:
            remedy = "Write a comparison, or for a list, `every x in list satisfies ...`."
            raise FormulaError(f"this must be a condition, not {type.base_type.noun}", remedy)
        typed = TypedExpression(StaticType(BOOLEAN), build_scalar_list(value).is_true)
        return self._build_formulas(text, None, [typed], mentions)[0]

    def compile_comparison(self, column: str, cell: str) -> tuple[Comparison, bool]:
        """Return the comparison that `cell` makes, and the truth value that it requires."""
        node, mentions = self._normalize(self.parse(cell, column)), list[Mention]()
        typed = self.start_lowering(mentions).lower(expand_cell(node, column))
        comparison, expected = build_comparison(self.attributes[column], cell, node, typed)
        term = _check_overflow(self.finish(comparison.formula.term))
        is_false, is_true = map(self.finish, comparison.truth)
        names = self._list_names(node, [[term, is_false, is_true]], mentions)[0]
        formula = replace(comparison.formula, term=term, names=(*dict.fromkeys((column, *names)),))
        formula = replace(formula, calendars=list_calendars(x.value for x in mentions))
        return replace(comparison, formula=formula, truth=(is_false, is_true)), expected

    def lower(self, node: AstNode) -> TypedExpression:
        """Type-check and lower `node`, a subexpression, without the guards around it."""
        typed = Lowering(self).lower(node)
        return build_scalar_list(values.map_terms(typed, finish_term))

    def start_lowering(self, mentions: list[Mention], *, is_guarded: bool = False) -> Lowering:
        """Return the lowering of a whole formula. One that `is_guarded` may not be reached."""
        return Lowering(self, mentions=mentions)

    def finish(self, term: IrExpression) -> IrExpression:
        """Return the lowered `term` as consumers get it."""
        return finish_term(term)

    def trace_names(self, names: Iterable[str]) -> set[str]:
        """Return the variables of the policy from which `names` get their values."""
        return {*names}

    def _build_formulas(
        self,
        text: str,
        places: int | None,
        parts: Sequence[TypedExpression],
        mentions: Sequence[Mention],
    ) -> list[Formula]:
        check_term_sizes(*(part.nullable_value for part in parts))
        if calendars := list_calendars(mention.value for mention in mentions):
            refuse_calendar_values(part.nullable_value for part in parts)
        node = self._normalize(self.parse(text))
        terms = [_check_overflow(self.finish(part.nullable_value)) for part in parts]
        names = self._list_names(node, [[term] for term in terms], mentions)
        form, formulas = (node.canonical_form, places), []
        for part, term, used in zip(parts, terms, names, strict=True):
            kind, blank = part.result_type.map_denominator(self.finish), self.finish(part.blank)
            formulas.append(Formula(text, form, used, term, kind, blank, calendars))
        return formulas

    def _list_names(
        self, node: AstNode, parts: Sequence[Sequence[IrExpression]], mentions: Sequence[Mention]
    ) -> list[tuple[str, ...]]:
        """Return the variables that each of `parts`, the terms of the formula `node`, uses."""
        named = {mention.variable for mention in mentions} - {""}
        implied = {*self.types[name].denominator.term.names for name in named} - named
        read = [[*term.names for term in terms] for terms in parts]
        read = [[name for name in names if name not in implied] for names in read]
        read[0] += list_unread_names(mentions, (*names for names in read), self.trace_names)
        written = node.names
        return [(*dict.fromkeys((*(x for x in written if x in names), *names)),) for names in read]

    def _normalize(self, node: AstNode) -> AstNode:
        """Return `node` as fingerprints hash it, whichever paths the lexer knows as names."""
        if not node.operands:
            return node
        node = replace(node, operands=tuple(map(self._normalize, node.operands)))
        match node.operator, node.operands:
            case "path", [AstNode("name", _, name) as source]:
                return replace(source, value=f"{name}.{node.value}")
            case part, [AstNode("name", _, name) as source] if part in PROPERTIES:
                if isinstance(self.shapes.get(name), RecordShape | ListShape):
                    return replace(source, value=f"{name}.{part}")
            case "count", [AstNode("name", _, name) as source] if name not in self.types:
                # A count of collected records has always been hashed as that of their last column.
                paths = (x.name for x in iter_columns(self.shapes.get(name, name)))
                if own := [path for path in paths if path.startswith(f"{name}.")]:
                    return replace(node, operands=(replace(source, value=own[-1]),))
        return node


def _round_numbers(value: values.Value, places: int | None) -> values.Value:
    """Return `value` with each of its numbers rounded to `places`, if that is given."""
    kinds = [x.kind for x in values.iter_scalars(value) if x.kind.type is not NULL_TYPE]
    if places is None or not kinds:
        return value
    if not any(kind.type.is_numeric for kind in kinds):
        remedy = "Check the formula, and the `type` that is declared under `attributes`."
        raise FormulaError(f"`places` takes a number, not {kinds[0].noun}", remedy)
    count = TypedExpression.from_constant(places)
    return values.map_scalars(
        value, lambda x: round_number("round", x, count) if x.kind.type.is_numeric else x
    )


def _check_overflow(term: IrExpression) -> IrExpression:
    """Refuse a constant formula that fails, as it would reject every record."""
    if not term.names:
        evaluate_constant(term)
    return term
