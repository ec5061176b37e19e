"""Restates the requirements of an included model in the names and attributes of its policy."""

from collections.abc import Mapping

from msgspec.structs import replace

from rulegen.analysis.alignment import make_recoder
from rulegen.analysis.rebinding import find_compatible_attribute
from rulegen.datatypes import Attribute
from rulegen.datatypes.types import CATEGORY
from rulegen.errors import RulegenError
from rulegen.expr.comparison import Comparison
from rulegen.expr.parsing.lexer import FormulaLexer
from rulegen.expr.scopes.scope import Scope
from rulegen.model import Condition, Model
from rulegen.model.requirement import Requirement, Trend, make_implication
from rulegen.text import escape_controls


def rebind_requirement(
    requirement: Requirement, names: Mapping[str, str], scope: Scope, policy: Model, loop: str = ""
) -> Requirement:
    """Return `requirement` over the attributes of `scope`, which are those of `policy`.

    `names` maps each name of the included model to the policy's, and `loop` is any list that it is
    included for each item of. Raise RulegenError if the requirement cannot be stated of `policy`.
    """
    if isinstance(requirement, Trend):
        if loop:
            raise RulegenError(f"its result is one for each item of `{escape_controls(loop)}` here")
        names = {requirement.higher.name: requirement.higher.name, **names}
        column = policy.input_columns.get(requirement.higher.name)
        higher = _find_attribute(
            requirement.higher, names, scope, len(column.lists) if column else 0
        )
        result = _find_attribute(requirement.result, names, scope)
        if higher.name in policy.owners:
            name = escape_controls(higher.name)
            raise RulegenError(f"`{name}` is a decision here, and not an input")
        if unordered := [a.name for a in (higher, result) if a.type is CATEGORY]:
            name = escape_controls(unordered[0])
            raise RulegenError(f"the values of `{name}` have no order here")
        return replace(requirement, higher=higher, result=result)
    if requirement.iterations:
        source = requirement.for_each
        loop = ".".join(filter(None, (loop, names.get(source, source))))
    if loop:
        scope = scope.enter_list(loop)
    names = {attribute.name: attribute.name for attribute in requirement.attributes} | {**names}
    when = [_rebind_condition(condition, names, scope) for condition in requirement.when]
    then = [_rebind_condition(condition, names, scope) for condition in requirement.then]
    rebound = make_implication(when, then, scope, requirement.note, requirement.line)
    return replace(rebound, up_to=requirement.up_to)


def _find_attribute(
    attribute: Attribute, names: Mapping[str, str], scope: Scope, depth: int = 0
) -> Attribute:
    return find_compatible_attribute(replace(attribute, name=names[attribute.name]), scope, depth)


def _rebind_condition(condition: Condition, names: Mapping[str, str], scope: Scope) -> Condition:
    source = condition.attribute
    if isinstance(source, Comparison):
        cell = _rename_in_cell(source.cells[1], source.column, names, scope)
        return Condition(scope.compile_comparison(names[source.column], cell)[0], condition.values)
    target = _find_attribute(source, names, scope)
    if target.unknown == "other":
        target = replace(target, values=tuple(dict.fromkeys((*target.values, *source.values))))
    return Condition(target, make_recoder(source, target)(condition.values))


def _rename_in_cell(cell: str, column: str, names: Mapping[str, str], scope: Scope) -> str:
    """Return `cell`, a test of `column`, with the new name of each variable that it mentions."""
    lexer = FormulaLexer([*names, *scope.lexer.names], scope.lexer.fields, scope.lexer.functions)
    for kind, name, start in reversed([*lexer.tokenize(cell, column)]):
        if kind == "NAME" and names.get(name, name) != name and cell[start] != "?":
            end = start + len(name) + (2 if cell[start] == "`" else 0)
            spelling = names[name] if names[name].isidentifier() else f"`{names[name]}`"
            cell = cell[:start] + spelling + cell[end:]
    return cell
