"""Decides many records at once, with NumPy."""
