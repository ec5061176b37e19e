"""Writes the files of a model's targets, and checks them against a later build."""
