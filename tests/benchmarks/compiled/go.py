"""The races in Go. The peer and the timing join the generated package, as a test."""

import subprocess
from pathlib import Path

import m2cgen

TARGET = "go"
_SOURCES = Path(__file__).parent
_TREE_PEER = """
const mustAgree = false

func decideByPeer(input Input) (Outcome, error) {{
	scores := score([]float64{{{cells}}})
	if scores[0] >= scores[1] {{
		return Outcome(1), nil
	}}
	return Outcome(2), nil
}}

func encode(holds bool) float64 {{
	if holds {{
		return 1
	}}
	return 0
}}
"""


def time_tree(tree, features, directory):
    cells = (
        f"input.{name.title()}"
        if value is None
        else f"encode(input.{name.title()} == {name.title()}{value.title()})"
        for name, value in features
    )
    peer = m2cgen.export_to_go(tree) + _TREE_PEER.format(cells=", ".join(cells))
    return _run_race("learned", peer, directory)


def time_loan(directory):
    return _run_race(
        "loan", (_SOURCES / "loan.go").read_text().partition("package loan")[2], directory
    )


def time_order(directory):
    return _run_race("order", "const mustAgree = true\n\nvar decideByPeer = Decide\n", directory)


def _run_race(package, peer, directory):
    (directory / "go.mod").write_text("module race\n\ngo 1.22\n")
    source = (_SOURCES / "race_test.go").read_text().replace("package loan", f"package {package}")
    (path := directory / "go" / package / "race_test.go").write_text(source)
    path.with_name("peer.go").write_text(f"package {package}\n{peer}")
    return subprocess.check_output(["go", "test"], cwd=path.parent, text=True).split()[:2]
