"""Finds the columns of some examples that the formulas under their `derive` read."""

from collections.abc import Collection

from msgspec.structs import replace

from rulegen.data.cells.scalars import quote
from rulegen.errors import RulegenError
from rulegen.expr.errors import FormulaError
from rulegen.expr.scopes.outline import Outline
from rulegen.expr.scopes.scope import Scope
from rulegen.frontend.passes.loops import enter_loop
from rulegen.frontend.passes.parsed import FormulaText
from rulegen.frontend.passes.resolved import Declarations, ExampleColumns, ResolvedDecision


def add_operands(
    decision: ResolvedDecision, outline: Outline, results: Collection[str], declared: Declarations
) -> ResolvedDecision:
    """Return `decision` with the columns that its formulas read, tested or not.

    `results` are those of the policy's decisions. A formula that reads the outcome is refused.
    """
    body = decision.body
    assert isinstance(body, ExampleColumns)
    roles = body.roles
    indexes = {name: index for index, name in enumerate(roles.header) if name}
    names = dict.fromkeys((*indexes, *declared, *outline.shapes, *results))
    scope = enter_loop(decision.spec, Scope([*names], outline=outline))
    operands: dict[str, int] = {}
    for spec in decision.spec.derived:
        formula = spec.body
        assert isinstance(formula, FormulaText)
        try:
            used = scope.find_references(formula.text).names
        except FormulaError as error:
            raise formula.locate_error(error) from None
        if leaked := [name for name in used if name in (*roles.outcomes, *decision.results)]:
            problem = f"{quote(spec.name)} uses {quote(leaked[0])}, which the rules are to decide"
            remedy = "Derive it only from what is known before the outcome is."
            raise RulegenError(problem, remedy, spec.location)
        operands |= {n: indexes[n] for n in used if n in indexes and n not in results}
    roles = replace(
        roles,
        indexes=roles.indexes | operands,
        declarations={n: declared[n] for n in operands if n in declared} | roles.declarations,
        operands=tuple(operands),
        ignored=tuple(name for name in operands if name not in roles.indexes),
    )
    columns = [*dict.fromkeys((*decision.columns, *operands))]
    return replace(decision, body=body._replace(roles=roles), columns=columns)
