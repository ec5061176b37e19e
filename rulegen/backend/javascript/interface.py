"""The types and the signatures that a module exports, as its JSDoc and as TypeScript."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rulegen.backend import ir
from rulegen.backend.javascript.emitter import JavaScriptEmitter
from rulegen.backend.javascript.literals import format_type_key
from rulegen.backend.lowering.symbols import Symbols
from rulegen.model import Decision, Model, RuleSet
from rulegen.model.json_documents import list_json_outcomes

_TEMPORAL_NOTES = {
    "TO_DATE": 'A date is text, "YYYY-MM-DD": a Date is refused, as its day depends on the time '
    "zone.",
    "TO_TIME": 'A time is text, "HH:MM" or "HH:MM:SS".',
    "TO_DATETIME": 'A datetime is text, "YYYY-MM-DDTHH:MM:SS", which is converted to UTC if it has '
    "an offset.",
}
_OTHER_KEYS = "[other: string]: any,"


class TypeAlias(NamedTuple):
    name: str
    doc: Sequence[str]
    lines: Sequence[str]
    """Those of the type, whose syntax is the same in both languages."""

    @property
    def jsdoc(self) -> str:
        typedef = "@typedef {" + "\n".join(self.lines) + "} " + self.name
        return _format_block_comment(self.doc, typedef.split("\n"))

    @property
    def typescript(self) -> str:
        definition = f"export type {self.name} = " + "\n".join(self.lines) + ";"
        return f"{_format_block_comment(self.doc)}\n{definition}" if self.doc else definition


class Property(NamedTuple):
    name: str
    type: str
    doc: str = ""


class ObjectType(NamedTuple):
    """A type alias whose properties have their own documentation."""

    name: str
    doc: Sequence[str]
    properties: Sequence[Property]

    @property
    def jsdoc(self) -> str:
        tags = (f"@property {{{x.type}}} {x.name} {x.doc}".rstrip() for x in self.properties)
        return _format_block_comment(self.doc, [f"@typedef {{object}} {self.name}", *tags])

    @property
    def typescript(self) -> str:
        members = []
        for name, type, doc in self.properties:
            members += [f"/** {doc} */"] if doc else []
            members.append(f"{name}: {type},")
        return TypeAlias(self.name, self.doc, _enclose_members(members)).typescript


class Signature(NamedTuple):
    """That of an exported function of one parameter."""

    name: str
    doc: str
    parameter: Property
    return_type: str
    throws: str

    @property
    def jsdoc(self) -> str:
        tags = [f"@param {{{self.parameter.type}}} {self.parameter.name}"]
        tags += f"@returns {{{self.return_type}}}", f"@throws {self.throws}"
        return _format_block_comment([self.doc], tags)

    @property
    def typescript(self) -> str:
        comment = _format_block_comment([self.doc], [f"@throws {self.throws}"])
        parameter = f"{self.parameter.name}: {self.parameter.type}"
        return f"{comment}\nexport function {self.name}({parameter}): {self.return_type};"


class Interface:
    """What `module` exports. Read it only once `emitter` has printed the module's functions."""

    def __init__(self, model: Model, module: ir.Module, emitter: JavaScriptEmitter) -> None:
        self._model, self._module, self._emitter = model.public, module, emitter
        self._inputs = [input for input in module.inputs if input.is_used]

    @property
    def types(self) -> list[TypeAlias | ObjectType]:
        """Those of `classify` and `explain`."""
        outcome = TypeAlias("Outcome", [], [self._emitter.format_type(self._module.outcome_type)])
        if not self._module.reasons:
            return [self._define_row(), outcome, _EXPLANATION, self._define_step()]
        explanation = _EXPLANATION._replace(properties=[*_EXPLANATION.properties, _REASONS])
        return [self._define_row(), outcome, explanation, self._define_step(), _REASON]

    @property
    def json_types(self) -> list[TypeAlias]:
        """Those of `decideJson`."""
        return [self._define_document(), self._define_audit_record(), _DOCUMENT_ERROR]

    @property
    def rules_type(self) -> str:
        if self._module.is_inlined:
            return "readonly Readonly<Explanation>[]"
        reasons = ' | "reasons"' if self._module.reasons else ""
        rule = f'Readonly<Omit<Explanation, "outcome" | "rule" | "steps"{reasons}>>'
        return f"Record<string, Record<string, {rule}>>"

    @property
    def classify(self) -> Signature:
        gap = " or no rule covers it" if "GAP_ERROR" in self._emitter.used else ""
        throws = f"{{RangeError}} if the record is invalid{gap}"
        return Signature("classify", "Decide a record.", _ROW, "Outcome", throws)

    @property
    def explain(self) -> Signature:
        doc, throws = self._module.explain.doc[0], "{RangeError} as `classify` does"
        return Signature("explain", doc, _ROW, "Readonly<Explanation>", throws)

    @property
    def decide_json(self) -> Signature:
        doc, document = self._module.decide_json.doc[0], Property("document", "InputDocument")
        throws = "{DocumentError} if the document is refused"
        return Signature("decideJson", doc, document, "AuditRecord", throws)

    def _define_row(self) -> TypeAlias:
        doc = ["A record, keyed by column name. Other keys are ignored. Blank is null or NaN."]
        doc += (note for name, note in _TEMPORAL_NOTES.items() if name in self._emitter.used)
        members = []
        for input in self._inputs:
            type = self._emitter.format_input_type(input.keyword.type)
            type = f"bigint | {type}" if type.startswith("number") else type
            members.append(f"{format_type_key(input.column)}: {type},")
        return TypeAlias("Row", doc, _enclose_members([*members, _OTHER_KEYS]))

    def _define_step(self) -> ObjectType:
        rules = Property("rules", "readonly string[]", "the ids of the rules that applied")
        if self._module.has_item_rules:
            rules = Property("rules", "readonly any[]", f"{rules.doc}, or those of each item")
        parts = Property("parts", "readonly any[]", "what each of those gave")
        return ObjectType("Step", [], [Property("outcome", "any"), rules, parts])

    def _define_document(self) -> TypeAlias:
        members = []
        for input in self._inputs:
            mark = "?" if isinstance(input.keyword.type, ir.NullableType) else ""
            type = self._emitter.format_input_type(input.keyword.type)
            members.append(f"{format_type_key(input.column)}{mark}: {type},")
        doc = ["A record in JSON values. An optional key may be absent."]
        return TypeAlias("InputDocument", doc, _enclose_members([*members, _OTHER_KEYS]))

    def _define_audit_record(self) -> TypeAlias:
        symbols = Symbols(self._model, ())

        def format_result(name: str) -> str:
            return self._emitter.format_type(symbols.get_result_type(name))

        outcomes = (
            f"{format_type_key(key)}: {format_result(name)},"
            for key, name in list_json_outcomes(self._model).items()
        )
        steps = (
            f"{format_type_key(name)}: "
            f"{{outcome: {format_result(name)}, rules: {_format_rule_ids(decision)}}},"
            for name, decision in self._model.decisions.items()
        )
        members = [
            "fingerprint: string,",
            *_enclose_members(outcomes, "outcome: {", "},"),
            *_enclose_members(steps, "steps: {", "},"),
        ]
        doc = ["What was decided, and by which rules of which sheet."]
        return TypeAlias("AuditRecord", doc, _enclose_members(members))


