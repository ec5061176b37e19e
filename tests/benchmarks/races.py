"""Each piece of work that a peer also does, timed side by side."""

import random
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from tests.benchmarks import tables
from tests.benchmarks.compiled import LANGUAGES
from tests.benchmarks.harness import (
    ROOT,
    RULEGEN,
    Cost,
    generate_table,
    make_module_command,
    run,
    run_alternately,
)
from tests.benchmarks.quality_tables import read_keel

MILLION = 1_000_000
SKLEARN, LIGHTGBM = "the scikit-learn script", "the LightGBM script"


class Races:
    """The races on the tables of `seed`. Each returns rulegen's cost and the peer's."""

    def __init__(self, directory, seed):
        self.directory, self.seed = directory, seed
        self.get_table = partial(generate_table, directory, seed=seed)
        self.output = ["-o", directory / "built", "--force"]

    def make_sklearn_command(self, table):
        return make_module_command("peers", "build_with_sklearn", table, self.directory / "peer")

    def compare_file(self, table, repeats):
        ours = [*RULEGEN, "build", table, *self.output]
        return run_alternately([ours, self.make_sklearn_command(table)], repeats)

    def compare_build(self, row_count, repeats):
        return self.compare_file(self.get_table(row_count), repeats)

    def compare_public_table(self, name):
        kinds, rows = read_keel(name)
        lines = [[*(f"a{i}" for i in range(len(kinds))), "outcome"], *rows]
        (table := self.directory / f"{name}.tsv").write_text("\n".join(map("\t".join, lines)))
        return self.compare_file(table, 7)

    def compare_first_build(self):
        """Install rulegen without extras, and time its very first build. Its cost has the size."""
        table = self.get_table(8000)
        with tempfile.TemporaryDirectory() as venv:
            run([sys.executable, "-m", "venv", "--without-pip", venv])
            run([sys.executable, "-m", "pip", "--python", f"{venv}/bin/python", "install", ROOT])
            cost = run([f"{venv}/bin/rulegen", "build", table, *self.output])
            size = sum(path.lstat().st_blocks for path in Path(venv).rglob("*")) * 512 / 2**20
        (theirs,) = run_alternately([self.make_sklearn_command(table)], 3)
        return cost._replace(installed_megabytes=size), theirs

    def compare_with_lightgbm(self):
        table = self.get_table(MILLION)
        theirs = make_module_command("peers", "build_with_lightgbm", table)
        return run_alternately([[*RULEGEN, "build", table, *self.output], theirs], 5)

    def compare_nested_table(self):
        rng = random.Random(self.seed)
        rows, _ = tables.generate_nested(15_000, rng)
        outcomes = rng.choices(tables.OUTCOMES, k=len(rows))
        table = tables.write_table(self.directory / "nested.tsv", rows, outcomes)
        ours = [*RULEGEN, "build", table, "--as", "table", *self.output]
        return run_alternately([ours, self.make_sklearn_command(self.get_table(5000))], 3)

    def compare_classify(self):
        past, rows, directory = self.get_table(50_000), self.get_table(MILLION), self.directory
        model, pickled = directory / "built" / "past.model.json", directory / "past.pickle"
        run([*RULEGEN, "build", past, "--name", "past", "--target", "text", *self.output])
        run(make_module_command("peers", "save_sklearn_tree", past, pickled))
        ours = [*RULEGEN, "classify", model, rows, "-o", directory / "ours.tsv"]
        arguments = "classify_with_sklearn", pickled, rows, directory / "peer.tsv"
        return run_alternately([ours, make_module_command("peers", *arguments)], 3)

    def compare_json_lines(self, kind):
        stem = self.directory / "json" / kind
        rows = f"{stem}.jsonl"
        run(make_module_command("json_lines", "write_inputs", kind, rows, MILLION, self.seed))
        ours = [*RULEGEN, "classify", f"{stem}.model.json", rows, "-o", f"{stem}.ours.jsonl"]
        arguments = "classify_in_loop", f"{stem}.py", rows, f"{stem}.peer.jsonl"
        return run_alternately([ours, make_module_command("json_lines", *arguments)], 3)

    def compare_compiled(self, language, column_count=None):
        model = ["tree", self.get_table(5000, columns=column_count)] if column_count else ["loan"]
        return compare_in_process(language, *model, module="compiled")

    def compare_compiled_order(self, language):
        ours, _ = compare_in_process(language, "order", module="compiled")
        _, theirs = compare_in_process("order", self.seed, module="javascript")
        return ours, theirs


