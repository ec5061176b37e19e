"""Converts the AST of a formula to a phrase in the current locale."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import reduce
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from rulegen.analysis.verbalizer import calls, lists, scalars
from rulegen.analysis.verbalizer.builtin_phrases import AGGREGATES
from rulegen.analysis.verbalizer.durations import describe_duration
from rulegen.analysis.verbalizer.lists import Term
from rulegen.analysis.verbalizer.phrase import (
    Phrase,
    Precedence,
    apply_template,
    enumerate_phrases,
    fill_template,
    group,
    make_atom,
    make_name,
)
from rulegen.analysis.verbalizer.symbols import (
    Symbol,
    convert_shape,
    find_list,
    get_symbols,
    list_keys,
)
from rulegen.datatypes.formatting import localize_value
from rulegen.datatypes.types import BOOLEAN, INTEGER, NUMBER, TEXT, get_type_of
from rulegen.expr.errors import FormulaError
from rulegen.expr.library.builtins import PROPERTIES
from rulegen.expr.parsing.printer import format_literal
from rulegen.expr.parsing.syntax import ORDERINGS, AstNode, flatten_tests, is_null, list_comparisons
from rulegen.expr.scopes.iteration import Iteration
from rulegen.expr.type_checker import check_call
from rulegen.language import _
from rulegen.model import Model
from rulegen.text import escape_controls

_COMPARISONS = {"=", "!=", "in", "between", *ORDERINGS}
_PLAIN_WORDS = re.compile(r"[^\W\d_]+([ _-][^\W\d_]+)?")


class Verbalizer(Struct, frozen=True):
    """The names in scope at one point of a formula. Construct it with `from_model`."""

    model: Model
    symbols: Mapping[str, Symbol]
    bound: Mapping[str, Term] = {}
    """The words for the names of `symbols` that are not called by their titles."""
    nouns: frozenset[str] = frozenset()
    """Those that stand for the item of a loop around it, as in "the line"."""

    @classmethod
    def from_model(cls, model: Model, iterations: Iterable[Iteration] = ()) -> Self:
        """Return the scope of a decision or a requirement of `model`, within `iterations`."""
        verbalizer = cls(model, get_symbols(model))
        for iteration in iterations:
            source = find_list(get_symbols(model), iteration.source)
            noun = "" if source.noun in verbalizer.nouns else source.noun
            item = source.item or Symbol()
            is_record = item.type is None and item.item is None
            hides_name = not (is_record and "item" in get_symbols(model))
            verbalizer = verbalizer._enter_item(item, noun, binds_item=hides_name)
        return verbalizer

    def describe_value(self, node: AstNode) -> Phrase:
        """Return `node` as the name of its value, such as "whether x is above 5"."""
        return scalars.to_value(self._visit(node).phrase)

    def describe_condition(self, node: AstNode) -> Phrase:
        """Return the boolean `node` as a statement, such as "x is above 5"."""
        return scalars.to_condition(self._visit(node).phrase)

    def _visit(self, node: AstNode) -> Term:
        operator, operands = node.operator, node.operands
        match operator:
            case "name":
                return self._visit_name(node.value)
            case "constant":
                return _describe_constant(node.value)
            case "group" if len(operands) == 1:
                return self._visit(operands[0])
            case "path":
                return lists.describe_field(self._visit(operands[0]), node.value)
            case "filter":
                return self._visit_filter(*operands)
            case "for" | "some" | "every":
                return self._visit_loop(node)
            case "list" | "record" | "call":
                return self._visit_composite(node)
            case "if":
                return self._visit_if(node)
            case "and" | "or" | "not":
                return Term(self._describe_logic(node), Symbol(type=BOOLEAN))
            case _ if operator in _COMPARISONS:
                return Term(self._describe_comparison(node), Symbol(type=BOOLEAN))
            case "negate" | "**" | "+" | "-" | "*" | "/":
                return self._visit_arithmetic(node)
            case "sort" if operands[-1].operator == "lambda":
                return self._visit_sort(*operands)
        return self._visit_builtin(node)

    # Names

    def _visit_name(self, name: str) -> Term:
        key, *fields = list_keys(self.symbols, name)
        term = self.bound.get(key) or lists.describe_name(self.symbols.get(key) or Symbol(key))
        return reduce(lists.describe_field, fields, term)

    def _bind(self, terms: Mapping[str, Term], noun: str = "") -> Self:
        symbols = {**self.symbols, **{name: term.symbol for name, term in terms.items()}}
        nouns = self.nouns | {noun} if noun else self.nouns
        return replace(self, symbols=symbols, bound={**self.bound, **terms}, nouns=nouns)

    def _enter_item(self, item: Symbol, noun: str = "", *, binds_item: bool = True) -> Self:
        """Return the scope with the fields of `item`, which with a `noun` are "the line's"."""
        owner = Term(lists.refer_to_item(noun or _("item")), item)
        fields = {
            key: lists.describe_field(owner, key) if noun else lists.describe_name(symbol)
            for key, symbol in item.fields.items()
        }
        return self._bind({"item": owner, **fields} if binds_item else fields, noun)

    # Scalars

    def _visit_arithmetic(self, node: AstNode) -> Term:
        terms = [*map(self._visit, node.operands)]
        phrases = [scalars.to_value(term.phrase) for term in terms]
        if node.operator == "negate":
            phrase = scalars.describe_negation(*phrases)
        elif node.operator == "**":
            phrase = scalars.describe_power(*phrases)
        else:
            phrase = scalars.describe_arithmetic(node.operator, *phrases)
        types = tuple(term.symbol.type and term.symbol.type.expression_type for term in terms)
        with suppress(FormulaError):
            if any(type and type.is_ordered and not type.is_numeric for type in types):
                return Term(phrase, Symbol(type=check_call(node.operator, types).result))
        return Term(phrase, Symbol(type=terms[0].symbol.type or NUMBER))

    def _describe_logic(self, node: AstNode) -> Phrase:
        if node.operator == "not":
            return scalars.to_condition(self._visit(node.operands[0]).phrase, holds=False)
        conditions = [*map(self.describe_condition, node.operands)]
        return scalars.describe_junction(node.operator, conditions)

    def _describe_comparison(self, node: AstNode) -> Phrase:
        left, *others = node.operands
        term = self._visit(left)
        subject = term._replace(phrase=scalars.to_value(term.phrase))
        if node.operator == "between":
            return self._describe_test(subject, AstNode("range", (*others,), (">=", "<=")))
        if node.operator != "in":
            return self._describe_test(subject, AstNode("limit", (*others,), node.operator))
        tests = [*flatten_tests(*others)]
        if tests and all(test.operator == "constant" for test in tests):
            return scalars.describe_equality(subject.phrase, [*map(self._describe_choice, tests)])
        conditions = [self._describe_test(subject, test) for test in tests]
        return scalars.describe_junction("or", conditions or [make_atom(localize_value(False))])

    def _describe_test(self, subject: Term, test: AstNode) -> Phrase:
        """Return that `subject` passes `test`, which is a limit, a range, a value or a list."""
        comparisons = list_comparisons(test)
        sign, operand = comparisons[0]
        if sign in ORDERINGS:
            type = subject.symbol.type
            limits = [
                scalars.describe_limit(s, self.describe_value(x), type) for s, x in comparisons
            ]
            return scalars.describe_limits(subject.phrase, limits)
        if is_null(operand):
            blank = make_atom(_("blank") if sign == "=" else _("not blank"))
            return scalars.describe_equality(subject.phrase, [blank])
        if operand.operator == "constant":
            value = self._describe_choice(operand)
        elif (term := self._visit(operand)).symbol.item and test is operand:
            fields = {"x": group(subject.phrase), "list": group(term.phrase)}
            return scalars.make_condition(_("{x} is among {list}"), Precedence.PREDICATE, **fields)
        else:
            value = scalars.to_value(term.phrase)
        return scalars.describe_equality(subject.phrase, [value], holds=sign == "=")

    def _describe_choice(self, constant: AstNode) -> Phrase:
        """Return a value that is compared with. Plain text has no quotes, unless it is a name."""
        text = constant.value
        if isinstance(text, str) and _PLAIN_WORDS.fullmatch(text) and localize_value(text) == text:
            texts = (x for x in self.symbols.values() if x.type and x.type.expression_type is TEXT)
            if all(symbol.title != text for symbol in texts) and text not in self.bound:
                return make_atom(text)
        return _describe_constant(text).phrase

    def _visit_if(self, node: AstNode) -> Term:
        conditions, values = [], []
        while node.operator == "if":
            condition, value, node = node.operands
            conditions.append(self.describe_condition(condition))
            values.append(value)
        terms = [*map(self._visit, (*values, node))]
        *phrases, otherwise = (scalars.to_value(term.phrase) for term in terms)
        known = (t for t, x in zip(terms, (*values, node), strict=True) if not is_null(x))
        phrase = scalars.describe_choice([*zip(conditions, phrases, strict=True)], otherwise)
        return Term(phrase, next(known, terms[0]).symbol)

    # Calls

    def _visit_builtin(self, node: AstNode) -> Term:
        name, terms = node.operator, [*map(self._visit, node.operands)]
        if name in PROPERTIES and name in terms[0].symbol.innermost.fields:
            return lists.describe_field(terms[0], name)
        symbols = [term.symbol for term in terms]
        overload = calls.select_overload(name, symbols)
        result = calls.infer_result(name, overload, symbols)
        match node.operands:
            case [AstNode("constant", _, str(text))] if result.type and result.type.is_temporal:
                return Term(make_atom(escape_controls(text)), result)
            case [AstNode("constant", _, str())] if name == "duration":
                return describe_duration(node.operands[0].value)
        if name == "count":
            terms = [terms[0].source or terms[0]]
            if plural := terms[0].plural:
                return Term(apply_template(_("the number of {items}"), items=plural), result)
        arguments = [
            term.elements if term.elements and name in AGGREGATES else scalars.to_value(term.phrase)
            for term in terms
        ]
        return Term(calls.describe_builtin_call(name, overload, arguments), result)

    def _visit_composite(self, node: AstNode) -> Term:
        """Return a list, a record, or a call of a function of the spec."""
        source = _find_copied_record(node)
        if source and (term := self._visit(source)).symbol.fields.keys() == {*node.value}:
            return term
        terms = [*map(self._visit, node.operands)]
        phrases = [scalars.to_value(term.phrase) for term in terms]
        if node.operator == "call":
            return self._describe_call(node.value[0], node.value[1], phrases)
        if node.operator == "record":
            fields = dict(zip(node.value, terms, strict=True))
            symbol = Symbol(fields={k: replace(t.symbol, title=k) for k, t in fields.items()})
            values = dict(zip(fields, phrases, strict=True))
            return Term(calls.describe_named_values(make_atom(_("a record")), values), symbol)
        if not terms:
            return Term(make_atom(_("an empty list")), Symbol(item=Symbol()))
        phrase = apply_template(_("the list of {items}"), items=enumerate_phrases(phrases))
        phrase = replace(phrase, precedence=Precedence.CLAUSE)
        if all(item.operator == "record" for item in node.operands):
            phrase = replace(phrase, outline=calls.outline_records(phrases))
        return Term(phrase, Symbol(item=terms[0].symbol))

    def _describe_call(
        self, name: str, keywords: Sequence[str | None], arguments: Sequence[Phrase]
    ) -> Term:
        function = self.model.functions.get(name)
        if function is None:  # Lowering has removed a call that cannot be reached.
            values = {keywords[i] or str(i + 1): x for i, x in enumerate(arguments)}
            return Term(calls.describe_function_call(make_name(name), values))
        keys = (keyword or key for keyword, key in zip(keywords, function.parameters, strict=False))
        given = dict(zip(keys, arguments, strict=True))
        symbols = get_symbols(function.model)
        titles = {key: symbols.get(key, Symbol(key)).title for key in function.parameters}
        is_distinct = len({*titles.values()}) == len(titles)
        values = {titles[key] if is_distinct else key: given[key] for key in titles if key in given}
        phrase = calls.describe_function_call(make_name(function.title, name), values)
        return Term(phrase, convert_shape(function.model, function.result, name))

    # Lists

    def _visit_filter(self, source_node: AstNode, selector: AstNode) -> Term:
        source = self._visit(source_node)
        item = source.symbol.item or Symbol()
        term = self._enter_item(item)._visit(selector)
        if term.symbol.type and term.symbol.type.is_numeric:
            return lists.describe_position(source, term.phrase, _get_integer(selector))
        condition = scalars.to_condition(term.phrase)
        return lists.describe_filter(source, condition, tests_fields=_tests_fields(selector, item))

    def _visit_loop(self, node: AstNode) -> Term:
        *sources, body = node.operands
        scope, items = self, []
        for name, source in zip(node.value, sources, strict=True):
            scope, item = scope._enter_loop(name, source)
            items.append(item)
        loops = lists.quantify_loops(node.operator, items)
        if node.operator == "for":
            term = scope._visit(body)
            return lists.describe_mapping(term, scalars.to_value(term.phrase), loops)
        if loops.precedence is Precedence.ATOM and len(sources) == 1:
            phrase = scope._describe_field_limit(node.value[0], body, loops)
            if phrase:
                return Term(phrase, Symbol(type=BOOLEAN))
        test = group(scope.describe_condition(body), Precedence.PREDICATE)
        template = _("for {items}, {test}")
        phrase = scalars.make_condition(template, Precedence.CLAUSE, items=loops, test=test)
        return Term(phrase, Symbol(type=BOOLEAN))

    def _enter_loop(self, name: str, source_node: AstNode) -> tuple[Self, Phrase]:
        """Return the scope of a loop's variable `name`, and the words that follow "each"."""
        variable = make_name(name)
        if source_node.operator == "through":
            first, last = (group(self.describe_value(end)) for end in source_node.operands)
            template = _("whole number {name} from {first} up to {last}")
            item = fill_template(template, Precedence.CLAUSE, name=variable, first=first, last=last)
            return self._bind({name: Term(variable, Symbol(name, INTEGER))}), item
        source = self._visit(source_node)
        symbol, noun = source.symbol.item or Symbol(), source.symbol.noun
        if source.singular and noun not in self.nouns:
            term = Term(lists.refer_to_item(noun), symbol)
            return self._bind({name: term}, noun), source.singular
        template, items = _("{name} in {list}"), group(source.phrase)
        item = fill_template(template, Precedence.CLAUSE, name=variable, list=items)
        return self._bind({name: Term(variable, symbol)}), item

    def _describe_field_limit(self, name: str, body: AstNode, items: Phrase) -> Phrase | None:
        """Return "some line has quantity above 100", if `body` limits one field of `name`."""
        if body.operator not in ORDERINGS or not (key := _get_field_key(body.operands[0], name)):
            return None
        symbol = self.symbols[name].get_field(key)
        limit = scalars.describe_limit(
            body.operator, self.describe_value(body.operands[1]), symbol.type
        )
        fields = {"items": items, "field": make_name(symbol.title), "limit": limit}
        template = _("{items} has {field} {limit}")
        return scalars.make_condition(template, Precedence.PREDICATE, **fields)

    def _visit_sort(self, source_node: AstNode, order: AstNode) -> Term:
        source, (body,), (first, second) = self._visit(source_node), order.operands, order.value
        item = source.symbol.item or Symbol()
        if body.operator in {"<", ">"}:
            key = _get_field_key(body.operands[0], first)
            if key and key == _get_field_key(body.operands[1], second):
                template = _("{list} in ascending order of {field}")
                if body.operator == ">":
                    template = _("{list} in descending order of {field}")
                field = make_name(item.get_field(key).title)
                phrase = apply_template(template, list=source.phrase, field=field)
                return Term(phrase, source.symbol)
        terms = {name: Term(make_name(name), item) for name in order.value}
        phrase = apply_template(
            _("{list} in the order in which {first} comes before {second} if {test}"),
            list=source.phrase,
            first=terms[first].phrase,
            second=terms[second].phrase,
            test=self._bind(terms).describe_condition(body),
        )
        return Term(phrase, source.symbol)


