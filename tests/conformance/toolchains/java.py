"""The Java toolchain. It runs in the C locale, where neither sources nor file names are Unicode."""

import os
import shutil
import subprocess

from rulegen.backend.java.module import emit, emit_tests, get_class_name
from rulegen.templating import render

__all__ = ["emit", "emit_tests"]

NAME = "Java"
QUICK_START = "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"
"""The JVM's options for a short run."""
_DRIVER = r"""import java.io.*;
import java.util.*;
import java.util.stream.*;

class Driver {
    @SuppressWarnings("unchecked")
    public static void main(String[] arguments) {
        new BufferedReader(new InputStreamReader(System.in)).lines().forEach(line -> {
            List<?> call = (List<?>) new JsonReader(line).readValue();
            Object answer = decide(((Double) call.get(0)).intValue(), (Map<String, ?>) call.get(1));
            System.out.println(formatJson(answer));
        });
    }

    static Object decide(int index, Map<String, ?> document) {
        CALLS
        throw new AssertionError(index);
    }

    static String formatJson(Object value) {
        if (value instanceof Map<?, ?> map) {
            return map.entrySet().stream()
                    .map(entry -> formatJson(entry.getKey()) + ":" + formatJson(entry.getValue()))
                    .collect(Collectors.joining(",", "{", "}"));
        }
        if (value instanceof List<?> items) {
            return items.stream().map(Driver::formatJson)
                    .collect(Collectors.joining(",", "[", "]"));
        }
        if (value instanceof String text) {
            return text.chars().mapToObj(unit -> "\\u" + HexFormat.of().toHexDigits((char) unit))
                    .collect(Collectors.joining("", "\"", "\""));
        }
        return String.valueOf(value);
    }
JSON_READER
}
"""
_CALL = """
        if (index == {index}) {{
            try {{
                return Map.of("result", {name}.decideJson(document));
            }} catch ({name}.InputException exception) {{
                return Map.of("errors", exception.errors().stream()
                        .map(x -> Map.of("path", x.path(), "message", x.message())).toList());
            }}
        }}"""


def is_installed():
    return shutil.which("javac")


def compile_sources(directory):
    """Compile every file below `directory` into its `classes`. Nothing may be printed."""
    options = [*(f"-J{x}" for x in QUICK_START), "-Xlint:all", "-Werror", "-d", "classes"]
    process = subprocess.run(
        ["javac", *options, *directory.rglob("*.java")],
        cwd=directory,
        env=os.environ | {"LC_ALL": "C"},
        capture_output=True,
        text=True,
    )
    assert (process.returncode, (process.stdout + process.stderr)[:5000]) == (0, "")


def make_command(directory, class_name):
    """Return the command that runs a class, in a language whose letter case differs."""
    options = *QUICK_START, "-enableassertions", "-Duser.language=tr"
    return ["java", *options, "-cp", directory / "classes", class_name]


def build(models, directory):
    calls = (_CALL.format(index=i, name=get_class_name(x)) for i, x in enumerate(models))
    source = _DRIVER.replace("CALLS", "".join(calls))
    (directory / "Driver.java").write_text(
        source.replace("JSON_READER", render("json_reader.java.j2"))
    )
    compile_sources(directory)
    return make_command(directory, "Driver")


def run_self_tests(models, directory):
    compile_sources(directory)
    commands = (make_command(directory, f"{get_class_name(model)}Test") for model in models)
    return all(subprocess.run(x, capture_output=True).returncode == 0 for x in commands)
