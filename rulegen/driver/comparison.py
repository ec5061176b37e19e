"""The library's `diff`, which compares two models, model files or specs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from rulegen.analysis.diff.differ import UnsettledDiff, diff_models
from rulegen.analysis.diff.results import Diff
from rulegen.data.read_options import partition_read_keys
from rulegen.driver.models import is_model_file, open_model, train
from rulegen.files import is_path
from rulegen.language import use_locale
from rulegen.model import Conventions, Model
lazy from rulegen.frontend.keys import merge_read_options
lazy from rulegen.render.reports.change_sheet import render_change_sheet
lazy from rulegen.runtime.batch.changes import count_changes


def diff(old: Any, new: Any, data: Any = None, **keys: Any) -> Diff:
    """Return exactly the inputs that two models decide differently, or that only one accepts.

    Each is a Model, a model file, or whatever `train` takes. The result is true if they differ.
    With `data`, a file or a table, it counts the rows that each change affects. Keywords are spec
    keys, for whichever of the two is not built yet. Those that say how to read a file, such as
    `encoding`, are for the data and for bare data files.
    """
    old_model, new_model, read_options = _open_both(old, new, keys)
    return _count_rows(diff_models(old_model, new_model), old_model, new_model, data, read_options)


def diff_with_sheet(
    old: Any, new: Any, data: Any, max_count: int | None, **keys: Any
) -> tuple[Diff, str]:
    """Return the diff and its change sheet, both in the new model's language or the one named."""
    old_model, new_model, read_options = _open_both(old, new, keys)
    language = new_model.language
    with use_locale(language):
        found = diff_models(old_model, new_model)
    result = _count_rows(found, old_model, new_model, data, read_options)
    with use_locale(language):
        return result, render_change_sheet(old_model, new_model, result, max_count, language)


def _count_rows(
    result: Diff | UnsettledDiff, old: Model, new: Model, data: Any, keys: Mapping[str, Any]
) -> Diff:
    """Return `result` with the counts of `data`. Raise its error if no row settles it."""
    if isinstance(result, UnsettledDiff):
        counted = _count_rows(result.diff, old, new, data, keys)
        if not (counted.data and counted.data.changed):
            raise result.error
        return counted
    if data is None:
        return result
    conventions = old.conventions if new.conventions == Conventions() else new.conventions
    return count_changes(result, old, new, data, merge_read_options(conventions, keys))


def _open_both(old: Any, new: Any, keys: Mapping[str, Any]) -> tuple[Model, Model, dict[str, Any]]:
    """Return the two models, and those of `keys` that are read options."""
    read_options, keys = partition_read_keys(keys)
    both_built = _is_built(old) and _is_built(new)
    old_model, new_model = (
        _open(source, keys if both_built or not _is_built(source) else {}, read_options)
        for source in (old, new)
    )
    if "language" in keys:  # It overrides both, so it is no edit.
        old_model, new_model = (
            replace(model, language=keys["language"]) for model in (old_model, new_model)
        )
    return old_model, new_model, read_options


def _is_built(source: Any) -> bool:
    return isinstance(source, Model) or (is_path(source) and is_model_file(source))


def _open(source: Any, keys: Mapping[str, Any], read_options: Mapping[str, Any]) -> Model:
    if isinstance(source, Model):
        return source
    if _is_built(source):
        return open_model(source, **keys)
    is_spec = is_path(source) and Path(source).suffix.lower() in {".yaml", ".yml"}
    open_source = open_model if is_path(source) else train
    return open_source(source, **keys, **({} if is_spec else read_options))
