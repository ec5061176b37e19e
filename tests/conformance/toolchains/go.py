"""The Go toolchain."""

import shutil
import subprocess

from rulegen.backend.go.module import emit, emit_tests, get_package_name

__all__ = ["emit", "emit_tests"]

NAME = "Go"
_DRIVER = """package main

import (
	"encoding/json"
	"os"
	"reflect"
{imports}
)

var models = []func(map[string]any) (map[string]any, error){{{functions}}}

func main() {{
	decoder, encoder := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for call := []any{{}}; decoder.Decode(&call) == nil; call = nil {{
		result, err := models[int(call[0].(float64))](call[1].(map[string]any))
		answer := map[string]any{{"result": result}}
		if err != nil {{
			var entries []any
			errors := reflect.ValueOf(err).Elem().Field(0) // Each package has its own type.
			for index := range errors.Len() {{
				entry := errors.Index(index)
				path, message := entry.Field(0).String(), entry.Field(1).String()
				entries = append(entries, map[string]string{{"path": path, "message": message}})
			}}
			answer = map[string]any{{"errors": entries}}
		}}
		if err := encoder.Encode(answer); err != nil {{
			panic(err)
		}}
	}}
}}
"""


def is_installed():
    return shutil.which("go")


def run_tool(directory, *command):
    """Run a command in a module of the oldest supported Go. It must succeed and print nothing."""
    (directory / "go.mod").write_text("module conformance\n\ngo 1.22\n")
    process = subprocess.run(command, cwd=directory, capture_output=True, text=True)
    assert (process.returncode, (process.stdout + process.stderr)[:5000]) == (0, "")


def build(models, directory):
    paths = (f"conformance/go/{get_package_name(model)}" for model in models)
    imports = "\n".join(f'\tmodel{index} "{path}"' for index, path in enumerate(paths))
    functions = ", ".join(f"model{index}.DecideJSON" for index in range(len(models)))
    (directory / "main.go").write_text(_DRIVER.format(imports=imports, functions=functions))
    run_tool(directory, "gofmt", "-d", "go")
    run_tool(directory, "go", "build", "-o", "driver", ".")
    run_tool(directory, "go", "vet", "./go/...")
    return [directory / "driver"]


def run_self_tests(models, directory):
    run_tool(directory, "gofmt", "-d", "go")
    paths = (f"./go/{get_package_name(model)}" for model in models)
    process = subprocess.run(["go", "test", *paths], cwd=directory, capture_output=True, text=True)
    assert "build failed" not in process.stdout, process.stderr
    return process.returncode == 0
