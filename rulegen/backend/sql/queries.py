"""Writes a schedule as a query on `cases`, or as one expression."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import batched, count
from math import ceil

from rulegen.backend.sql.dialects import Dialect
from rulegen.backend.sql.graph import GROUP_SIZE, Node
from rulegen.backend.sql.lists.builder import get_syntax
from rulegen.backend.sql.steps import Schedule, format_comment
from rulegen.datatypes.types import INTEGER, NULL_TYPE, NUMBER, TEXT, TIME, DataType, ListType

_MAX_SPARK_STEPS = 20
"""Spark's analyzer spends several of its 100 iterations on each step. More become a loop."""
_STEPS_PER_GROUP = 10
"""Planning a chain of inlined steps takes quadratic time, so a long one is cut into groups.

Spark has no MATERIALIZED, but a chain that long is a loop there.
"""
_DISPATCH_WIDTH = 32
"""The branches of each CASE that finds a step. Spark's parser pays for each level of nesting."""
_ARRAY_NAMES = {INTEGER: NUMBER, TIME: TEXT, NULL_TYPE: TEXT}
"""The types that share an array with another, in the state of that loop."""


def write_query(answers: Mapping[str, Node], dialect: Dialect, inputs: Sequence[str]) -> str:
    """Return a query for every column of `cases`, and then `answers` under their names."""
    writer = _Writer([*answers.values()], dialect, inputs)
    aliases = [dialect.quote_name(name) for name in answers]
    columns = [f"{sql} AS {x}" for sql, x in zip(writer.format_answers(), aliases, strict=True)]
    if not writer.schedule.steps:
        return "SELECT *,\n" + ",\n".join(columns) + "\nFROM cases"
    if dialect.whole_row is None:
        return writer.write_lateral_query(aliases)
    if writer.needs_loop:
        return writer.write_loop_query(aliases)
    (packed, unpacked), source = dialect.whole_row, "cases"
    if "{row}" in packed:
        (alias,) = dialect.make_distinct(["row of cases"], inputs)
        packed = packed.format(row=dialect.quote_name(alias))
        source = f"cases AS {packed}"
    return writer.write_select([unpacked.format("original"), *columns], packed, source)


def write_expression(answer: Node, dialect: Dialect, inputs: Sequence[str]) -> str:
    """Return an expression for `answer`, which reads the `inputs` of the enclosing query."""
    writer = _Writer([answer], dialect, inputs)
    if writer.needs_loop:
        return writer.write_loop(lambda answers: answers[0])
    if writer.schedule.steps and dialect.has_steps_in_expressions:
        return f"(\n{writer.write_select(writer.format_answers())}\n)"
    return writer.write_lambdas()


def _materialize_groups(selects: Sequence[tuple[str, str]]) -> Iterator[str]:
    """Yield a table for each group of `selects`, named as its last, which is planned by itself.

    Each of `selects` is the text before and after its source. They nest as subqueries, since
    PostgreSQL cannot find the type of `original` through a WITH inside a WITH.
    """
    number = 0
    for group in batched(selects, _STEPS_PER_GROUP, strict=False):
        source = f"step_{number}" if number else ""
        for before, after in group:
            number += 1
            query = f"{before}{source}{after}"
            source = f"(\n{query}\n) AS step_{number}"
        yield f"step_{number} AS MATERIALIZED (\n{query}\n)"


