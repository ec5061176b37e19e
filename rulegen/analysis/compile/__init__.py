"""Turns an ordered list of rules into a tree."""