def _describe_constant(value: object) -> Term:
    if isinstance(value, str):
        return Term(make_atom(escape_controls(format_literal(value))), Symbol(type=TEXT))
    symbol = Symbol() if value is None else Symbol(type=get_type_of(value))
    return Term(make_atom(localize_value(value)), symbol)


def _find_copied_record(node: AstNode) -> AstNode | None:
    """Return x if `node` is a record such as `{a: x.a, b: x.b}`, as a DMN context becomes."""
    if node.operator != "record" or not node.operands:
        return None
    pairs = zip(node.value, node.operands, strict=True)
    if any(field.operator != "path" or field.value != key for key, field in pairs):
        return None
    first, *others = (field.operands[0] for field in node.operands)
    return first if all(x.canonical_form == first.canonical_form for x in others) else None


def _get_integer(node: AstNode) -> int | None:
    """Return the value of `node` if it is a whole number, with or without a minus sign."""
    match node:
        case AstNode("constant", _, int(value) | float(value)) if value % 1 == 0:
            return int(value)
        case AstNode("negate", [operand]) if number := _get_integer(operand):
            return -number
    return None


def _get_field_key(node: AstNode, name: str) -> str | None:
    """Return the key of the field that `node` is of the record `name`, if it is one."""
    prefix, _dot, key = node.value.partition(".") if node.operator == "name" else ("", "", "")
    return key if prefix == name and "." not in key else None


def _tests_fields(node: AstNode, item: Symbol) -> bool:
    """Return whether each condition in `node` starts with a field of `item`."""
    if node.operator in {"and", "or"}:
        return all(_tests_fields(operand, item) for operand in node.operands)
    subject = node.operands[0] if node.operator in _COMPARISONS else node
    return subject.operator == "name" and list_keys(item.fields, subject.value)[0] in item.fields
