"""The races in Java. `Race` times the generated class against a class `Peer`."""

import subprocess
from pathlib import Path

import m2cgen

from rulegen.templating import render

TARGET = "java"
_SOURCES = Path(__file__).parent
_TREE_PEER = """
final class Peer {{
    static final boolean MUST_AGREE = false;
    private static final Learned.Outcome[] OUTCOMES = Learned.Outcome.values();

    static Learned.Outcome decide(Learned.Input input) {{
        double[] scores = Model.score(new double[] {{{cells}}});
        return OUTCOMES[scores[0] >= scores[1] ? 0 : 1];
    }}
}}
"""
_ORDER_PEER = """
final class Peer {
    static final boolean MUST_AGREE = true;

    static double decide(Order.Input input) {
        return Order.decide(input);
    }
}
"""


def time_tree(tree, features, directory):
    cells = (
        f"input.{name}()"
        if value is None
        else f"input.{name}() == Learned.{name.title()}.{value.upper()} ? 1 : 0"
        for name, value in features
    )
    (directory / "java" / "Model.java").write_text(m2cgen.export_to_java(tree))
    return _run_race("Learned", _TREE_PEER.format(cells=", ".join(cells)), directory)


def time_loan(directory):
    return _run_race("Loan", (_SOURCES / "Peer.java").read_text(), directory)


def time_order(directory):
    return _run_race("Order", _ORDER_PEER, directory)


def _run_race(class_name, peer, directory):
    source = (_SOURCES / "Race.java").read_text().replace("Loan", class_name)
    source = source.replace("    // JsonReader\n", render("json_reader.java.j2"))
    (directory / "java" / "Race.java").write_text(source)
    (directory / "java" / "Peer.java").write_text(peer)
    subprocess.check_call(["javac", "-d", "classes", *directory.glob("java/*.java")], cwd=directory)
    command = ["java", "-cp", "classes", "Race"]
    return subprocess.check_output(command, cwd=directory, text=True).split()
