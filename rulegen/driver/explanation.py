"""`rulegen.explain`: one case, or one logged decision, in the words of the sheet."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from rulegen.analysis.explain.case import Case, WhyNot
from rulegen.driver.models import open_model
from rulegen.driver.public_model import PublicModel
from rulegen.errors import RulegenError
from rulegen.files import AnyPath
from rulegen.language import use_locale
from rulegen.model import Model
from rulegen.model.json_documents import DocumentError, decode_document
from rulegen.render.reports.explanation.json_output import make_case_json
from rulegen.render.reports.explanation.text import describe_case
from rulegen.text import escape_controls
lazy from rulegen.analysis.explain.goals import parse_goal


class CaseExplanation(Struct, frozen=True):
    """What `explain` returns. `str` gives the text that the command prints."""

    _case: Case
    _decided: Mapping[str, Any]
    _why_not: WhyNot | None

    @property
    def ok(self) -> bool:
        """False if the case is in a gap, or a precondition or a formula refuses it."""
        return not self._case.run.refused_by

    def to_json(self) -> dict[str, Any]:
        """Return what the command prints with `--json`."""
        with use_locale(self._case.model.language):
            return make_case_json(self._case, self._decided, self._why_not)

    def __str__(self) -> str:
        with use_locale(self._case.model.language):
            return "\n".join(describe_case(self._case, self._why_not))

    __repr__ = __str__


def explain(
    model: Model | AnyPath,
    case: Mapping[str, Any],
    /,
    *,
    why_not: str | float | None = None,
    fingerprint: str | None = None,
    language: str | None = None,
) -> CaseExplanation:
    """Explain how `model`, which may be the path of a model file or a spec, decides `case`.

    `case` is what `decide_json` takes, or a logged `{"input": ..., "fingerprint": ...}`. `why_not`
    is `VALUE` or `NAME=VALUE`. Raise RulegenError if an input is invalid, or if `fingerprint` or
    the logged one is not the model's.
    """
    opened = PublicModel.from_model(model) if isinstance(model, Model) else open_model(model)
    opened = opened.in_language(language)
    document, logged_fingerprint = _unwrap_log_entry(opened, case)
    for expected in (fingerprint, logged_fingerprint):
        _check_fingerprint(opened, expected)
    checked = Case(opened.public, decode_document(opened, document))
    try:
        decided = opened.decide_json(document)
    except DocumentError as error:
        # A gap or a failed precondition has no path, and is explained rather than refused.
        if error.errors[0]["path"] or not checked.run.refused_by:
            problem = f"the case is not valid: {escape_controls(str(error))}"
            raise RulegenError(problem, "Give what `decide_json` takes.") from None
        decided = {}
    if why_not is None:
        return CaseExplanation(checked, decided, None)
    goal = parse_goal(checked.model, str(why_not))
    return CaseExplanation(checked, decided, checked.answer_why_not(goal))


def _unwrap_log_entry(model: Model, entry: Any) -> tuple[Mapping[str, Any], object]:
    """Return the case in `entry`, and its logged fingerprint or None.

    The keys `input` and `fingerprint` are the log's, unless they could be inputs of `model`.
    """
    if not isinstance(entry, Mapping):
        raise RulegenError("the case must be one JSON object", "Give the inputs by name.")
    inner = entry.get("input")
    is_log_entry = "fingerprint" in entry or entry.keys().isdisjoint({*model.inputs} - {"input"})
    if is_log_entry and isinstance(inner, Mapping) and "input" not in model.shapes:
        return inner, entry.get("fingerprint")
    if "fingerprint" not in entry or "fingerprint" in model.inputs:
        return entry, None
    if isinstance(inner, Mapping):
        problem = "`input` may be the logged case, or the record that the rules call `input`"
        raise RulegenError(problem, "Give only the case, and its fingerprint with --fingerprint.")
    return entry, entry["fingerprint"]


def _check_fingerprint(model: Model, expected: object) -> None:
    if expected is not None and expected != model.fingerprint:
        raise RulegenError(
            f"the case was decided by the rules with fingerprint {escape_controls(str(expected))}, "
            f"and this model has {model.fingerprint}",
            "Name the NAME.model.json with that fingerprint. `git log -S FINGERPRINT` finds it.",
        )
