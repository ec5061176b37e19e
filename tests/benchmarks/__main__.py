"""Runs rulegen beside its peers, and prints the ratios and the peak memory.

    python -m tests.benchmarks              every race
    python -m tests.benchmarks --scaling    every command, on an input and on ten times that input
    python -m tests.benchmarks -k classify  only the rows whose name has this word

It needs the `bench` extra, a Unix, and a machine that is otherwise idle.
"""

import argparse
import compileall
import tempfile
from pathlib import Path

from tests.benchmarks import races, scaling
from tests.benchmarks.harness import ROOT

parser = argparse.ArgumentParser(
    description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
)
parser.add_argument("--scaling", action="store_true")
parser.add_argument("-k", default="", metavar="WORD")
parser.add_argument("--seed", type=int, default=0, help="makes other tables")
parser.add_argument("--directory", type=Path, help="keeps the tables, for the next run")
arguments = parser.parse_args()

# pip does this for the peers, but not for an editable install.
compileall.compile_dir(ROOT / "rulegen", quiet=1)
with tempfile.TemporaryDirectory() as scratch:
    directory = (arguments.directory or Path(scratch)).resolve()
    directory.mkdir(parents=True, exist_ok=True)
    report = scaling.report if arguments.scaling else races.report
    for row in report(directory, arguments.seed, arguments.k):
        print("|", " | ".join(row), "|", flush=True)
