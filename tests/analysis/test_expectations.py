"""A case under `expect` that leaves inputs out must hold for all their values."""

import subprocess
import sys

import pytest

import rulegen

ROWS = [
    ["age", "job", "band", "fee"],
    ["< 18", "clerk", "minor", 0],
    ["< 18", "cook", "minor", 1],
    [">= 18", "clerk", "adult", 5],
]
TABLE = {"table": ROWS, "outcome": ["band", "fee"], "gaps": "allow"}


def build_policy(case):
    return {"decisions": {"price": TABLE}, "expect": [case]}


@pytest.mark.parametrize(
    ("case", "problem", "job"),
    [
        ({"age": 9, "price.fee": 0}, "expected price.fee = 0, but rule R2 gives 1", "cook"),
        ({"age": 30, "price.band": "adult"}, "but no rule of price applies", "cook"),
        ({"age": 9, "price.fee": 1}, "expected price.fee = 1, but rule R1 gives 0", "clerk"),
    ],
)
def test_a_counterexample_is_reported(case, problem, job):
    with pytest.raises(rulegen.FindingsError) as raised:
        rulegen.train(build_policy(case))
    (finding,) = raised.value.findings
    assert finding.message.endswith(problem)
    assert finding.example == {"age": case["age"], "job": job}


@pytest.mark.slow
def test_regions_decide_a_case_about_one_table_of_a_policy():
    spec = build_policy({"age": 9, "price.band": "minor"})
    code = f"import rulegen, sys; rulegen.train({spec!r}); sys.exit('z3' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
