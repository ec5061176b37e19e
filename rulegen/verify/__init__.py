"""Proves that the rules, the tree and the generated Python agree."""
