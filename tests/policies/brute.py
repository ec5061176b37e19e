"""What the oracle makes of every record of a policy on small inputs."""

import functools
import itertools
from fractions import Fraction
from unittest import mock

from hypothesis import assume
from hypothesis import strategies as st

from rulegen.analysis.smt.search import Search, SolverUnknownError
from tests.internals import StepLimitExceededError
from tests.policies import oracle
from tests.policies.drawing import SMALL, policies

RECORDS = [
    dict(zip(SMALL, values, strict=True))
    for values in itertools.product(*(values for *_, values in SMALL.values()))
]


MAX_UNSETTLED_SHARE = 0.005


def limit_solver_unknowns(test):
    """Fail `test` if the solver gives up on more than `MAX_UNSETTLED_SHARE` of its questions.

    The tests discard such examples, so a solver that always gave up would otherwise pass them.
    """

    @functools.wraps(test)
    def run_test(*args, **kwargs):
        settled, search = {}, Search._find_solution

        def record_verdict(self, term):
            key = repr(self.context.instances[0].model), term
            try:
                record = search(self, term)
            except SolverUnknownError:
                settled[key] = False
                raise
            if "_solver" in vars(self):
                settled.setdefault(key, True)
            return record

        with mock.patch.object(Search, "_find_solution", record_verdict):
            test(*args, **kwargs)
        unsettled_count = [*settled.values()].count(False)
        assert unsettled_count <= MAX_UNSETTLED_SHARE * len(settled)

    return run_test


def build_small_policy_strategy(max_decisions=3):
    return policies(SMALL, max_decisions=max_decisions, depth=2, records=6)


def train_or_discard(drawn, **keys):
    try:
        return drawn.train(**keys)
    except StepLimitExceededError:
        assume(False)


def run(decisions, record):
    """Return every value for a record, or None if it is in a gap."""
    try:
        return oracle.run(decisions, record)[0]
    except oracle.GapError:
        return None
    except oracle.TooLongError:
        assume(False)


def find_exact_record(example):
    """Return a record that rulegen made up, in fractions. It must be valid."""
    values = {
        name: Fraction(str(value)) if type(value) in {int, float} else value
        for name, value in example.items()
    }
    return next(record for record in RECORDS if record | values == record)


def draw_subset(draw, choices, min_size=0):
    return draw(st.lists(st.sampled_from(choices), min_size=min_size, max_size=2, unique=True))
