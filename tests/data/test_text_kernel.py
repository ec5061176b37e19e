"""The kernel that reads unquoted text gives the columns that Arrow gives."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rulegen import kernels
from rulegen.data.columns.column import read_columns
from rulegen.data.read_options import ReadOptions
from rulegen.data.sources import delimited
from rulegen.data.sources.file import File

pytestmark = pytest.mark.skipif(not kernels.IS_COMPILED, reason="the kernels are not compiled")

NUMBERS = st.from_regex(r"-?[0-9]{1,9}([.,][0-9]{1,8})?", fullmatch=True)
DECIMALS = st.from_regex(r"-?[0-9]{1,7}(\.[0-9]{1,7})?", fullmatch=True)
ODD_NUMBERS = st.sampled_from(["-", "-.5", "5.", ".5", "-0", "007", "1e3", "1.2.3", " 1", "$1,000"])
ODD_CELLS = ODD_NUMBERS | st.sampled_from(["", "NA", "n.a.", "\u3000", "é", "2024-01-01", "1;2"])
WORDS = st.text("ab", max_size=12)


@st.composite
def tables(draw):
    kinds = st.sampled_from([NUMBERS, DECIMALS, DECIMALS | ODD_CELLS, WORDS, WORDS | ODD_CELLS])
    return draw(st.lists(st.tuples(draw(kinds), draw(kinds)), min_size=1, max_size=14))


def read_or_refuse(path, decimal):
    try:
        source = delimited.open_delimited(File(path, path.name), ReadOptions(separator=";"))
        columns = read_columns(source, {"a": (0, decimal), "b": (1, decimal)}).values()
    except ValueError as error:
        return str(error)
    cells = [[repr(column.get_cell(i)) for i in range(len(column.lines))] for column in columns]
    return cells, [(list(column.values), column.marks, column.lines.tolist()) for column in columns]


@settings(max_examples=30)
@given(tables(), st.sampled_from([".", ",", None]), st.sampled_from(["", "\n", "\n\n"]))
def test_the_kernel_reads_what_arrow_does(tmp_path_factory, rows, decimal, ending):
    path = tmp_path_factory.getbasetemp() / "kernel.csv"
    path.write_text("\n".join(map(";".join, [("a", "b"), ("1", "2"), *rows])) + ending, "utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "MIN_ARROW_SIZE", 0)
        patch.setattr("rulegen.data.columns.chunks.SAMPLE_SIZE", 2)
        actual = read_or_refuse(path, decimal)
        patch.setattr(delimited, "IS_COMPILED", False)
        assert actual == read_or_refuse(path, decimal)
