"""The races in C#. `Race.cs` times the generated class against a class `Peer`."""

import subprocess
from pathlib import Path

import m2cgen

from tests.conformance.toolchains.csharp import compile_program

TARGET = "csharp"
_SOURCES = Path(__file__).parent
_TREE_PEER = """
static class Peer
{{
    public static readonly bool MustAgree = false;

    public static Learned.Outcome Decide(Learned.Input input)
    {{
        double[] scores = ML.Model.Score([{cells}]);
        return (Learned.Outcome)(scores[0] >= scores[1] ? 1 : 2);
    }}
}}
"""
_ORDER_PEER = """
static class Peer
{
    public static readonly bool MustAgree = true;

    public static double Decide(Order.Input input) => Order.Decide(input);
}
"""


def time_tree(tree, features, directory):
    cells = (
        f"input.{name.title()}"
        if value is None
        else f"input.{name.title()} == Learned.{name.title()}.{value.title()} ? 1 : 0"
        for name, value in features
    )
    model = "#pragma warning disable CS1591\n" + m2cgen.export_to_c_sharp(tree)
    (directory / "csharp" / "Model.cs").write_text(model)
    return _run_race("Learned", _TREE_PEER.format(cells=", ".join(cells)), directory)


def time_loan(directory):
    return _run_race("Loan", (_SOURCES / "Peer.cs").read_text(), directory)


def time_order(directory):
    return _run_race("Order", _ORDER_PEER, directory)


def _run_race(class_name, peer, directory):
    (directory / "csharp" / "Peer.cs").write_text(peer)
    source = (_SOURCES / "Race.cs").read_text().replace("Loan", class_name)
    command = compile_program(directory, source, "-checked-")
    return subprocess.check_output(command, cwd=directory, text=True).split()
