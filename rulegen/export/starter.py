"""A commented starter spec, which spells out what was inferred from a bare file of rows."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from rulegen.data.cells.scalars import to_text
from rulegen.datatypes import Attribute
from rulegen.datatypes.attribute import BOUND_KEYS
from rulegen.datatypes.formatting import format_list, format_value
from rulegen.datatypes.types import ORDERED
from rulegen.expr.comparison import Comparison
from rulegen.frontend.keys import Keys
from rulegen.frontend.rule_set_spec import RuleSetSpec
from rulegen.model.rules.table import Table
from rulegen.templating import render
from rulegen.text import escape_controls

_MAX_LISTED = 30
_PLAIN = re.compile(r"[^\W\d]([\w./ -]*\w)?")
# rulegen would read these as text, but an editor that checks the schema would not.
_TYPED_BY_YAML = {"true", "false", "yes", "no", "on", "off", "y", "n", "null"}


class Declaration(NamedTuple):
    """One line under `attributes`."""

    name: str
    declaration: str
    comment: str


def render_starter_spec(spec: RuleSetSpec, rows: str, keys: Mapping[str, Any]) -> str:
    """Return the YAML for a spec whose rows are at the path `rows`, keeping the keys given."""
    attributes = [x for x in spec.attributes if not isinstance(x, Comparison)]
    attributes += (outcome.attribute for outcome in spec.outcomes if outcome.type is ORDERED)
    used = {attribute.name for attribute in attributes}
    outcomes = [outcome.name for outcome in spec.outcomes]
    pooled = () if isinstance(spec.data, Table) else spec.data.pooled_attributes
    read_keys = Keys().update({key: keys.get(key) for key in ("columns", "header")})
    options = read_keys.build_read_options()
    keys = {**keys, "columns": options.columns}
    # Whoever renames numbered columns should have to do so in one place only.
    if numbered := options.is_headerless and not options.columns:
        keys["columns"] = spec.header
    other_keys = (key for key in keys if key not in {"name", "title", "outcome", "kind"})
    return render(
        "starter.yaml.j2",
        name=_format_yaml(spec.name),
        title=_format_yaml(spec.title),
        kind="table" if isinstance(spec.data, Table) else "examples",
        rows=_format_yaml(rows),
        outcome=_format_yaml(outcomes if len(outcomes) > 1 else outcomes[0]),
        labels=_format_labels(spec.outcomes[0].values) if len(outcomes) == 1 else "",
        attributes=[_declare_attribute(x, x.name in pooled) for x in attributes],
        left_out=[_format_yaml(name) for name in spec.inputs if name not in used],
        given={key: _format_yaml(keys[key]) for key in other_keys if keys[key] is not None},
        numbered=numbered and "outcome" not in keys,
    )


def _declare_attribute(attribute: Attribute, pooled: bool) -> Declaration:
    name, comment = _format_yaml(attribute.name), ""
    if pooled:  # Declared with its type alone, the column would have its rare values named again.
        return Declaration(f"# {name}", "{}", "uncomment to name its rare values too")
    declaration: dict[str, Any] = {"type": attribute.type.name}
    if len(attribute.values) > _MAX_LISTED and attribute.type is not ORDERED:
        comment = f"{len(attribute.values):,} values"
    elif attribute.values:
        declaration["values"] = attribute.values
    declaration |= {BOUND_KEYS[sign]: bound for sign, bound in attribute.bounds}
    if attribute.optional:
        declaration["optional"] = True
    return Declaration(name, _format_yaml(declaration), comment)


def _format_labels(labels: tuple[object, ...]) -> str:
    names = [*map(format_value, labels[:6])]
    return format_list([*names, "others"] if len(labels) > 6 else names)


def _format_yaml(value: object) -> str:
    """Return a value on one line of YAML."""
    if isinstance(value, Mapping):
        pairs = (f"{_format_yaml(key)}: {_format_yaml(item)}" for key, item in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_format_yaml, value))}]"
    if not isinstance(value, str):
        return to_text(value)
    if _PLAIN.fullmatch(value) and value.lower() not in _TYPED_BY_YAML:
        return value
    return '"' + escape_controls(value.replace("\\", "\\\\").replace('"', '\\"')) + '"'
