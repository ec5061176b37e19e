"""Exact reasoning about rules and trees: compiling, checking, comparing and proving."""
