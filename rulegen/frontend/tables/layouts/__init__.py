"""Converts each table layout to a NormalizedTable, which has one rule a row."""
