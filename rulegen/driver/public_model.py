"""`rulegen.Model`: the core Model, with the methods that need higher packages."""

from typing import Any

from msgspec.structs import asdict, replace

from rulegen.datatypes.formatting import format_list
from rulegen.errors import RulegenError
from rulegen.files import AnyPath, is_path
from rulegen.language import LANGUAGES
from rulegen.model import Model, serialization
lazy from rulegen.frontend.keys import merge_read_options
lazy from rulegen.render.diagram.plot import plot
lazy from rulegen.render.sheets.page.html import render_notebook_view
lazy from rulegen.runtime.batch.frames import classify_frame


class PublicModel(Model, frozen=True):
    """A Model that can also classify a table, draw itself, and be pickled: `rulegen.Model`."""

    @classmethod
    def from_model(cls, model: Model) -> PublicModel:
        return cls(**asdict(model))

    def in_language(self, language: str | None) -> PublicModel:
        """Return the same rules, with sheets and plots in another language if one is named."""
        if language not in {None, *LANGUAGES}:
            problem = f"`language` must be {format_list(LANGUAGES)}, not {language!r}"
            raise RulegenError(problem, "Name one of those.")
        return replace(self, language=language) if language else self

    def classify_table(
        self,
        table: Any,
        *,
        invalid: Any = "error",
        steps: bool = False,
        reasons: int = 0,
        **reading: Any,
    ) -> Any:
        """Return a pandas, Polars or Arrow table with each row's outcome and rule id added.

        An invalid row raises RulegenError. With `invalid="mark"` it gets no outcome instead, and
        one more column says why. Values count just as in `classify`, unless `decimal` or
        `date_format` is given: then text is read as a file's is. A path takes `encoding` and
        `sheet`. With `steps`, each decision of a policy gets a column, and so do its rules.
        `reasons` adds so many of the rules of a points table that lost most points.
        """
        is_text = reading or is_path(table)
        options = merge_read_options(self.conventions, reading) if is_text else None
        return classify_frame(self, table, options, invalid, steps, reasons)

    def plot(self, path: AnyPath | None = None, **options: Any) -> Any:
        """Return a Matplotlib figure of the tree or the decisions. With a path, save it too."""
        return plot(self.in_language(options.pop("language", None)), path, **options)

    def _repr_html_(self) -> str:
        return render_notebook_view(self)

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickling a deep tree as it is would overflow the stack.
        return _load_pickled_model, (serialization.dump_model(self),)


def _load_pickled_model(text: str) -> PublicModel:
    return PublicModel.from_model(serialization.load_model(text))
