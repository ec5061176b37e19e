"""Every message that the source and the templates ask a catalogue for."""

import ast
import re

import jinja2

from tests.helpers import ROOT


def _extract_texts(node):
    """Yield the constant text of an argument, or of both sides of a choice."""
    if isinstance(node, ast.Constant | jinja2.nodes.Const):
        yield node.value
    elif isinstance(node, ast.IfExp):
        yield from (*_extract_texts(node.body), *_extract_texts(node.orelse))
    elif isinstance(node, jinja2.nodes.CondExpr):
        yield from (*_extract_texts(node.expr1), *_extract_texts(node.expr2))


def collect_messages():
    """Return each message, with its plural if it has one."""
    plurals = {}
    for path in sorted((ROOT / "rulegen").rglob("*.py")):
        if "from rulegen.language import " not in (source := path.read_text("utf-8")):
            continue
        translates = re.search(r"from rulegen\.language import .*\b_\b", source)
        for call in (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)):
            name, arguments = (
                getattr(call.func, "id", ""),
                [[*_extract_texts(a)] for a in call.args],
            )
            if name in {"_", "message", "SheetWarning"}:
                plurals |= dict.fromkeys(arguments[0])
            elif name == "plural":
                plurals |= dict(zip(*arguments[:2], strict=True))
            elif name == "format_count" and translates:
                plurals |= {f"{{n}} {noun}": f"{{n}} {noun}s" for noun in arguments[1]}
    for path in sorted((ROOT / "templates").rglob("*.j2")):
        for call in jinja2.Environment().parse(path.read_text("utf-8")).find_all(jinja2.nodes.Call):
            if getattr(call.node, "name", "") == "_":
                plurals |= dict.fromkeys(_extract_texts(call.args[0]))
    return plurals