class _Writer:
    def __init__(self, answers: Sequence[Node], dialect: Dialect, inputs: Sequence[str]) -> None:
        self.dialect, self.answers = dialect, answers
        self.schedule = Schedule(answers, dialect, inputs)
        if (width := max(self.schedule.width, len(answers))) >= (limit := dialect.max_column_count):
            raise dialect.build_error(
                f"this policy, which needs {width:,} columns at once",
                f"The limit is {limit:,}. Split the policy, or name fewer decisions in `outcome`.",
            )
        # Spark would inline a step's column into a lambda, and so compute it for each item.
        is_long = len(self.schedule.steps) > (1 if self.schedule.has_loops else _MAX_SPARK_STEPS)
        self.needs_loop = is_long and not dialect.has_steps_in_expressions

    def _quote(self, column: Node) -> str:
        return self.dialect.quote_name(self.schedule.names[column])

    def format_answers(self) -> list[str]:
        return [self.schedule.format_use(answer, self._quote) for answer in self.answers]

    def write_select(self, selected: Sequence[str], packed_row: str = "", table: str = "") -> str:
        """Return the steps as common table expressions, and `selected` from the last.

        With `packed_row`, the first step reads `table`, whose row is carried as `original`.
        """
        selects, fence = [], f" {self.dialect.fence}" if self.dialect.fence else ""
        for number, step in enumerate(self.schedule.steps, 1):
            if number == 1:
                kept = [f"{packed_row} AS original"] if packed_row else []
                source = f"\n  FROM {table}" if packed_row else ""
            else:
                kept, source = ["*"], "\n  FROM "
                if step.kept is not None:
                    kept = [*(["original"] if packed_row else []), *map(self._quote, step.kept)]
            added = ",".join(
                f"{format_comment(column, '    ')}\n    "
                f"{self.schedule.format_definition(column, self._quote)} AS {self._quote(column)}"
                for column in step.columns
            )
            head = "".join(f" {column}," for column in kept)
            selects.append((f"  SELECT{head}{added}{source}", fence))
        columns, last_number = ",\n  ".join(selected), len(selects)
        if packed_row and last_number > 2 * _STEPS_PER_GROUP:
            tables = [*_materialize_groups(selects)]
        else:
            tables = [
                f"step_{i + 1} AS (\n{before}{f'step_{i}' if i else ''}{after}\n)"
                for i, (before, after) in enumerate(selects)
            ]
        return f"WITH {', '.join(tables)}\nSELECT\n  {columns}\nFROM step_{last_number}"

    # SQLite

    def write_lateral_query(self, aliases: Sequence[str]) -> str:
        """Return a query for SQLite, which has no row values and no LATERAL.

        A subquery gives one value, so several answers pass through JSON and `json_each`.
        """
        answers = self.format_answers()
        if len(answers) == 1:
            return f"SELECT *, (\n{self.write_select(answers)}\n) AS {aliases[0]}\nFROM cases"
        columns = []
        for index, (node, alias) in enumerate(zip(self.answers, aliases, strict=True)):
            group, offset = divmod(index, GROUP_SIZE)
            sql = f"json_extract(answers.value, '$[{group}][{offset}]')"
            if node.type.is_numeric:
                # JSON keeps 15 digits of a double, and `quote` all of them.
                quoted = f"replace(quote({answers[index]}), 'Inf', '9e999')"
                answers[index], sql = f"NULLIF({quoted}, 'NULL')", f"{sql} + 0"
            else:
                # Concatenation stops text that was built as JSON from being embedded as JSON.
                answers[index] += " || ''" if node.type is TEXT else ""
            columns.append(f"{sql} AS {alias}")
        groups = (",\n    ".join(group) for group in batched(answers, GROUP_SIZE, strict=False))
        arrays = ", ".join(f"json_array(\n    {group}\n  )" for group in groups)
        select = self.write_select([f"json_array(json_array({arrays}))"])
        selected = ",\n  ".join(["cases.*", *columns])
        return f"SELECT\n  {selected}\nFROM cases CROSS JOIN json_each((\n{select}\n)) AS answers"

    # Spark, which has no steps in a scalar subquery

    def _bind_step(self, number: int, format_column: Callable[[Node], str], body: str) -> str:
        """Return `body` in a lambda whose parameter has the columns of step `number`."""
        fields = ",".join(
            f"{format_comment(column, '  ')}\n  "
            f"{self.dialect.format_text(self.schedule.names[column])}, "
            + self.schedule.format_definition(column, format_column)
            for column in self.schedule.steps[number - 1].columns
        )
        return f"transform(array(named_struct({fields}\n)), step_{number} ->\n{body})[0]"

    def _format_field(self, column: Node) -> str:
        return f"step_{self.schedule.step_numbers[column]}.{self._quote(column)}"

    def write_lambdas(self) -> str:
        """Return the only answer, inside a lambda for each step, if there are any."""
        sql = self.schedule.format_use(self.answers[0], self._format_field)
        for number in range(len(self.schedule.steps), 0, -1):
            sql = self._bind_step(number, self._format_field, sql)
        return sql

    def write_loop_query(self, aliases: Sequence[str]) -> str:
        def pack(answers: Sequence[str]) -> str:
            fields = (f"\n  'answer_{i}', {sql}" for i, sql in enumerate(answers, 1))
            return f"named_struct({','.join(fields)}\n)"

        columns = (f"answers.answer_{i} AS {alias}" for i, alias in enumerate(aliases, 1))
        selected = ",\n  ".join(["original.*", *columns])
        return (
            f"WITH decided AS (\nSELECT struct(*) AS original,\n{self.write_loop(pack)}"
            f" AS answers\nFROM cases\n)\nSELECT\n  {selected}\nFROM decided"
        )

    def write_loop(self, pack: Callable[[Sequence[str]], str]) -> str:
        """Return a fold over the step numbers, whose depth does not depend on their count.

        Its state has an array of columns for each type. `pack` makes one value of the answers.
        """
        schedule, steps = self.schedule, self.schedule.steps[1:]
        columns = (*step.columns for step in steps)
        array_names = {column: _get_array_name(column.type) for column in columns}
        empty_arrays = {name: self._format_empty_array(x.type) for x, name in array_names.items()}
        lengths = dict.fromkeys(empty_arrays, 0)
        references = {column: self._format_field(column) for column in schedule.steps[0].columns}
        get_reference, bodies = references.__getitem__, []
        for step in steps:
            elements: dict[str, list[tuple[Node, str]]] = defaultdict(list)
            for column in filter(array_names.__contains__, step.kept or ()):
                elements[array_names[column]].append((column, references[column]))
            for column in step.columns:
                definition = schedule.format_definition(column, get_reference)
                sql = f"{format_comment(column, '    ')}\n    {definition}"
                elements[array_names[column]].append((column, sql))
            fields = []
            for name in lengths:
                array = f"state.{name}"
                if step.kept is not None:
                    array, lengths[name] = empty_arrays[name], 0
                if elements[name]:
                    array = f"concat({array}, array({', '.join(x for _, x in elements[name])}))"
                for column, _ in elements[name]:
                    references[column] = f"state.{name}[{lengths[name]}]"
                    lengths[name] += 1
                fields.append(f"'{name}', {array}")
            bodies.append(f"\n  named_struct({', '.join(fields)})")
        initial = ", ".join(f"'{name}', {empty_arrays[name]}" for name in lengths)
        answers = pack([schedule.format_use(answer, get_reference) for answer in self.answers])
        loop = (
            f"aggregate(sequence(2, {len(schedule.steps)}), named_struct({initial}),"
            f" (state, step) -> {_format_dispatch(bodies, 2)},\nstate -> {answers})"
        )
        return self._bind_step(1, get_reference, loop)

    def _format_empty_array(self, type: DataType) -> str:
        return get_syntax(self.dialect).format_list([], type)


def _get_array_name(type: DataType) -> str:
    """Return the field of the loop's state that holds the columns of `type`."""
    if isinstance(type, ListType):
        return f"{_get_array_name(type.item_type)}_list"
    return _ARRAY_NAMES.get(type, type).name


def _format_dispatch(bodies: Sequence[str], first_number: int) -> str:
    """Return a search for the body of `step`, as `bodies` start at `first_number`."""
    if len(bodies) == 1:
        return bodies[0]
    size = ceil(len(bodies) / _DISPATCH_WIDTH)
    *branches, (_, last) = (
        (number + size, _format_dispatch(group, number))
        for number, group in zip(count(first_number, size), batched(bodies, size, strict=False))
    )
    tests = " ".join(f"WHEN step < {end} THEN {body}" for end, body in branches)
    return f"CASE {tests} ELSE {last} END"
