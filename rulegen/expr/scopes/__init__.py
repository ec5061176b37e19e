"""The names that formulas can use, in a policy and for one item of a list."""
