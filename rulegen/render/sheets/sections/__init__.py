"""The text of each section of a rule sheet."""