_ROW = Property("row", "Row")
_EXPLANATION = ObjectType(
    "Explanation",
    ["A rule of the sheet, with its evidence."],
    [
        Property("outcome", "Outcome"),
        Property("rule", "string", "its id on the sheet"),
        Property("conditions", "readonly string[]"),
        Property("support", "number | null", "the examples that this rule decided"),
        Property("confidence", "number | null", "the share of them that had its outcome"),
        Property("line", "number | null", "where it stands in a hand-written table"),
        Property("note", "string"),
        Property("steps", "Record<string, Step>", "what each decision gave"),
    ],
)
_REASONS = Property("reasons", "readonly Reason[]", "from the largest loss")
_REASON = ObjectType(
    "Reason",
    ["A rule on which a record loses points against the lowest possible total."],
    [
        Property("rule", "string"),
        Property("points", "number"),
        Property("conditions", "readonly string[]"),
    ],
)
_DOCUMENT_ERROR = TypeAlias(
    "DocumentError",
    ["Its `errors` has an entry for each invalid field."],
    ["RangeError & {errors: Array<{path: string, message: string}>}"],
)


def _format_rule_ids(decision: Decision) -> str:
    depth = len(decision.iterations) if isinstance(decision.innermost, RuleSet) else 0
    return "string" + "[]" * (depth + 1)


def _enclose_members(members: Iterable[str], opening: str = "{", closing: str = "}") -> list[str]:
    return [opening, *(f"    {member}" for member in members), closing]


def _format_block_comment(doc: Sequence[str], tags: Sequence[str] = ()) -> str:
    lines = [*doc, "", *tags] if doc and tags else [*doc, *tags]
    if len(lines) == 1:
        return f"/** {lines[0]} */"
    return "\n".join(["/**", *(f" * {line}".rstrip() for line in lines), " */"])
