"""Reads columns whose cells are records and lists."""
