"""The rule sheet as one web page that loads nothing, and a Model as a notebook shows it."""

from base64 import b64encode
from collections.abc import Sequence
from hashlib import sha256

from markupsafe import Markup
from msgspec.structs import replace

from rulegen.analysis.cases.witnesses import get_region_table
from rulegen.backend.javascript.module import emit_form_script
from rulegen.datatypes.formatting import format_count
from rulegen.language import _, use_locale
from rulegen.model import Decision, Model, RuleSet, SingleHit
from rulegen.model.expectation import Expectation
from rulegen.render.diagram.charts import build_charts
from rulegen.render.diagram.dependency_graph import lay_out_decisions
from rulegen.render.diagram.layout import Drawing, lay_out_tree
from rulegen.render.diagram.nodes import is_drawn_whole
from rulegen.render.diagram.svg import render_svg
from rulegen.render.sheets.labels import label_fields
from rulegen.render.sheets.page.form import (
    build_filter_fields,
    build_form_fields,
    select_initial_case,
)
from rulegen.render.sheets.page.probes import add_probes
from rulegen.render.sheets.page.script import format_page_data
from rulegen.render.sheets.panel import Panel
from rulegen.render.sheets.sections.grid import RuleGrid, build_rule_grid
from rulegen.render.sheets.sections.lookups import is_tabulated
from rulegen.render.sheets.sheet import get_sheet
from rulegen.templating import align_columns, get_environment, render
from rulegen.text import measure_width

_MAX_NOTEBOOK_RULES = 30
_RULES_PER_BATCH = 200
_PRINT_WIDTH = 115
_SCRIPTS = ("page.js", "tree.js", "filter.js", "fields.js", "results.js", "why_not.js", "form.js")


def emit(model: Model, expect: Sequence[Expectation] = ()) -> dict[str, str]:
    context = build_page_context(model, expect=expect)
    with use_locale(model.language):
        return {f"{model.name}.rules.html": render("rules.html.j2", **context)}


def build_page_context(
    model: Model, extra_style: str = "", expect: Sequence[Expectation] = ()
) -> dict[str, object]:
    """Return the variables of the page's template. `extra_style` follows the sheet's own CSS."""
    probed, operands = add_probes(model)
    module, sheet = emit_form_script(probed), get_sheet(model, expect)
    decisions = [decision.innermost for decision in model.decisions.values()]
    case = select_initial_case(model, expect)
    table = get_region_table(model) if model.is_label_table else None
    # The script shows a tree that is too large to draw, and expands its branches on demand.
    is_lookup = not model.linked and is_tabulated(decisions[0])
    is_folded = table is not None and not is_lookup and not is_drawn_whole(table)
    with use_locale(model.language):
        drawing = None if is_lookup else _lay_out_model(model, None if is_folded else table)
        data = format_page_data(model, table, drawing, case, operands)
        script = _join_inline_source(module, "{", data, *map(_read_static_file, _SCRIPTS), "}")
        style = build_page_style(model.fingerprint, extra_style)
        sections = (replace(d, figures=tuple(map(_fit_panel, d.figures))) for d in sheet.decisions)
        figures = tuple(map(_fit_panel, sheet.figures))
        return {
            "sheet": replace(sheet, figures=figures, decisions=(*sections,)),
            "language": model.language,
            "batch": _RULES_PER_BATCH,
            "grids": _build_grids(model),
            "function_grids": [_build_grids(x.model) for x in model.functions.values()],
            "anchors": {name: f"function-{i}" for i, name in enumerate(model.functions, 1)},
            "filters": [build_filter_fields(model, decision) for decision in decisions],
            **_render_drawing(drawing, live=table is not None),
            "tall": bool(drawing and drawing.shape == "outline"),
            "folded": is_folded,
            "charts": {r.name: build_charts(r, x) for r in model.rulesets if (x := r.ranking)},
            "fields": build_form_fields(model, case),
            "script": script,
            "style": style,
            "policy": build_content_policy(style, script),
        }


