"""Finds the decisions that `outcome` names: by name or id, in an import, or through a service."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from rulegen.data.cells.scalars import build_name_matcher, quote
from rulegen.errors import RulegenError, SourceLocation, suggest_match
from rulegen.frontend.dmn.datatypes.items import Item
from rulegen.frontend.dmn.files.definitions import Definitions, get_feel_name, get_policy_name
from rulegen.frontend.dmn.files.xml import Element
from rulegen.frontend.dmn.services import Service


class Selection(NamedTuple):
    dmn_file: Definitions
    decision: Element
    part: str = ""
    """The entry or the output that is named after a dot."""
    result: Item = Item()
    """What a decision service declares for this, its only output."""


def select_outcomes(
    main: Definitions, names: Sequence[str]
) -> tuple[list[Selection], frozenset[Element]]:
    """Return the decisions that `names` select, and those that a service takes as its inputs."""
    selections: list[Selection] = []
    input_decisions: set[frozenset[Element]] = set()
    for name in names:
        if (selection := _find_node(main, name, ())) is None:
            raise _create_unknown_name_error(main, name)
        if selection.decision.tag == "decision":
            selections.append(selection)
            input_decisions.add(frozenset())
            continue
        service = Service.read(selection.dmn_file, selection.decision)
        result = Item() if service.outputs[1:] else service.result
        selections += (
            Selection(output.dmn_file, output.element, result=result) for output in service.outputs
        )
        input_decisions.add(service.input_decisions)
    if len(input_decisions) > 1:
        problem = "a decision service takes decisions as inputs that another outcome would compute"
        remedy = "Build the service by itself."
        raise RulegenError(problem, remedy, SourceLocation(main.root.location.file))
    return selections, next(iter(input_decisions), frozenset())


@lru_cache(1)
def _index_nodes(dmn_file: Definitions) -> tuple[dict[str, Element], Callable[[str], str | None]]:
    """Return the decisions and the services of `dmn_file` by each name, and their matcher."""
    nodes = [*dmn_file.root.find_all("decisionService"), *dmn_file.root.find_all("decision")]
    known = {key: node for node in nodes for key in (node.get("id"), get_feel_name(node))}
    for node in nodes[::-1]:
        known[get_policy_name(dmn_file, node).removeprefix(dmn_file.prefix)] = node
    known |= {x.get("name"): x for x in nodes if x.get("name") not in known}
    return known, build_name_matcher(known)


def _find_node(dmn_file: Definitions, name: str, visited: tuple[Element, ...]) -> Selection | None:
    """Return the decision or the service `name` of `dmn_file`, or of a file that it imports."""
    known, match = _index_nodes(dmn_file)
    for end in (len(name), *(i for i in reversed(range(len(name))) if name[i] == ".")):
        if (key := match(name[:end])) and (end == len(name) or known[key].tag == "decision"):
            return Selection(dmn_file, known[key], name[end + 1 :])
    for imported in dmn_file.imports:
        prefix = imported.get("name") and f"{imported.get('name')}."
        if name.startswith(prefix) and imported not in visited:
            file = dmn_file.load_import(imported)
            if selection := _find_node(file, name.removeprefix(prefix), (*visited, imported)):
                return selection
    return None


def _create_unknown_name_error(main: Definitions, name: str) -> RulegenError:
    decisions = [get_policy_name(main, x) for x in main.root.find_all("decision")]
    services = [*map(get_feel_name, main.root.find_all("decisionService"))]
    remedy = suggest_match(name, [*decisions, *services])
    remedy += f"The decisions are {', '.join(map(quote, decisions))}." if decisions else "Add one."
    if services:
        remedy += f" The decision services are {', '.join(map(quote, services))}."
    location = SourceLocation(main.root.location.file)
    return RulegenError(f"there is no decision {quote(name)}", remedy, location)
