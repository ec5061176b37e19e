"""The proof that the rule list, the tree and the generated Python agree on every valid input."""

import ast
from contextlib import suppress
from operator import attrgetter

from msgspec import Struct

from rulegen.analysis.compare import find_differences
from rulegen.datatypes import Value, regions
from rulegen.datatypes.formatting import format_record
from rulegen.model import Leaf, Model, SingleHit
from rulegen.verify.errors import MismatchError, UnreadableError
from rulegen.verify.module import ModuleVerifier
from rulegen.verify.source import parse_compactly
lazy from rulegen.analysis.audit.context import TableContext

PROOF_STEPS = 30_000_000
_MIN_COMPACT_SIZE = 100_000
"""The bytes of a module that is worth parsing in pieces."""
_PARSE_ERRORS = SyntaxError, ValueError, RecursionError, MemoryError


class VerificationFailure(Struct, frozen=True):
    """Why a proof failed, with a counterexample if there is one."""

    message: str
    record: dict[str, Value] | None = None

    def __str__(self) -> str:
        if not self.record:
            return self.message
        return f"for {format_record(self.record)}, {self.message}"


def prove_rules(model: Model) -> VerificationFailure | None:
    """Prove that each tree always finds the first rule of its list that matches."""
    for ruleset in (*model.rulesets, *(*f.model.rulesets for f in model.functions.values())):
        rule_list, budget = Leaf(ruleset.rules, gap=True), regions.Budget(PROOF_STEPS)
        if isinstance(ruleset, SingleHit) and ruleset.tree != rule_list:
            key = attrgetter("id")
            differences = find_differences(ruleset.tree, rule_list, ruleset.domain, budget, key)
            for region, in_tree, in_list in differences:
                message = f"the tree finds {in_tree or 'no rule'}, the list {in_list or 'no rule'}"
                record = regions.generate_example(region, ruleset.attributes)
                return VerificationFailure(message, record)
    return None


def prove_module(source: bytes, model: Model) -> VerificationFailure | None:
    """Prove that a module's `decide`, `classify` and `explain` all match the model."""
    if len(source) > _MIN_COMPACT_SIZE:
        # The pieces lack line numbers, so a failure is looked for again in the whole.
        with suppress(*_PARSE_ERRORS, UnreadableError, MismatchError):
            _verify(parse_compactly(source), model)
            return None
    try:
        _verify(_parse(source), model)
    except UnreadableError as error:
        return VerificationFailure(f"it cannot be proved, because {error}")
    except MismatchError as error:
        return VerificationFailure(str(error), _find_counterexample(model, error))
    return None


def _parse(source: bytes) -> ast.Module:
    try:
        return ast.parse(source)
    except _PARSE_ERRORS as error:
        raise UnreadableError(error) from None


def _verify(module: ast.Module, model: Model) -> None:
    ModuleVerifier(module, model.public, regions.Budget(PROOF_STEPS)).verify()


def _find_counterexample(model: Model, error: MismatchError) -> dict[str, Value] | None:
    """Return a record of the model's inputs that reaches the region of `error`, if it has one."""
    is_own = any(ruleset is error.ruleset for ruleset in model.public.rulesets)
    if is_own and error.ruleset and error.region is not None:
        with suppress(regions.StepLimitExceededError):
            return TableContext(model, error.ruleset).find_example(error.region)
    return None