def build_page_style(fingerprint: str, extra_style: str = "") -> Markup:
    """Return a sheet's CSS, with `fingerprint` in each printed page's footer, and `extra_style`."""
    footer = f"{_('Fingerprint')} {fingerprint}"
    pages = _("Page {page} of {pages}", page='" counter(page) "', pages='" counter(pages) "')
    style = _read_static_file("sheet.css").replace("FINGERPRINT", footer).replace("PAGES", pages)
    return _join_inline_source(style, extra_style)


def build_content_policy(style: str, script: str = "") -> Markup:
    """Return a Content-Security-Policy that allows only the inline `style` and `script`."""
    scripts = f"script-src {_hash_source(script)}; " if script else ""
    return Markup(
        f"default-src 'none'; {scripts}style-src {_hash_source(style)}; "
        "img-src data:; font-src data:; base-uri 'none'; form-action 'none'"
    )


def _build_grids(model: Model) -> list[RuleGrid | None]:
    bodies = (decision.innermost for decision in model.decisions.values())
    return [
        build_rule_grid(label_fields(model, x)) if isinstance(x, RuleSet) else None for x in bodies
    ]


def _lay_out_model(model: Model, decision: Decision | None) -> Drawing | None:
    """Return a policy's graph unless that is one box, or else any tree of `decision`."""
    if model.linked:
        return lay_out_decisions(model) if len(model.decisions) > 1 or model.functions else None
    return lay_out_tree(decision) if isinstance(decision, SingleHit) else None


def _render_drawing(drawing: Drawing | None, *, live: bool) -> dict[str, str]:
    """Return the template variables for `drawing`."""
    if drawing is None:
        return {"tree": Markup(), "caption": ""}
    return {"tree": render_svg(drawing, live), "caption": drawing.caption}


def render_notebook_view(model: Model) -> str:
    """Return the first rules and the tree, with no script, no id and no style sheet."""
    sheet = get_sheet(model)
    hidden = max(len(sheet.rules) - _MAX_NOTEBOOK_RULES, 0)
    with use_locale(model.language):
        drawing = _lay_out_model(model, next(iter(model.decisions.values())))
        return render(
            "notebook.html.j2",
            sheet=replace(
                sheet,
                rules=sheet.rules[:_MAX_NOTEBOOK_RULES],
                decisions=sheet.decisions[:_MAX_NOTEBOOK_RULES],
                functions=sheet.functions[:_MAX_NOTEBOOK_RULES],
            ),
            more=format_count(hidden, "more rule") if hidden else "",
            **_render_drawing(drawing, live=False),
        )


def _fit_panel(panel: Panel) -> Panel:
    """Return a confusion matrix too wide for paper as a list of the cells that are not zero."""
    names = panel.header[1:]
    full_title = _("Confusion matrix: actual outcomes down, decided outcomes across")
    if full_title not in panel.title or len(names) < 3:
        return panel
    if measure_width(align_columns([panel.header, *panel.rows], True)[0]) <= _PRINT_WIDTH:
        return panel
    rows = []
    for actual, *counts in panel.rows:
        pairs = zip(names, counts, strict=True)
        cells = (_("{n} as {outcome}", n=n, outcome=name) for name, n in pairs if n != "0")
        rows.append((actual, _("; ").join(cells)))
    title = panel.title.replace(full_title, _("Confusion matrix, without its zeros"))
    return Panel(title, (_("actual"), _("decided")), tuple(rows))


def _read_static_file(name: str) -> str:
    """Return the file `name` from the template directory, without rendering it."""
    jinja = get_environment()
    assert jinja.loader
    return jinja.loader.get_source(jinja, name)[0]


def _join_inline_source(*parts: str) -> Markup:
    """Join `parts` with LF line ends, which is the form that a browser hashes."""
    return Markup("\n".join(("", *parts)).replace("\r\n", "\n"))


def _hash_source(source: str) -> str:
    """Return the Content-Security-Policy hash source for an inline script or style."""
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"