def compare_in_process(*arguments, module="in_process"):
    command = [*map(str, make_module_command(module, *arguments))]
    printed = subprocess.check_output(command, cwd=ROOT)
    return [Cost(float(seconds), 0) for seconds in printed.split()[-2:]]


def report(directory, seed, keyword):
    races, textbook = Races(directory, seed), ROOT / "tests" / "inputs" / "lenses.tsv"

    def compare_with_m2cgen(columns, encoding):
        table = races.get_table(5000, columns=columns)
        return compare_in_process("compare_with_m2cgen", table, encoding)

    def compare_growth():
        return compare_in_process("compare_growth", races.get_table(MILLION))

    rows = [
        ("build a textbook table", SKLEARN, races.compare_file, textbook, 9),
        ("first build of 8,000 rows", SKLEARN, races.compare_first_build),
        ("build 8,000 rows", SKLEARN, races.compare_build, 8000, 7),
        ("build 5,000 rows", SKLEARN, races.compare_build, 5000, 7),
        ("build abalone19, 4,174 rows", SKLEARN, races.compare_public_table, "abalone19"),
        ("build page-blocks, 5,472 rows", SKLEARN, races.compare_public_table, "page-blocks"),
        ("build the large table", SKLEARN, races.compare_build, MILLION, 3),
        ("build the large table", LIGHTGBM, races.compare_with_lightgbm),
        ("grow one depth-10 tree on it", "LightGBM", compare_growth),
        ("build a nested table of 15,000 rows", f"{SKLEARN} on 5,000", races.compare_nested_table),
    ]
    for count in (8, 20):
        for encoding in ("comparing", "lookup"):
            work, peer = f"module's classify, {count} columns", f"m2cgen, encoding by {encoding}"
            rows.append((work, peer, compare_with_m2cgen, count, encoding))
    work, table = "module's classify, 50-row table", directory / "fifty.tsv"
    rows.append((work, "zen-engine", compare_in_process, "compare_table_with_zen", table))
    work = "`model.classify`, a policy of 20 decisions"
    rows.append((work, "zen-engine", compare_in_process, "compare_policy_with_zen", seed))
    work = "module's classify, an order of 20 lines"
    for peer, key in (("zen-engine", "zen"), ("hand-written Python", "hand")):
        rows.append((work, peer, compare_in_process, "compare_order", key, seed))
    work, peer = "module's decide_json, 50-row table", "zen-engine with its trace"
    rows.append((work, peer, compare_in_process, "compare_table_with_zen", table, "decide_json"))
    work = "module's decide_json, an order of 20 lines"
    rows.append((work, peer, compare_in_process, "compare_order_audit", seed))
    work = "classify a million rows, file to file"
    rows.append((work, "pandas and scikit-learn", races.compare_classify))
    for kind, shape in (("loan", "flat"), ("order", "with lists of 1 to 9 items")):
        work = f"classify a million JSON lines, {shape}"
        rows.append((work, "a Python loop on the module", races.compare_json_lines, kind))

    for kind, shape in (("table", "50-row table"), ("order", "an order of 20 lines")):
        race = partial(compare_in_process, kind, seed, module="javascript")
        rows.append((f"JavaScript's classify, {shape}", "zen-engine's Node package", race))
    for language in LANGUAGES:
        work, peer = f"typed decide in {language}", f"m2cgen's {language}, encoding by comparing"
        for count in (8, 20):
            rows.append((f"{work}, {count} columns", peer, races.compare_compiled, language, count))
        rows.append((f"{work}, loan.yaml", "hand-written", races.compare_compiled, language))
        work, peer = f"{work}, an order of 20 lines", "zen-engine's Node package"
        rows.append((work, peer, races.compare_compiled_order, language))

    yield "work", "peer", "rulegen", "the peer", "rulegen is faster by"
    yield ["---"] * 5
    for work, peer, race, *arguments in rows:
        if keyword in f"{work} {peer}":
            ours, theirs = race(*arguments)
            yield work, peer, str(ours), str(theirs), f"{theirs.seconds / ours.seconds:,.2f}×"
