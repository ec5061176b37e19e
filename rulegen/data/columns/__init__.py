"""Infers the types of columns, and encodes their cells as codes."""
