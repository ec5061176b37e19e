"""Chooses the questions to ask about one case."""
