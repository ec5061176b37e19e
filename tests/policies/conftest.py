import pytest


@pytest.fixture(params=["sampled first", "solver alone"])
def either_search(request, monkeypatch):
    """On small inputs the samples find every case, so the solver is also tried without them."""
    if request.param == "solver alone":
        monkeypatch.setattr(
            "rulegen.analysis.smt.examples.sampling.Samples.find", lambda *_: iter(())
        )
