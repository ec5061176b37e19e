"""The toolchains of the statically typed targets. Each module has:

- `NAME`, and `is_installed()`.
- `emit(model, extend)` and `emit_tests(model)`, which give the target's files.
- `build(models, directory)`, which lints and compiles the files in `directory`, all at once, with a
  driver. It returns the command that runs the driver. For each line `[index of a model, document]`
  of its input, that prints a line `{"result": ...}` or `{"errors": [{"path", "message"}]}`, as
  the model's `decide_json` gave.
- `run_self_tests(models, directory)`, which returns whether they pass.
"""

from tests.conformance.toolchains import csharp, go, java

TOOLCHAINS = {"go": go, "java": java, "csharp": csharp}
