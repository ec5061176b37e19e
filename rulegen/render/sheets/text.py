"""The rule sheet as plain text and as Markdown."""

from collections.abc import Sequence

from rulegen.language import use_locale
from rulegen.model import Model
from rulegen.model.expectation import Expectation
from rulegen.render.sheets.sheet import get_sheet
from rulegen.templating import render


def emit_text(model: Model, expect: Sequence[Expectation] = ()) -> dict[str, str]:
    return _emit(model, expect, "txt")


def emit_markdown(model: Model, expect: Sequence[Expectation] = ()) -> dict[str, str]:
    return _emit(model, expect, "md")


def _emit(model: Model, expect: Sequence[Expectation], suffix: str) -> dict[str, str]:
    with use_locale(model.language):
        text = render(f"rules.{suffix}.j2", sheet=get_sheet(model, expect))
    return {f"{model.name}.rules.{suffix}": text}
