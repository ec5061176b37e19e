"""The interface of a decision service: what it is given, and what it returns."""

from typing import NamedTuple, Self

from rulegen.data.cells.scalars import quote
from rulegen.errors import RulegenError
from rulegen.frontend.dmn.datatypes.items import Item, resolve_result_type
from rulegen.frontend.dmn.files.definitions import Definitions, get_feel_name
from rulegen.frontend.dmn.files.xml import Element

_TARGET_TAGS = {"inputData": "inputData", "inputDecision": "decision", "outputDecision": "decision"}


class Node(NamedTuple):
    """A decision, an input or a decision service, with its `name` in the file that refers to it."""

    dmn_file: Definitions
    element: Element
    name: str


class Service(NamedTuple):
    parameters: list[Node]
    """Its input data and then its input decisions, which is the order of a call's arguments."""
    outputs: list[Node]
    result: Item

    @classmethod
    def read(cls, dmn_file: Definitions, service: Element) -> Self:
        inputs, decisions, outputs = (
            [_resolve_member(dmn_file, reference) for reference in service.find_all(tag)]
            for tag in _TARGET_TAGS
        )
        if not outputs:
            problem = f"the decision service {quote(get_feel_name(service))} has no output decision"
            raise RulegenError(problem, "Add one.", service.location)
        return cls(
            [*inputs, *decisions], outputs, resolve_result_type(dmn_file, service.find("variable"))
        )

    @property
    def input_decisions(self) -> frozenset[Element]:
        return frozenset(x.element for x in self.parameters if x.element.tag == "decision")


def _resolve_member(dmn_file: Definitions, reference: Element) -> Node:
    file, target, prefixes = dmn_file.resolve_reference(reference)
    if target.tag != _TARGET_TAGS[reference.tag]:
        problem = f"{quote(get_feel_name(target))} cannot be an `{reference.tag}`"
        remedy = f"Refer to an element `{_TARGET_TAGS[reference.tag]}`, not `{target.tag}`."
        raise RulegenError(problem, remedy, reference.location)
    return Node(file, target, prefixes[0] + get_feel_name(target))
