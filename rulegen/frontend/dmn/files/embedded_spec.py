"""The spec that the `dmn` target embeds in the export of a document policy.

DMN has no `for_each`, no precondition and no optional list, so the FEEL of such a file is a
translation that cannot be reversed. The spec is read in its place, but only while a digest shows
that neither of the two has been edited.
"""

import hashlib
import json
from typing import Any

from rulegen.errors import RulegenError
from rulegen.frontend.dmn.files.xml import NAMESPACE, Element


def compute_digest(root: Element, spec: str) -> str:
    """Return a hash of `spec` and of all in the file `root` but its diagrams and extensions."""

    def describe(element: Element) -> list[Any]:
        children = (x for x in element.children if x.namespace == root.namespace)
        logic = [describe(child) for child in children if child.tag != "extensionElements"]
        attributes = {"name": root.get("name")} if element is root else element.attributes
        return [element.tag, attributes, element.text, logic]

    return hashlib.sha256(json.dumps([spec, describe(root)], sort_keys=True).encode()).hexdigest()


def read_embedded_spec(root: Element) -> dict[str, Any] | None:
    """Return the keys of the spec in the file `root`, unless it has none or has been edited."""
    extensions = (*element.children for element in root.find_all("extensionElements"))
    spec = next((x for x in extensions if (x.namespace, x.tag) == (NAMESPACE, "spec")), None)
    if spec is None or spec.get("digest") != compute_digest(root, spec.text):
        return None
    try:
        keys = json.loads(spec.text)
    except ValueError:
        keys = None
    if not isinstance(keys, dict) or _reads_file(keys):
        problem = "this spec is not one that the `dmn` target writes"
        raise RulegenError(problem, "Remove it, so that the FEEL is read.", spec.location)
    return keys


def _reads_file(entry: object) -> bool:
    """Return whether `entry`, a spec or a part of one, makes the build read another file."""
    if not isinstance(entry, dict):
        return False
    if any(isinstance(entry.get(key), str) for key in ("table", "holidays", "expect")):
        return True
    groups = [entry.get(key, {}) for key in ("decisions", "functions", "calendars")]
    if "model" in entry or "examples" in entry or not all(isinstance(x, dict) for x in groups):
        return True
    parts = [*group.values() for group in groups]
    return any(not isinstance(part, dict) or _reads_file(part) for part in parts)
