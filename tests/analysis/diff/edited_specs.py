"""Random specs, random edits of them, and an interpreter that shares no code with rulegen."""

import copy
import operator
from dataclasses import dataclass, field
from itertools import product

SIGNS = {"<": operator.lt, ">=": operator.ge, "": operator.eq}
TOTALS = {"sum": sum, "max": max, "min": min, "collect": tuple}
RECORDS = [dict(zip("abc", values, strict=True)) for values in product(range(10), range(10), "xyz")]
REFUSED, GAP = "refused", "gap"


@dataclass
class Row:
    id: str
    cells: dict
    """A sign and a value for each column that the row tests."""
    value: object
    note: str = "as agreed"

    def matches(self, values):
        return all(SIGNS[sign](values[name], limit) for name, (sign, limit) in self.cells.items())


@dataclass
class Table:
    columns: dict
    """The values that a cell may name, by column."""
    values: list
    hit_policy: str
    default: object
    rows: list = field(default_factory=list)
    title: str = "A table"

    def list_hits(self, values):
        """Return the id and the value of each rule that contributes."""
        hits = {row.id: row.value for row in self.rows if row.matches(values)}
        if self.hit_policy == "first":
            hits = dict([*hits.items()][:1])
        if self.hit_policy in {"min", "max"} and hits:
            extreme = TOTALS[self.hit_policy](hits.values())
            hits = {row_id: value for row_id, value in hits.items() if value == extreme}
        return hits or ({} if self.default is None else {"default": self.default})

    def decide(self, values):
        hits = [*self.list_hits(values).values()]
        if self.hit_policy == "first":
            return hits[0] if hits else GAP
        return TOTALS[self.hit_policy](hits)

    def get_row(self, row_id):
        if row_id == "default":
            return None if self.default is None else Row(row_id, {}, self.default)
        return next((row for row in self.rows if row.id == row_id), None)

    def make_keys(self, name):
        lines = [["id", *self.columns, name, "note"]]
        for row in self.rows:
            cells = ("{} {}".format(*row.cells[c]) if c in row.cells else "-" for c in self.columns)
            lines.append([row.id, *map(str.strip, cells), row.value, row.note])
        keys = {"table": lines, "hit_policy": self.hit_policy, "title": self.title}
        if self.default is not None:
            return keys | {"default": self.default}
        return keys | ({"gaps": "allow"} if self.hit_policy == "first" else {})


@dataclass
class Formula:
    text: str
    """It is valid in Python too, once `constant` is filled in."""
    constant: int

    def decide(self, values):
        return eval(self.text.format(self.constant), {}, values)

    def make_keys(self, name):
        return self.text.format(self.constant)


@dataclass
class Spec:
    decisions: dict
    outcome: list
    maximum: int = 8
    label: str = "first input"
    title: str = "A policy"

    def run(self, record):
        """Return all values, up to the decision that has a gap for `record`."""
        values = dict(record)
        for name, decision in self.decisions.items():
            values[name] = decision.decide(values)
            if values[name] == GAP:
                break
        return values

    def decide(self, record):
        values = self.run(record)
        return GAP if GAP in values.values() else {name: values[name] for name in self.outcome}

    def classify(self, record):
        return REFUSED if record["a"] > self.maximum else self.decide(record)

    def substitute(self, name, donor):
        return Spec({**self.decisions, name: donor.decisions[name]}, self.outcome)

    def make_keys(self):
        attributes = {
            "a": {"type": "integer", "min": 0, "max": self.maximum, "label": self.label},
            "b": {"type": "integer", "min": 0, "max": 9},
            "c": ["x", "y", "z"],
        }
        decisions = {name: decision.make_keys(name) for name, decision in self.decisions.items()}
        keys = {"attributes": attributes, "title": self.title}
        if len(decisions) == 1:
            return decisions[self.outcome[0]] | keys
        return keys | {"decisions": decisions, "outcome": self.outcome}


