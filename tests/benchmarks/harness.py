"""Timing whole processes, and making tables to time them on."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent.parent
RULEGEN = [sys.executable, "-m", "rulegen"]


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    status: int = 0
    installed_megabytes: float = 0

    def __str__(self):
        if self.seconds < 1e-6:
            return f"{self.seconds * 1e9:.1f} ns"
        if not self.megabytes:
            return (
                f"{self.seconds * 1e6:,.2f} µs" if self.seconds < 0.01 else f"{self.seconds:.2f} s"
            )
        remark = ", refused" if self.status == 2 else ""
        if self.installed_megabytes:
            remark += f"; the install takes {self.installed_megabytes:,.0f} MB"
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB{remark}"


def make_module_command(name, *arguments):
    """Return the command that runs the module `name` of this directory."""
    return [sys.executable, "-m", f"tests.benchmarks.{name}", *arguments]


def run(command, stdin="", statuses=(0,)):
    """Return the wall time and peak memory of a process.

    A child's peak starts from its parent's, so the calling process must stay small.
    """
    start = time.perf_counter()
    process = subprocess.Popen(
        list(map(str, command)), stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, cwd=ROOT
    )
    process.stdin.write(stdin.encode())
    process.stdin.close()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in statuses:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(time.perf_counter() - start, usage.ru_maxrss / 1024, process.returncode)


def run_alternately(commands, repeats):
    """Run the commands in turn, several times over, and return each one's median cost."""
    rounds = [[run(command) for command in commands] for _ in range(repeats)]
    return [sorted(costs)[repeats // 2] for costs in zip(*rounds, strict=True)]


def generate_table(directory, rows, columns=20, values=8, outcomes=2, seed=0, suffix="tsv"):
    """Write a made-up table of examples, in another process, and return its path."""
    path = directory / f"t{rows}_{columns}_{values}_{outcomes}_{seed}.{suffix}"
    if not path.exists():
        run(make_module_command("examples", path, rows, columns, values, outcomes, seed))
    return path
