"""Reads test cases, from a spec's `expect` or from a source of rows."""
