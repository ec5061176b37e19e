"""Reads DMN's decision tables as rulegen tables."""
