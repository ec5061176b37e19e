"""Finds the inputs that two models decide differently."""
