"""Reads a hand-written table of rules."""
