"""Each command, source and target on one input and on ten times that input."""

from functools import cache

from tests.benchmarks.harness import RULEGEN, generate_table, make_module_command, run

TARGETS = "markdown,table,xlsx,dmn,javascript,sql:postgres"
STATIC_TARGETS = "java,go,csharp"
MATRIX = "rows=weight,columns=zone,cells=price"
SOURCES = ["tsv", "csv.gz", "parquet", "xlsx", "yaml"]


def report(directory, seed, keyword):
    def get_table(rows, **shape):
        return generate_table(directory, rows, **{"seed": seed, **shape})

    def build(path, *flags):
        return ["build", path, "-o", directory / "built", "--force", *flags]

    @cache
    def build_model(rows, *flags):
        """Return the model file of so many rows. With id3 it has about a rule for every five."""
        out = directory / "_".join([str(rows), *flags])
        run([*RULEGEN, "build", get_table(rows), "-o", out, "--name", "m", "--force", *flags])
        return out / "m.model.json"

    def build_id3_model(rows):
        return build_model(rows, "--method", "id3")

    def get_written_file(n, name):
        """Return one of the files that hold 500 rules for each `n`."""
        if not (path := directory / f"written_{n}_{seed}").exists():
            run(make_module_command("written", path, 500 * n, seed))
        return path / name

    def get_policy(n):
        return get_written_file(n, "old/made_up.yaml")

    @cache
    def export_policy(n, suffix):
        run([*RULEGEN, "build", get_policy(n), "--target", "dmn,xlsx", "--force"])
        return get_policy(n).parent / "generated" / f"made_up.{suffix}"

    def get_spec(n, name):
        """Return one of the files of `specs.py` at the scale `n`."""
        if not (path := directory / f"specs_{n}_{seed}").exists():
            run(make_module_command("specs", path, n, seed))
        return path / name

    @cache
    def build_spec(n, stem):
        run([*RULEGEN, "build", get_spec(n, f"{stem}.yaml"), "--target", "text", "--force"])
        return get_spec(n, f"generated/{stem}.model.json")

    def build_risk_model():
        return build_model(10_000, "--risk", "class1")

    # Each takes a size of 1 or 10.
    works = {
        "build, 10,000 rows": lambda n: build(get_table(10_000 * n)),
        "build, a million rows": lambda n: build(get_table(1_000_000 * n)),
        "build, 100 columns": lambda n: build(get_table(5000, columns=100 * n)),
        "build, categories of 1,000 values": lambda n: build(get_table(100_000, values=1000 * n)),
        "build, 10 outcomes": lambda n: build(get_table(50_000, outcomes=10 * n)),
        **{
            f"build {method}, 2,500 rows": lambda n, m=method: build(
                get_table(2500 * n), "--method", m
            )
            for method in ("id3", "exact", "pruned")
        },
        "build risk, 10,000 rows": lambda n: build(get_table(10_000 * n), "--risk", "class1"),
        **{
            f"init, 5,000 rows of {suffix}": lambda n, s=suffix: [
                *("init", get_table(5000 * n, suffix=s), "-o", directory / "init.yaml", "--force")
            ]
            for suffix in SOURCES[:-1]
        },
        "build, 5,000 rows of yaml": lambda n: build(get_table(5000 * n, suffix="yaml")),
        "check, id3 rules": lambda n: [
            "check",
            get_table(2500 * n),
            "-o",
            build_id3_model(2500 * n).parent,
        ],
        "show, id3 rules": lambda n: ["show", build_id3_model(2500 * n)],
        "show --gains, id3 rules": lambda n: ["show", build_id3_model(2500 * n), "--gains"],
        "plot, id3 rules": lambda n: [
            "plot",
            build_id3_model(2500 * n),
            "-o",
            directory / "tree.png",
        ],
        "consult, id3 rules": lambda n: ["consult", build_id3_model(2500 * n)],
        "diff, id3 rules": lambda n: ["diff", build_id3_model(2500 * n), build_id3_model(2510 * n)],
        "classify, id3 rules": lambda n: [
            "classify",
            build_id3_model(2500 * n),
            get_table(100_000),
        ],
        "classify, a million rows": lambda n: [
            "classify",
            build_model(10_000),
            get_table(1_000_000 * n),
        ],
        "evaluate, a million rows": lambda n: [
            "evaluate",
            build_model(10_000),
            get_table(1_000_000 * n),
        ],
        "evaluate risk, 100,000 rows": lambda n: [
            *("evaluate", build_risk_model(), get_table(100_000 * n), "--by", "c1")
        ],
        "build --measure, 100,000 rows": lambda n: build(
            get_table(10_000), "--measure", get_table(100_000 * n)
        ),
        "diff --data, 100,000 rows": lambda n: [
            *("diff", build_model(10_000), build_model(10_000, "--max-depth", "4")),
            *("--data", get_table(100_000 * n)),
        ],
        "a table of 500 rows": lambda n: build(get_written_file(n, "rows.csv"), "--as", "table"),
        "that table as columns": lambda n: build(
            get_written_file(n, "columns.csv"), "--layout", "columns"
        ),
        "that table as a matrix": lambda n: build(
            get_written_file(n, "matrix.csv"), "--matrix", MATRIX
        ),
        "that table in Japanese": lambda n: build(
            get_written_file(n, "rows.csv"), "--as", "table", "--language", "ja"
        ),
        "that table with ten requirements": lambda n: build(get_written_file(n, "required.yaml")),
        "that table's change sheet": lambda n: [
            *(
                "diff",
                get_written_file(n, "rows.csv"),
                get_written_file(n, "edited.csv"),
                "--as",
                "table",
                "--html",
            )
        ],
        "a policy of 500 rows": lambda n: build(get_policy(n)),
        "that policy to six other targets": lambda n: build(get_policy(n), "--target", TARGETS),
        "that policy to Java, Go and C#": lambda n: build(
            get_policy(n), "--target", STATIC_TARGETS
        ),
        "that policy from DMN": lambda n: build(export_policy(n, "dmn")),
        "that policy from its workbook": lambda n: build(export_policy(n, "rules.xlsx")),
        "that policy's diff": lambda n: [
            "diff",
            get_policy(n),
            get_written_file(n, "new/made_up.yaml"),
        ],
        "that policy on 50,000 cases": lambda n: [
            *("classify", export_policy(n, "model.json"), get_written_file(n, "cases.csv"))
        ],
        "a lookup of 2,000 keys": lambda n: build(get_spec(n, "keys.csv"), "--as", "table"),
        "that lookup's diff": lambda n: [
            *("diff", get_spec(n, "keys.csv"), get_spec(n, "edited_keys.csv"), "--as", "table")
        ],
        "500 dated rates": lambda n: build(get_spec(n, "dated.yaml")),
        "100 marginal brackets": lambda n: build(get_spec(n, "brackets.yaml")),
        "a chain of 100 decisions": lambda n: build(get_spec(n, "chain.yaml")),
        "that chain to six other targets": lambda n: build(
            get_spec(n, "chain.yaml"), "--target", TARGETS
        ),
        "that chain's diff": lambda n: [
            *("diff", get_spec(n, "chain.yaml"), get_spec(n, "edited_chain.yaml"))
        ],
        "explain, that chain": lambda n: [
            *("explain", build_spec(n, "chain"), get_spec(n, "chain.json"))
        ],
        "30 fields and functions": lambda n: build(get_spec(n, "wide.yaml")),
        "classify, 20,000 JSON orders": lambda n: [
            *("classify", build_spec(1, "order"), get_spec(n, "orders.jsonl"))
        ],
        "test, 1,000 orders": lambda n: [
            *("test", get_spec(1, "order.yaml"), get_spec(n, "cases.jsonl"))
        ],
        "consult, an order of 1,000 lines": lambda n: [
            *("consult", build_spec(1, "order"), "--answers", get_spec(n, "order.json"))
        ],
        **{
            f"{command}, 1,000 lines grouped by price": lambda n, c=command: [
                *(c, build_spec(1, "groups"), get_spec(n, "order.json"))
            ]
            for command in ("explain", "classify")
        },
    }
    yield "work", "as named", "ten times as large", "time", "memory"
    yield ["---"] * 5
    for name, work in works.items():
        if keyword in name:
            small, large = (run([*RULEGEN, *work(n)], "1\n" * 20, (0, 1, 2)) for n in (1, 10))
            growth = (f"{b / a:.1f}×" for a, b in zip(small[:2], large[:2], strict=True))
            yield name, str(small), str(large), *growth
