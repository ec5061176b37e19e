"""The counts that learned rules carry into an exported table, and their invalidation by edits.

An exported note ends with a checksum of all the logic that its count depends on. A build of the
table computes the checksum again, and keeps the count only if the two agree.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from hashlib import sha256

from msgspec.structs import replace

from rulegen.datatypes import Attribute, ValueSet
from rulegen.expr.ir import Intrinsic
from rulegen.language import SheetWarning, message
from rulegen.model import Decision, FormulaDecision, Rule, RuleSet
from rulegen.model.quality.evidence_notes import LEARNED_NOTE, STALE_NOTE, UNVERIFIED_NOTE
from rulegen.model.quality.provenance import format_evidence
from rulegen.model.rules.table import Table
from rulegen.text import escape_controls

_MAX_LISTED = 10
_STALE_WARNING = message(
    "The evidence of {rules} is stale, as the rules were edited after they were "
    "learned. The counts are dropped, and any rate that they give is not measured."
)


class Checksums:
    """Checksums of rules, given the `decisions` whose results they may test."""

    def __init__(self, decisions: Iterable[Decision]) -> None:
        self._owners = {x.name: decision for decision in decisions for x in decision.results}
        self._by_decision: dict[str, str] = {}

    def iter_checksums(self, rules: Sequence[Rule], hit_policy: str) -> Iterator[str]:
        """Yield a checksum for each of `rules`.

        Under `sum`, a count depends on the rule's conditions. Otherwise it depends on the
        conditions of the earlier rules too, and on the rule's outcome.
        """
        conditions = ""
        for rule in rules:
            if hit_policy == "sum":
                yield self._hash_conditions(rule)[:8]
            else:
                conditions = _hash(conditions, self._hash_conditions(rule))
                yield _hash(hit_policy, conditions, str(rule.result))[:8]

    def _hash_conditions(self, rule: Rule) -> str:
        tests = [
            (c.attribute.name, _list_values(c.attribute, c.values), self._hash_source(c.attribute))
            for c in rule.conditions
            if c.attribute.name in rule.region
        ]
        return _hash(*sorted(tests))

    def _hash_source(self, attribute: Attribute) -> str:
        return _hash(attribute.places, self._hash_decision(attribute.name))

    def _hash_decision(self, result_name: str) -> str:
        """Return the hash of the logic that computes `result_name`, or "" for an input."""
        # A policy can be deeper than the recursion limit, so this is an explicit depth-first walk.
        stack = [result_name]
        while stack:
            if not self._is_pending(name := stack[-1]):
                stack.pop()
            elif pending := [*filter(self._is_pending, self._owners[name].uses)]:
                stack += pending
            else:
                self._by_decision[name] = self._hash_logic(self._owners[name])
        return self._by_decision.get(result_name, "")

    def _is_pending(self, name: str) -> bool:
        return name in self._owners and name not in self._by_decision

    def _hash_logic(self, decision: Decision) -> str:
        sources = [self._by_decision.get(name, "") for name in sorted(decision.uses)]
        body, places = decision.innermost, [result.places for result in decision.results]
        logic: object = str(body.formulas[0]) if isinstance(body, FormulaDecision) else None
        if isinstance(body, RuleSet):
            logic = body.hit_policy, [(self._hash_conditions(x), str(x.result)) for x in body.rules]
        calendars = {*formula.calendars for formula in body.formulas}
        holidays = sorted((x.name, x.holidays, x.weekend) for x in calendars)
        return _hash(
            sources, decision.for_each, logic, places, holidays, self._hash_calls(decision)
        )

    def _hash_calls(self, decision: Decision) -> list[str]:
        """Return the hash of the logic of each function's result that `decision` uses."""
        nodes = (*term.walk() for term in decision.terms)
        calls = {node.value for node in nodes if node.operator is Intrinsic.CALL}
        return sorted(
            Checksums(function.model.decisions.values())._hash_decision(result)
            for function, result in calls
        )


def _list_values(attribute: Attribute, values: ValueSet) -> str:
    """Return `values` as text that does not depend on the order of the attribute's categories."""
    values &= attribute.domain
    if attribute.is_enumerated:
        choices = attribute.choices
        members = sorted(repr(choices[index : index + 1]) for index in values.list_indexes())
        return repr((members, values.blank))
    return repr(([edge + 0.0 for edge in values.edges], values.blank))


def _hash(*parts: object) -> str:
    return sha256(ascii(parts).encode()).hexdigest()


def format_exported_note(rule: Rule) -> str:
    return f"Learned: {format_evidence(rule)}" if rule.is_learned else rule.note


def iter_exported_notes(decisions: Mapping[str, Decision], ruleset: RuleSet) -> Iterator[str]:
    """Yield the note of each rule of `ruleset`, with a checksum after any learned count."""
    notes = [*map(format_exported_note, ruleset.rules)]
    if not any(map(LEARNED_NOTE.search, notes)):
        yield from notes
        return
    checksums = Checksums(decisions.values()).iter_checksums(ruleset.rules, ruleset.hit_policy)
    for note, checksum in zip(notes, checksums, strict=True):
        yield LEARNED_NOTE.sub(rf"Learned: \g<count> [check {checksum}]", note)


def remove_stale_warnings[Text: str](texts: Iterable[Text]) -> tuple[Text, ...]:
    """Return `texts` without the warnings of `verify_evidence`."""
    return tuple(text for text in texts if not text.endswith(_STALE_WARNING.partition("}")[2]))


def verify_evidence(
    decisions: Mapping[str, Decision], table: Table
) -> tuple[Table, list[SheetWarning]]:
    """Return `table` without the learned counts that no longer hold, and a note on those.

    A count without a checksum, as from a DMN file, cannot be verified and is labelled so.
    """
    if not any(LEARNED_NOTE.search(row.note) for row in table.rows):
        return table, []
    checksums = Checksums(decisions.values()).iter_checksums(table.rows, table.hit_policy)
    rows, stale_ids = [], []
    for row, checksum in zip(table.rows, checksums, strict=True):
        note = row.note
        if match := LEARNED_NOTE.search(note):
            if match["checksum"] == checksum:
                note = LEARNED_NOTE.sub(r"Learned: \g<count>", note)
            elif match["checksum"] is None:
                note = LEARNED_NOTE.sub(rf"{UNVERIFIED_NOTE}: \g<count>", note)
            else:
                note = LEARNED_NOTE.sub(STALE_NOTE, note)
                stale_ids.append(row.id)
        cells = tuple(note if LEARNED_NOTE.search(cell) else cell for cell in row.cells)
        rows.append(replace(row, note=note, cells=cells))
    table = replace(table, rows=tuple(rows))
    if not stale_ids:
        return table, []
    ids = [*stale_ids[:_MAX_LISTED], "..."] if stale_ids[_MAX_LISTED:] else stale_ids
    return table, [SheetWarning(_STALE_WARNING, rules=escape_controls(", ".join(ids)))]
