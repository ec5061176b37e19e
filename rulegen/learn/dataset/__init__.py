"""The training data: distinct cases, folds and bins."""