def draw_cell(random, values):
    value = random.choice(values)
    return ("" if isinstance(value, str) else random.choice(["<", ">="])), value


def draw_row(random, table, row_id):
    names = random.sample([*table.columns], 2)
    cells = {name: draw_cell(random, table.columns[name]) for name in names}
    return Row(row_id, cells, random.choice(table.values))


def draw_table(random, columns, values, hit_policy):
    has_default = hit_policy in {"min", "max"} or (hit_policy == "first" and random.random() < 0.7)
    table = Table(columns, values, hit_policy, values[0] if has_default else None)
    table.rows = [draw_row(random, table, f"T{index}") for index in range(3)]
    return table


def draw_spec(random, shape):
    """Draw a `table`, a policy of `tables` and tests, one with a `price`, or any `policy`."""
    inputs = {"a": range(1, 8), "b": range(1, 9), "c": "xyz"}
    labels = ["low", "middle", "high"]
    if shape == "table":
        return Spec({"band": draw_table(random, inputs, labels, "first")}, ["band"])
    hit_policy = random.choice(["sum", "sum", "max", "min"])
    if shape in {"tables", "price"}:
        hit_policy = random.choice([hit_policy, "first"])
        decisions = {"points": draw_table(random, inputs, [0, 1, 2, 3], hit_policy)}
        if shape == "price":
            return Spec(decisions | {"fee": Formula("points * (b + {})", 1)}, ["fee"])
        decisions |= {
            "band": draw_table(random, {"points": [1, 2, 3], "a": range(2, 7)}, labels, "first"),
            "late": Formula("b > {} or points > a", 4),
            "reasons": draw_table(random, {"b": range(2, 6), "c": "xyz"}, ["p", "q"], "collect"),
        }
        return Spec(decisions, ["band", "late", "reasons"])
    decisions = {
        "limit": Formula("max(a, b - {})", 2),
        "points": draw_table(random, inputs, [0, 1, 2, 3], hit_policy),
        "band": draw_table(random, {"points": [1, 2, 3], "limit": range(2, 7)}, labels, "first"),
        "fee": Formula("min(points + b, {})", 6),
        "reasons": draw_table(random, {"fee": range(2, 6), "c": "xyz"}, ["p", "q"], "collect"),
    }
    return Spec(decisions, random.choice([["band", "fee", "reasons"], ["band", "reasons"]]))


def edit_spec(random, spec):
    """Return a copy of `spec` with a few random edits."""
    spec = copy.deepcopy(spec)
    for index in range(random.randint(1, 4)):
        decision = random.choice([*spec.decisions.values()])
        match random.choice(["maximum", "label", "title", *["decision"] * 9]):
            case "maximum":
                spec.maximum = random.choice([7, 9])
            case "label":
                spec.label = "another label"
            case "title":
                spec.title = "Another policy"
            case _ if isinstance(decision, Formula):
                decision.constant += random.choice([-1, 1])
            case _:
                edit_table(random, decision, f"N{index}")
    return spec


def edit_table(random, table, new_id):
    row = random.choice(table.rows)
    match random.choice(["cell", "cell", "value", "add", "drop", "note", "default", "settings"]):
        case "cell":
            name = random.choice([*row.cells])
            row.cells[name] = draw_cell(random, table.columns[name])
        case "value":
            row.value = random.choice(table.values)
        case "add":
            table.rows.insert(random.randrange(3), draw_row(random, table, new_id))
        case "drop" if len(table.rows) > 2:
            table.rows.remove(row)
        case "note":
            row.note = "as amended"
        case "default" if table.default is not None:
            table.default = random.choice(table.values)
        case "settings" if table.hit_policy in {"min", "max"}:
            table.hit_policy = "min" if table.hit_policy == "max" else "max"
        case "settings" if table.hit_policy != "sum":
            table.rows.reverse()
