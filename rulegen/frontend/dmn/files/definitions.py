"""One DMN file's elements by their ids, and the files that it imports."""

import re
from functools import cached_property
from pathlib import Path

from rulegen.data.cells.scalars import clean_text, quote
from rulegen.data.limits import InputLimit
from rulegen.data.sources.file import File
from rulegen.errors import RulegenError
from rulegen.frontend.dmn.engines import Engine, detect_engine
from rulegen.frontend.dmn.files.imports import ImportFinder
from rulegen.frontend.dmn.files.xml import Element, read_xml

FILES = InputLimit(100, "files in a DMN model", "Join some of the files.")

_DMN = re.compile(r"https?://www\.omg\.org/spec/DMN/(\d{8}/)?(MODEL/?|dmn(11)?\.xsd)?")
"""The model's namespace has a date up to DMN 1.6, and none from DMN 1.7."""
_NODES = ("decision", "inputData", "businessKnowledgeModel", "decisionService")


class Definitions:
    """`loaded` has every file of the model that has been read, by its resolved path."""

    def __init__(
        self,
        file: File,
        finder: ImportFinder,
        loaded: dict[Path, Definitions] | None = None,
        prefix: str = "",
    ) -> None:
        self.path, self._finder = file.path, finder
        self.prefix = prefix
        """What the policy puts before the names of an imported file."""
        self.root, namespaces = read_xml(file)
        if self.root.tag != "definitions" or not _DMN.fullmatch(self.root.namespace):
            remedy = "A DMN file starts with `<definitions>`, in a namespace of DMN 1.1 or later."
            raise RulegenError("this is XML, but not DMN", remedy, self.root.location)
        self.loaded = {} if loaded is None else loaded
        self.loaded[file.path.resolve()] = self
        FILES.check(len(self.loaded), self.root.location)
        self.nodes = self.root.find_all(*_NODES)
        self.by_id = {element.get("id"): element for element in self.nodes}
        self.items = {item.get("name"): item for item in self.root.find_all("itemDefinition")}
        self.imports = self.root.find_all("import")
        main = next(iter(self.loaded.values()))
        self.engine: Engine = detect_engine(self.root, namespaces) if main is self else main.engine
        """The engine of the main file, which also evaluates the files that it imports."""
        self._imported: dict[Element, Definitions] = {}

    @cached_property
    def declares_inputs(self) -> bool:
        """Whether every name must be declared. In Camunda, any other is the caller's to pass."""
        inputs = self.root.find_all("inputData")
        return not self.engine.is_camunda and any(element.find("variable") for element in inputs)

    @cached_property
    def decisions_by_alias(self) -> dict[str, Element]:
        """Each decision by every name that some engine binds its result or an output to."""
        return {
            alias: decision
            for decision in self.root.find_all("decision")
            for alias in (*get_output_names(decision), decision.get("id"), get_feel_name(decision))
        }

    def get_result_name(self, decision: Element) -> str:
        """Return the name that the engine binds the whole result of `decision` to."""
        if self.engine.binding == "variable or id" and not decision.find("variable"):
            return decision.get("id") or decision.get("name")
        return get_feel_name(decision)

    def resolve_reference(self, reference: Element) -> tuple[Definitions, Element, list[str]]:
        """Return the file and the element that an `href` points to, and its prefixes here."""
        namespace, _, id = reference.get("href").rpartition("#")
        is_local = namespace in {"", self.root.get("namespace")} and id in self.by_id
        dmn_file, prefixes = self, [""] if is_local else []
        for imported in self.imports if namespace else ():
            if namespace in {imported.get("namespace"), imported.get("locationURI")}:
                is_own = is_local and not imported.get("locationURI")
                dmn_file = self if is_own else self.load_import(imported)
                prefixes.append(_get_prefix(imported))
        if dmn_file is not self and is_local:
            del prefixes[0]  # The imported file has the same namespace and id as this one.
        if not prefixes or id not in dmn_file.by_id:
            problem = f"{quote(reference.get('href'))} is required, but is not in the model"
            remedy = "Remove the requirement, or import the file that has it."
            raise RulegenError(problem, remedy, reference.location)
        return dmn_file, dmn_file.by_id[id], prefixes

    def load_import(self, element: Element) -> Definitions:
        """Return the file that `element` imports."""
        if element not in self._imported:
            path = self._finder.find_file(self.path, element)
            file, prefix = File(path, str(path)), self.prefix + _get_prefix(element)
            loaded = self.loaded.get(path.resolve())
            self._imported[element] = loaded or Definitions(file, self._finder, self.loaded, prefix)
        return self._imported[element]


def _get_prefix(element: Element) -> str:
    return f"{element.get('name')}." if element.get("name") else ""


def get_output_names(decision: Element) -> list[str]:
    """Return the names of the outputs of the table in `decision`, if it has one."""
    table = decision.find("decisionTable")
    outputs = table.find_all("output") if table else []
    return [output.get("name") for output in outputs if output.get("name")]


def get_policy_name(dmn_file: Definitions, element: Element) -> str:
    """Return what the policy calls a decision or an input, unless that name is taken."""
    name = element.get("name") if element.tag == "decision" else ""
    return clean_text(dmn_file.prefix + (element.get_own("name") or name or get_feel_name(element)))


def get_feel_name(element: Element) -> str:
    """Return what FEEL calls a decision, an input, a parameter or an entry of a context."""
    variable = element.find("variable")
    return (variable and variable.get("name")) or element.get("name") or element.get("id")
