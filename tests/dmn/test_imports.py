"""Imports of DMN files: where they are found, and which files are never opened."""

from pathlib import Path

import pytest

import rulegen
from tests.dmn.writing import make_decision, make_element, make_input, make_item, write_dmn


def write_library(directory, value="1", name="library", *parts):
    directory.mkdir(parents=True, exist_ok=True)
    return write_dmn(directory, *parts, make_decision("one", value), name=name)


def make_import(prefix="lib", namespace="urn:library", location=None):
    return make_element("import", name=prefix, namespace=namespace, locationURI=location)


def write_main(directory, location=None):
    directory.mkdir(parents=True, exist_ok=True)
    decision = make_decision("total", "lib.one + x", "urn:library#one")
    return write_dmn(directory, make_import(location=location), make_input("x", "number"), decision)


@pytest.mark.parametrize(
    "location",
    [None, "a b/c/library.dmn", "a%20b\\c\\library.dmn", "https://example.org/v2/library.dmn"],
)
def test_an_import_is_found_below_the_file(tmp_path, location):
    write_library(tmp_path / "a b" / "c")
    (tmp_path / "broken.dmn").write_text("<definitions", encoding="utf-8")
    assert rulegen.train(write_main(tmp_path, location)).classify({"x": 2}) == 3


def test_a_relative_location_names_its_directory_and_only_that_file(tmp_path):
    write_library(tmp_path / "common", "1", "library", make_import("base", "urn:base", "base.dmn"))
    write_library(tmp_path / "common", "5", "base")
    main = write_main(tmp_path / "checks", "../common/library.dmn")
    assert rulegen.train(main).classify({"x": 2}) == 3
    with pytest.raises(rulegen.RulegenError, match="--import-path"):
        rulegen.train(write_main(tmp_path / "checks", "../common/base.dmn"))


@pytest.mark.parametrize("route", ["suffix", "absolute", "file link", "directory link"])
def test_a_file_outside_the_named_directories_is_not_opened(tmp_path, monkeypatch, route):
    library = write_library(tmp_path / "common")
    library.with_suffix(".xml").write_bytes(library.read_bytes())
    locations = {"suffix": "../common/library.xml", "absolute": str(library)}
    locations |= {"file link": "link.dmn", "directory link": "link/library.dmn"}
    main = write_main(tmp_path / "checks", locations[route])
    main.with_name("link.dmn").symlink_to(library)
    main.with_name("link").symlink_to(library.parent)
    opened, open_path = [], Path.open
    monkeypatch.setattr(Path, "open", lambda x, *args: opened.append(x) or open_path(x, *args))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(rulegen.RulegenError, match=r"(?s)outside the dir.*`--import-path common`"):
        rulegen.train(main)
    assert {*opened} == {main}
    assert rulegen.train(main, import_path=Path("common")).classify({"x": 2}) == 3


def test_two_files_with_one_namespace(tmp_path):
    write_library(tmp_path / "new", "10")
    write_library(tmp_path / "copy", "10")
    assert rulegen.train(write_main(tmp_path)).classify({"x": 2}) == 12
    write_library(tmp_path / "old")
    with pytest.raises(rulegen.RulegenError, match="both have the namespace `urn:library`"):
        rulegen.train(write_main(tmp_path))
    assert rulegen.train(write_main(tmp_path, "old/library.dmn")).classify({"x": 2}) == 3


def test_nested_imports_in_a_cycle(tmp_path):
    size = make_item("tSize", "number", "[1..9]")
    write_library(tmp_path / "base", "5", "base", make_import("main", "urn:rules"), size)
    requirement = make_element("requiredInput", href="#size")
    write_dmn(
        tmp_path,
        make_import("base", "urn:base"),
        make_input("size", "base.tSize"),
        make_decision("one", "base.one * size", "urn:base#one").replace(
            "<literal", make_element("informationRequirement", requirement) + "<literal", 1
        ),
        name="library",
    )
    main = write_main(tmp_path)
    assert rulegen.train(main).classify({"x": 1, "lib.size": 2}) == 11
    imported = rulegen.train(main, outcome="lib.one")
    assert imported.classify({"lib.size": 3}) == 15
    with pytest.raises(ValueError, match=r"lib\.size must be"):
        imported.classify({"lib.size": 10})


def test_check_repeats_the_import_path_and_sees_an_edit(cli, tmp_path, monkeypatch):
    write_library(tmp_path / "common")
    main = write_main(tmp_path / "checks")
    monkeypatch.chdir(tmp_path)
    assert cli("build", main, "--import-path", "common", "--target", "python").status == 0
    monkeypatch.chdir(main.parent)
    assert cli("check", main.name).status == 0
    write_library(tmp_path / "common", "2")
    assert "no longer matches the spec" in str(cli("check", main.name))


def test_a_spec_gives_its_import_path_to_a_model(tmp_path):
    write_library(tmp_path / "common")
    write_main(tmp_path / "checks")
    spec = tmp_path / "outer.yaml"
    spec.write_text("import_path: common\ndecisions: {sum: {model: checks/rules.dmn}}", "utf-8")
    assert rulegen.train(spec).classify({"x": 2}) == 3
