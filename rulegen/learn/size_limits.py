"""The numbers of distinct rows above which the learner saves time."""

MAX_RESTART_ROWS = 2_500
"""Above this, the local search starts from the main tree's list alone, and not the folds' too."""
MAX_CROSS_VALIDATED_ROWS = 20_000
"""Above this, accuracy is measured on one fold."""
MAX_UNSAMPLED_ROWS = 50_000
"""Above this, alpha is chosen on one fold, and local search and importances use a sample."""
ALPHA_SAMPLE_SIZE = 100_000
"""Above this, alpha is chosen on a sample of this size."""
MAX_REFIT_ROWS = 400_000
"""Above this, the rules are learned once, and tested on a twentieth that they did not see."""
