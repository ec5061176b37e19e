"""Lowers any Model to the program IR, in the same way for every target."""
