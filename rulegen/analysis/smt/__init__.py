"""Finds a record with some property across a policy's decisions, or shows that there is none.

`search` is the entry point. It tries sampled records first, and imports Z3 only after that.
"""
