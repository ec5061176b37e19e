"""Turns a tree into a short rule list, and improves that list."""
