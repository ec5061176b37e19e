"""The names that a FEEL expression can use. Each stands for a value, a context or a function."""

import re
from functools import cached_property, lru_cache

from msgspec import Struct
from msgspec.structs import replace

from rulegen.data.cells.scalars import quote
from rulegen.datatypes.formatting import format_list
from rulegen.errors import RulegenError, suggest_match
from rulegen.expr.parsing.feel_lexer import FeelLexer
from rulegen.expr.parsing.parser import LITERALS, parse
from rulegen.expr.parsing.syntax import AstNode, make_literal
from rulegen.expr.parsing.tokens import KEYWORDS, NameIndex
from rulegen.frontend.dmn.datatypes.items import Item
from rulegen.frontend.dmn.files.definitions import Definitions, get_output_names
from rulegen.frontend.dmn.files.xml import Element
from rulegen.frontend.dmn.graph import (
    Function,
    Graph,
    Input,
    Names,
    Value,
    create_unsupported_error,
)

_QUOTED_KEY = re.compile(r'[{,]\s*"(\w[^"\\]*)"\s*:')
_KEYED_TAGS = {"itemComponent", "variable", "column", "output"}


class FeelScope(Struct, frozen=True, dict=True):
    """The file, the decision and the names in scope of an expression."""

    graph: Graph
    dmn_file: Definitions
    names: Names
    decision: str
    """The decision that errors name, and the prefix of the names of auxiliary steps."""
    open_item: AstNode | None = None
    """In a filter, its item, if that has no declared type. An undeclared name is its field."""
    text_list: AstNode | None = None
    """In a cell, the list that its column holds, if Camunda 7 converts that to text."""

    @cached_property
    def index(self) -> NameIndex:
        return NameIndex(self.names)

    def bind(self, values: dict[str, Value]) -> FeelScope:
        return self.bind_lazily({name: (lambda x=x: x) for name, x in values.items()})

    def bind_lazily(self, names: Names) -> FeelScope:
        return replace(self, names={**self.names, **names})

    def enter_filter(self, names: Names, open_item: AstNode | None) -> FeelScope:
        return replace(self.bind_lazily(names), open_item=open_item)

    def parse(self, text: str, start: str = "formula", *, juel: bool = False) -> AstNode:
        """Parse `text` by the grammar rule `start`."""
        fields = _index_keys((*(file.root for file in self.dmn_file.loaded.values()),))
        lexer = FeelLexer(self.index, fields, lambda x: isinstance(self.names[x](), Function), juel)
        tokens = [*lexer.tokenize(text)]
        if lexer.unsupported:
            raise create_unsupported_error(format_list([*lexer.unsupported], "or"))
        return parse(tokens, start, feel=True)


@lru_cache(1)
def _index_keys(roots: tuple[Element, ...]) -> NameIndex:
    """Return the index of the names in some files that can be the key of a context."""
    elements = [*root.walk() for root in roots]
    quoted = (*_QUOTED_KEY.findall(x.text) for x in elements if x.tag == "text")
    return NameIndex({*quoted, *(x.get("name") for x in elements if x.tag in _KEYED_TAGS)})


class NameResolver:
    """Resolves the names in the expression `element`."""

    def __init__(self, scope: FeelScope, element: Element) -> None:
        self.scope, self.graph, self.element = scope, scope.graph, element

    def resolve(self, name: str) -> Value:
        if name in self.scope.names:
            return self.scope.names[name]()
        item = self.scope.open_item
        if item and name not in self.graph.inputs and name.lower() not in LITERALS:
            self.graph.shapes.select_field(self.graph.shapes.get(item), name)
            return AstNode("path", (item,), name)
        return self._resolve_undeclared(name)

    def _resolve_undeclared(self, name: str) -> AstNode:
        """Return `name`, which is not in scope, as an input or a constant, or else refuse it."""
        dmn_file = self.scope.dmn_file
        if (literal := name.lower()) in LITERALS:
            if dmn_file.declares_inputs:
                raise RulegenError(f"{quote(name)} is not declared", f"Write `{literal}`.")
            note = f"Read {quote(name)} as `{literal}`. An engine needs it in lower case."
            self.graph.notes.append(note)
            return make_literal(LITERALS[literal])
        if name == "None":
            raise RulegenError("`None` is not FEEL", 'Write `null`, or `"None"` for the text.')
        if dmn_file.declares_inputs or any(
            name == imported.get("name") for imported in dmn_file.imports
        ):
            remedy = f"{suggest_match(name, self.scope.names)}Correct it, or add the requirement."
            raise RulegenError(f"{quote(name)} is no input, and no required decision", remedy)
        miscased = (x for x in name.split() if x.lower() in KEYWORDS and x not in KEYWORDS)
        if word := next(miscased, None):
            problem = f"{quote(name)} is not declared, and {quote(word)} is not a FEEL keyword"
            raise RulegenError(problem, f"Write `{word.lower()}`, or declare the input.")
        decision = dmn_file.decisions_by_alias.get(name)
        if decision and name not in self.graph.inputs and self.element not in decision.walk():
            self._report_unbound_alias(name, decision)
        return self.graph.add_input(name, Input(Item(), self.element))

    def _report_unbound_alias(self, name: str, decision: Element) -> None:
        """Report that `name` looks like a reference to `decision`, but is none for the engine."""
        engine, bound_names = (
            self.scope.dmn_file.engine,
            [self.scope.dmn_file.get_result_name(decision)],
        )
        if engine.binding == "outputs":
            bound_names = get_output_names(decision) or bound_names
        binding = format_list([*map(quote, bound_names)], "and")
        title, name = quote(decision.get("name") or decision.get("id")), quote(name)
        if not engine.is_camunda:
            problem = f"{name} is not in scope, though the decision {title} has that name or output"
            remedy = f"Require that decision and write {binding}, or declare {name} as input data."
            raise RulegenError(problem, remedy)
        self.graph.notes.append(
            f"{name} is an input. {engine.name} binds the result of {title} to {binding}, "
            "and only after a requirement."
        )
