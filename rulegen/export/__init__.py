"""Specs that rulegen writes."""
