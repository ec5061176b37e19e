"""The .NET toolchain. The compiler is called directly, which is far quicker than `dotnet build`."""

import json
import os
import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

from rulegen.backend.csharp.module import emit, emit_tests, get_class_name

__all__ = ["emit", "emit_tests"]

NAME = "the .NET SDK"
_ENVIRONMENT = {
    "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
    "DOTNET_NOLOGO": "1",
    "DOTNET_TieredPGO": "0",  # This and the next save the compiler time.
    "DOTNET_gcServer": "0",
    "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
}
_OPTIONS = "-nologo -optimize -checked -nullable:enable -warnaserror -warn:9999 -doc:driver.xml"
_DRIVER = """using System;
using System.Collections.Generic;
using System.Globalization;
using System.Text.Json.Nodes;

// A culture in which any number that is parsed or formatted by default goes wrong.
var culture = (CultureInfo)CultureInfo.InvariantCulture.Clone();
culture.NumberFormat.NumberDecimalSeparator = ",";
culture.NumberFormat.NumberGroupSeparator = ".";
culture.NumberFormat.NegativeSign = "~";
CultureInfo.CurrentCulture = culture;

Func<JsonObject, JsonObject>[] models = [%s];
while (Console.ReadLine() is string line)
{
    JsonNode call = JsonNode.Parse(line)!;
    JsonObject answer = [];
    try
    {
        answer["result"] = models[(int)call[0]!](call[1]!.AsObject());
    }
    catch (ArgumentException error) when (error.GetType().GetProperty("Errors") is { } property)
    {
        JsonArray errors = []; // Each class has its own type of error.
        foreach (object entry in (IEnumerable<object>)property.GetValue(error)!)
        {
            string Read(string key) => (string)entry.GetType().GetProperty(key)!.GetValue(entry)!;
            errors.Add(new JsonObject { ["path"] = Read("Path"), ["message"] = Read("Message") });
        }
        answer["errors"] = errors;
    }
    Console.WriteLine(answer.ToJsonString());
}
"""


def is_installed():
    return shutil.which("dotnet")


def run_dotnet(directory, *arguments):
    environment = os.environ | _ENVIRONMENT
    command = ["dotnet", *arguments]
    return subprocess.run(command, cwd=directory, env=environment, capture_output=True, text=True)


@cache
def _find_sdk():
    """Return the compiler of the newest SDK, and the directory of its reference assemblies."""
    listing = run_dotnet(None, "--list-sdks").stdout
    version, parent = re.findall(r"(\S+) \[(.*)\]", listing)[-1]
    packs = Path(parent).parent / "packs" / "Microsoft.NETCore.App.Ref"
    references = max(packs.glob(f"{version.partition('.')[0]}.*/ref/*"))
    return Path(parent, version, "Roslyn", "bincore", "csc.dll"), references


def compile_program(directory, source, *extra_options):
    """Compile the program `source` with `csharp/*.cs`, and return the command that runs it."""
    compiler, references = _find_sdk()
    (directory / "Driver.cs").write_text(source)
    sources = ["Driver.cs", *(directory / "csharp").glob("*.cs")]
    options = [*_OPTIONS.split(), *(f"-r:{path}" for path in references.glob("*.dll"))]
    process = run_dotnet(directory, compiler, *options, *extra_options, "-out:driver.dll", *sources)
    output = (process.stdout + process.stderr)[:5000]
    assert not (process.returncode or output), output
    version = references.name.removeprefix("net") + ".0"
    runtime = {
        "framework": {"name": "Microsoft.NETCore.App", "version": version},
        "configProperties": {"System.Globalization.Invariant": True},
    }
    (directory / "driver.runtimeconfig.json").write_text(json.dumps({"runtimeOptions": runtime}))
    return ["dotnet", directory / "driver.dll"]


def build(models, directory):
    names = (".".join(filter(None, (x.package, get_class_name(x), "DecideJson"))) for x in models)
    return compile_program(directory, _DRIVER % ", ".join(names))


def run_self_tests(models, directory):
    def run_self_test(model):
        path = f"csharp/{get_class_name(model)}.Tests.csx"
        process = run_dotnet(directory, "run", "--disable-build-servers", "--file", path)
        assert "cases passed" in process.stdout and "warning" not in process.stdout, process
        return process.returncode == 0

    return all(map(run_self_test, models))
