"""Finds the records that each edit decides differently."""
