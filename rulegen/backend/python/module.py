"""The `python` target: a module that needs only the standard library."""

import builtins

from rulegen.backend.passes import compile_module
from rulegen.backend.python.emitter import PythonEmitter
from rulegen.backend.target import TargetOptions
from rulegen.datatypes.types import DATE, DATETIME, NUMBER, TIME
from rulegen.model import Model

_OPTIONS = TargetOptions(
    error_type="ValueError",
    can_index_text=True,
    reserved_keywords={"bool", "float", "int", "str"},
    json_decoders={type: f"_decode_{type.name}" for type in (NUMBER, DATE, TIME, DATETIME)},
    reserved_functions={
        *dir(builtins),
        *("copyright", "credits", "exit", "help", "license", "quit"),  # These depend on `site`.
        *("annotations", "defaultdict", "get_args", "isnan", "math", "re", "unicodedata"),
    },
    reserved_names="""
        abs all any bool datetime dict enumerate float int len list map max min range str sum tuple
        type zip Sequence TypedDict TypeVar NoReturn _T
        Any Decimal Explanation False Iterable KeyError Literal Mapping NamedTuple None Real Rule
        RULES Step True ValueError _DATE _DATETIME _EPOCH _INDEXES _INFINITY _PADDING _ROUNDER _TIME
        DocumentError FINGERPRINT _ISO_DATETIME _ISO_TIME PointsReason _Deviation _Loss
        """.split(),  # noqa: SIM905
)


def emit(model: Model) -> dict[str, str]:
    module = compile_module(model, _OPTIONS)
    return {f"{model.name}.py": PythonEmitter().render("module.py.j2", module)}
