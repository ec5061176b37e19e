"""Grows and prunes binary trees."""
