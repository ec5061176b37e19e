"""Lowers the search of an object for optional keys that it has only in another spelling."""

from collections.abc import Iterator, Sequence

from rulegen.backend import ir
from rulegen.backend.ir import Operation
from rulegen.backend.ir.builders import get_length, make_literal, make_refusal, read_field, test_key
from rulegen.backend.lowering.symbols import Symbols, choose_identifier
from rulegen.datatypes.types import BOOLEAN, TEXT
from rulegen.expr.ir import Intrinsic
from rulegen.model.optional_keys import KEY_SEPARATORS, MISSPELLED, ObjectKeys, fold_key

_RECORD, _KEY = ir.Variable(ir.RECORD, "record"), ir.Variable(TEXT, "key")
_TEXTS = ir.SequenceType(TEXT)
_PATHS = ir.Variable(ir.BufferType(TEXT), "paths")


class KeySearch:
    """The function that implements `list_misspelled` of `keys`, which are those of `name`."""

    def __init__(self, name: str, keys: ObjectKeys, symbols: Symbols) -> None:
        self.keys = keys
        self._nested = {k: KeySearch(f"{name} {k}", x, symbols) for k, x in keys.nested.items()}
        stem = choose_identifier(name, ())
        self._name = symbols.allocate_global(f"_list_misspelled_{stem}_keys", "_")

    def test_unusual(self, record: ir.Expression) -> ir.Expression:
        """Return whether `record` lacks an optional key, and has a key that is not known."""
        absences = [ir.make_test(Intrinsic.NOT, test_key(record, x)) for x in self.keys.optional]
        is_known = ir.InSet(BOOLEAN, _KEY, [*self.keys.known])
        are_known = ir.Quantifier(BOOLEAN, [_KEY], [_list_keys(record)], is_known, True)
        has_other = ir.make_test(Intrinsic.NOT, are_known)
        return ir.make_test(Intrinsic.AND, ir.join_tests(Intrinsic.OR, absences), has_other)

    def call(self, record: ir.Expression) -> ir.Expression:
        return ir.Call(_PATHS.type, self._name, [record])

    def build_refusal(self, record: ir.Variable, prefix: Sequence[str | ir.Expression]) -> ir.If:
        """Return the statement that raises for a misspelled key, whose path follows `prefix`."""
        paths, zero = self.call(record), make_literal(0)
        tests = [ir.make_test(Intrinsic.GREATER, get_length(paths), zero)]
        if not self._nested:
            tests.insert(0, self.test_unusual(record))
        first = ir.Apply(TEXT, Operation.GET_ENTRY, [paths, zero])
        message = ir.Interpolation(TEXT, [*prefix, first, f" {MISSPELLED}"])
        return ir.If(ir.join_tests(Intrinsic.AND, tests), [make_refusal(message)])

    def build_functions(self) -> Iterator[ir.Function]:
        others = ir.Variable(_TEXTS, "others")
        body: list[ir.Statement] = [
            ir.Declare([others], self._fold_other_keys()),
            ir.Declare([_PATHS], ir.Apply(_PATHS.type, Operation.MAKE_BUFFER)),
        ]
        for key in self.keys.optional:
            is_similar = ir.make_test(Intrinsic.IN, make_literal(fold_key(key)), others)
            is_absent = ir.make_test(Intrinsic.NOT, test_key(_RECORD, key))
            is_misspelled = ir.make_test(Intrinsic.AND, is_similar, is_absent)
            body.append(ir.If(is_misspelled, [ir.Append(_PATHS, make_literal(key))]))
        for index, (key, search) in enumerate(self._nested.items(), 1):
            inner = ir.Variable(ir.NullableType(ir.RECORD), f"record{index}")
            append = ir.Append(_PATHS, ir.Interpolation(TEXT, [f"{key}.", _KEY]))
            loop = ir.ForEach(_KEY, search.call(ir.Variable(ir.RECORD, inner.name)), [append])
            body += (
                ir.Declare(
                    [inner], ir.Apply(inner.type, Operation.TO_RECORD, [read_field(_RECORD, key)])
                ),
                ir.If(ir.make_null_test(inner, is_negated=True), [loop]),
            )
            yield from search.build_functions()
        doc = ["Return the optional keys that `record` has only in another spelling."]
        yield ir.Function(self._name, [_RECORD], _PATHS.type, doc, [*body, ir.Return(_PATHS)])

    def _fold_other_keys(self) -> ir.Expression:
        folded = ir.Apply(TEXT, Intrinsic.LOWER_CASE, [_KEY])
        for separator in map(make_literal, KEY_SEPARATORS):
            folded = ir.Apply(TEXT, Intrinsic.REPLACE, [folded, separator, make_literal("")])
        is_other = ir.InSet(BOOLEAN, _KEY, [*self.keys.known], is_negated=True)
        return ir.Comprehension(_TEXTS, [_KEY], [_list_keys(_RECORD)], folded, is_other)


def _list_keys(record: ir.Expression) -> ir.Expression:
    return ir.Apply(_TEXTS, Operation.LIST_FIELDS, [record])
