"""The learner as a scikit-learn classifier, and a scikit-learn tree as a Model."""

try:
    from rulegen.sklearn.classifier import RuleClassifier
    from rulegen.sklearn.tree import import_tree
except ModuleNotFoundError as error:
    error.add_note("Install it with: pip install scikit-learn")
    raise

__all__ = ["RuleClassifier", "import_tree"]
