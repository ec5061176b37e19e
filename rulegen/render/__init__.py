"""Presentation of a model: rule sheets, diagrams and command reports."""
