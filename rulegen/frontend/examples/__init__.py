"""Reads the past decisions that rules are learned from."""
