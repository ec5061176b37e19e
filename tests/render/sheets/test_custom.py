"""Users' own templates: what they can do, what they cannot, and the C target in the docs."""

import ctypes
import json
import re
import shutil
import subprocess
from math import nan

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rulegen
from rulegen import RulegenError
from rulegen.datatypes.formatting import format_value
from rulegen.render.sheets.custom_context import build_template_context
from rulegen.testing import answer, boundary_records, valid_records
from tests.building import build_files
from tests.helpers import ROOT, RULES, enumerate_records
from tests.strategies import TYPES, tree_models

DOCS = (ROOT / "docs" / "sheets.md").read_text("utf-8")


@pytest.fixture(scope="module")
def loan():
    return rulegen.train(RULES / "loan.yaml")


def write_files(path, files):
    for name, text in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


@pytest.fixture(scope="module")
def in_c(need, tmp_path_factory):
    """Compile a model with the template in the docs, and return its function for records."""
    need(shutil.which("cc"), "a C compiler")
    template = (ROOT / "docs" / "targets" / "c.j2").read_text("utf-8")

    def compile_model(model):
        directory = write_files(tmp_path_factory.mktemp("c"), {"c.j2": template})
        (directory / "x.c").write_text(build_files(model, templates=directory)[f"{model.name}.c"])
        flags = ["-std=c11", "-Wall", "-Werror", "-shared", "-fPIC"]
        subprocess.run(["cc", *flags, "x.c", "-o", "x.so", "-lm"], cwd=directory, check=True)
        function = ctypes.CDLL(directory / "x.so")[f"{model.name}_decide"]
        function.restype = ctypes.c_char_p

        def convert_argument(attribute, value):
            if attribute.values:
                return value.encode() if isinstance(value, str) else None
            return ctypes.c_double(nan if value is None else value)

        def decide(record):
            outcome = function(*(convert_argument(a, record[a.name]) for a in model.attributes))
            return ValueError if outcome is None else outcome.decode()

        return decide

    return compile_model


def test_the_c_target_decides_the_loan_policy(in_c, loan):
    decide, records = in_c(loan), list(enumerate_records(loan.attributes, loan))
    invalid = [
        ("age", 17.5),
        ("age", 121),
        ("debt", -1),
        ("debt", None),
        ("job", "x"),
        ("job", None),
    ]
    records += [records[0] | {name: value} for name, value in invalid]
    assert [decide(record) for record in records] == [
        answer(loan.classify, record) for record in records
    ]


@pytest.mark.slow
@settings(max_examples=25)
@given(model=tree_models([t for t in TYPES if t != "date"], several_outcomes=False), data=st.data())
def test_the_c_target_decides_any_model(in_c, model, data):
    decide = in_c(model)
    kinds = boundary_records(model) | valid_records(model).filter(lambda r: "\\x00" not in repr(r))
    kinds = kinds.filter(lambda record: "" not in record.values())  # The caller passes NULL.
    for record in data.draw(st.lists(kinds, min_size=15, max_size=15)):
        expected = answer(model.classify, record)
        assert decide(record) == (
            format_value(expected) if isinstance(expected, int | float) else expected
        )


def test_the_docs_name_every_field_of_the_context(loan, tmp_path):
    variables = ", ".join(f"'{name}': {name}" for name in build_template_context(loan))
    directory = write_files(tmp_path, {"json.j2": "{{ {" + variables + "} | json }}"})
    keys = set()
    json.loads(build_files(loan, templates=directory)["loan.json"], object_hook=keys.update)
    assert len(keys) > 40
    assert [key for key in keys if f"`{key}`" not in DOCS] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("template", "target"),
    [("rules.txt.j2", "text"), ("rules.md.j2", "markdown"), ("rules.html.j2", "html")],
)
def test_a_copy_of_a_sheet_works_unchanged(loan, tmp_path, template, target):
    shutil.copy(ROOT / "templates" / "sheets" / template, tmp_path)
    assert build_files(loan, templates=tmp_path) == build_files(loan, target)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("html", "&lt;b&gt;*a*|"),
        ("feed.XML", "&lt;b&gt;*a*|"),
        ("md", "&#60;b&#62;&#42;a&#42;&#124;"),
        ("c", "<b>*a*|"),
    ],
)
def test_text_is_escaped_once_for_markup(tmp_path, name, expected):
    model = rulegen.train(
        {"title": "<b>*a*|", "attributes": {"x": "number"}, "decisions": {"y": "x"}}, name="m"
    )
    lines = ["{{ title }}", "{{ [title] | join }}", "{{ emphasize(title)[1:-1] }}"]
    lines.append("{{ title | markdown }}" if name == "md" else "{{ title }}")
    macro = "{% macro emphasize(text) %}*{{ text }}*{% endmacro %}"
    directory = write_files(tmp_path, {f"{name}.j2": macro + " ".join(lines)})
    assert build_files(model, templates=directory)[f"m.{name}"].split() == [expected] * 4


