"""The Model: decisions, rules, trees and requirements, and their serialization."""

from rulegen.model.decisions import Decision, ForEach, FormulaDecision
from rulegen.model.explanation import Explanation
from rulegen.model.functions import Function
from rulegen.model.model import Conventions, Model, Task, cache_per_model
from rulegen.model.precondition import Precondition
from rulegen.model.rule_sets import MultiHit, RuleSet, SingleHit
from rulegen.model.rules.rule import Condition, Result, Rule
from rulegen.model.rules.tree import Leaf, Node, Split

__all__ = [
    "Condition",
    "Conventions",
    "Decision",
    "Explanation",
    "ForEach",
    "FormulaDecision",
    "Function",
    "Leaf",
    "Model",
    "MultiHit",
    "Node",
    "Precondition",
    "Result",
    "Rule",
    "RuleSet",
    "SingleHit",
    "Split",
    "Task",
    "cache_per_model",
]
