"""Turn a table of decisions into proved code and a rule sheet.

model = rulegen.train("spec.yaml")
model.classify(row)
rulegen.build("spec.yaml", out="generated")
"""

lazy from rulegen import sklearn as sklearn
lazy from rulegen.driver import Model, build, check, load, train
lazy from rulegen.driver.comparison import diff
lazy from rulegen.driver.evaluation import evaluate
lazy from rulegen.driver.explanation import explain
lazy from rulegen.driver.testing import test
lazy from rulegen.errors import FindingsError, RulegenError
lazy from rulegen.learn import entropy, information_gain

__version__ = "0.2.0"
__all__ = [
    "FindingsError",
    "Model",
    "RulegenError",
    "build",
    "check",
    "diff",
    "entropy",
    "evaluate",
    "explain",
    "information_gain",
    "load",
    "test",
    "train",
]
