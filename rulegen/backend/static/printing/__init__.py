"""Prints the static IR as source text."""
