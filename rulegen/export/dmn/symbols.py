"""What FEEL calls the inputs, decisions, functions and calendars of a policy or a function."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from rulegen.datatypes.calendar import Calendar
from rulegen.datatypes.shapes import Shape
from rulegen.export.dmn.elements import Node
from rulegen.export.dmn.names import Namespace
from rulegen.export.dmn.records import build_view
from rulegen.export.dmn.snippets import Locals
from rulegen.expr.parsing.syntax import split_path
from rulegen.frontend.dmn.extension import format_calendar
from rulegen.model import Model
from rulegen.model.scopes import build_input_scope


class Callee(NamedTuple):
    name: str
    can_refuse: bool
    """Whether it gives a context of its `result` and whether the record is `refused`."""


class Knowledge:
    """What stands once in a file, whichever decisions and functions use it."""

    def __init__(self, namespace: Namespace, *, is_document: bool) -> None:
        self.namespace, self.is_document = namespace, is_document
        self.functions: dict[str, Callee] = {}
        self.calendars: dict[Calendar, Node] = {}
        self.models: dict[str, Node] = {}
        """The business knowledge models of functions and of tables under `for_each`."""
        self.has_lists = False
        """Whether some formula builds or loops over a list or a record."""

    def add_calendar(self, calendar: Calendar) -> Node:
        """Return the node of `calendar`: in a document, one that a function can require."""
        if calendar not in self.calendars:
            name = self.namespace.create_name(calendar.name)
            self.calendars[calendar] = Node(
                tag="businessKnowledgeModel" if self.is_document else "decision",
                name=name,
                logic=format_calendar(calendar),
                extension={"name": calendar.name if name != calendar.name else None},
            )
        return self.calendars[calendar]


class Symbols:
    """Spells the names of `model`, and records the nodes that their use requires."""

    def __init__(self, model: Model, knowledge: Knowledge) -> None:
        self.model, self.knowledge, self.namespace = model, knowledge, knowledge.namespace
        self.scope = build_input_scope(model)
        self.paths: dict[str, str] = {}
        self.producers: dict[str, list[str]] = {}
        """What FEEL calls each input, decision and result, and the nodes that give it."""
        self.nodes: list[Node] = []
        """The decisions so far."""
        self.is_tested_for_null = False
        self._required: dict[str, None] = {}
        self._views: dict[str, str] = {}
        self._loops: list[str] = []
        self._is_exact = False

    def add_name(self, name: str, path: str, *producers: str) -> None:
        self.paths[name], self.producers[name] = path, [*producers] or [path]

    def start_decision(self, uses: Iterable[str], *, gives_records: bool = False) -> None:
        """Prepare for formulas that read the variables `uses`."""
        owners = self.model.list_owners(uses)
        self._loops = [name for name in owners if self.model.decisions[name].iterations]
        self._is_exact = gives_records

    def list_loops(self) -> dict[str, str]:
        """Return the list of each `for_each` decision that the current decision uses."""
        return {name: self.model.decisions[name].for_each for name in self._loops}

    def require(self, *names: str) -> None:
        self._required |= dict.fromkeys(names)

    def take_required(self) -> list[str]:
        """Return the nodes that were required since the last call."""
        required, self._required = [*self._required], {}
        return required

    def read_calendar(self, calendar: Calendar) -> str:
        node = self.knowledge.add_calendar(calendar)
        self.require(node.name)
        return node.name if node.tag == "decision" else f"{node.name}()"

    def read(self, name: str) -> str:
        """Return the FEEL for `name`, one of `paths`. It may be a view, a decision of its own."""
        path, producers = self.paths[name], [*self.producers[name]]
        if shape := self._find_shape(name):
            added: dict[str, dict[str, str]] = {}
            for decision, source in self.list_loops().items():
                if split_path(source, [name]):
                    added.setdefault(source, {})[decision] = self.paths[decision]
                    producers += self.producers[decision]
            is_exact = self._is_exact and name in self.model.shapes
            view = build_view(Locals(self.namespace), path, shape, added, is_exact=is_exact)
            if view != path:
                path = self._add_view(name, view, added, producers)
                producers = [path]
        self.require(*producers)
        return path

    def _find_shape(self, name: str) -> Shape | None:
        """Return the shape of a record or a list, without the fields that `for_each` adds."""
        if (decision := self.model.decisions.get(name)) and self.knowledge.is_document:
            own = self.scope.shapes.get(name)
            return own if getattr(own, "optional", False) else decision.shape
        return self.model.shapes.get(name)

    def _add_view(
        self, name: str, view: str, added: Mapping[str, Iterable[str]], requires: list[str]
    ) -> str:
        if view not in self._views:
            fields = " ".join(*fields for fields in added.values())
            self._views[view] = self.namespace.create_name(
                f"{name} with {fields}" if fields else f"{name} normalized"
            )
            self.nodes.append(
                Node(tag="decision", name=self._views[view], requires=requires, logic=view)
            )
        return self._views[view]