def test_parts_includes_and_a_file_saved_on_windows(loan, tmp_path):
    files = {
        "rule_list.txt.j2": "{{ rules | length }} rules go here\n",
        "sheet.css": "h1 { color: darkgreen; }",
        "id.txt.j2": '\ufeff{% from "_m.j2" import m %}\r\n{{ m() }}\r\n{% include "a/b.j2" %}',
        "_m.j2": "{% macro m() %}{{ rules[0].id }}{% endmacro %}",
        "a/b.j2": "{{ attributes[-1].values[0] }}",
        "README.md": "{{ not a template",
    }
    rendered = build_files(loan, templates=write_files(tmp_path, files))
    assert rendered.keys() == {"loan.id.txt", "loan.rules.txt", "loan.rules.html"}
    assert rendered["loan.id.txt"] == "K1\nsalaried"
    assert "21 rules go here" in rendered["loan.rules.txt"]
    assert "darkgreen" in rendered["loan.rules.html"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{{ nmae }}", "'nmae' is undefined"),
        ("{{ nmae | json }}", "'nmae' is undefined"),
        ("{{ rules[0].idd }}", "no attribute 'idd'"),
        ("{% if %}", "Expected an expression"),
        ("{{ name | shout }}", "No filter named 'shout'"),
        ("{{ rules | random }}", "No filter named 'random'"),
        ("{{ 1 / 0 }}", "division by zero"),
        ("{{ name.__class__.__mro__ }}", "unsafe"),
        ("{{ fail.__globals__ }}", "unsafe"),
        ("{{ fail | json }}", "cannot be written as JSON"),
        ("{{ rules.clear() }}", "unsafe"),
        ("{{ name * 10**10 }}", "too large"),
        ("{{ 9 ** (9 ** 9) }}", "too large"),
        ('{% include "../secret" %}', "there is no template"),
        ('{% include "x.j2" %}', "without end"),
        ('{{ fail("no dates") }}', "no dates"),
        (b"caf\xe9", "not UTF-8"),
    ],
)
def test_an_error_names_its_file_and_line(loan, tmp_path, text, expected):
    text = b"one\ntwo\n" + (text if isinstance(text, bytes) else text.encode())
    files = {"t/x.j2": '{% include "_part.j2" %}', "t/_part.j2": text, "secret": "secret"}
    with pytest.raises(RulegenError, match=re.escape(expected)) as caught:
        build_files(loan, templates=write_files(tmp_path, files) / "t")
    pattern = r"_part.j2:3$|x.j2:1$" if expected == "without end" else r"_part.j2:3$"
    assert re.search(pattern, str(caught.value.place))


def test_a_link_out_of_the_directory_is_not_read(loan, tmp_path):
    write_files(tmp_path, {"t/x.j2": '{% include "link" %}', "secret": "secret"})
    (tmp_path / "t" / "link").symlink_to(tmp_path / "secret")
    with pytest.raises(RulegenError, match="outside"):
        build_files(loan, templates=tmp_path / "t")


@pytest.mark.parametrize(
    "name", ["py.j2", "PY.j2", "py..j2", "model.json.j2", "module.py.j2", "test_module.py.j2"]
)
def test_what_is_proved_cannot_be_replaced(cli, tmp_path, name):
    write_files(tmp_path, {f"t/{name}": "x"})
    status, _, err = cli("build", RULES / "loan.yaml", "-o", "out", "--templates", "t")
    assert (status, "not replace this file" in err) == (2, True)
    assert not (tmp_path / "out").exists()


def test_a_missing_or_empty_directory(loan, tmp_path):
    with pytest.raises(RulegenError, match="no directory"):
        build_files(loan, templates=tmp_path / "missing")
    with pytest.raises(RulegenError, match="no template"):
        build_files(loan, templates=write_files(tmp_path, {"rules.txt": "x"}))


def test_check_sees_that_a_template_has_changed(cli, tmp_path):
    write_files(tmp_path, {"t/rules.txt.j2": "{{ title }}"})
    assert cli("build", RULES / "loan.yaml", "-o", "out", "--templates", "t").status == 0
    assert (tmp_path / "out" / "loan.rules.txt").read_text() == "Personal loan policy"
    assert cli("check", RULES / "loan.yaml", "-o", "out").status == 0
    write_files(tmp_path, {"t/rules.txt.j2": "{{ name }}"})
    assert cli("check", RULES / "loan.yaml", "-o", "out").status == 1
